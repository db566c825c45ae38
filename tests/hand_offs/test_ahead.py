"""`forecast`, `impact` and `explain`, where the value goes through an object and no output."""

import json

import pytest

from reconciler.state.model import Resource
from reconciler.values.hand_offs import kinds
from reconciler.values.hand_offs.kind import HandOffKind, Read
from tests.forecast.plans import UNKNOWN, refs
from tests.forecast.test_across import CONFIG, REPLACE, Upstream
from tests.hand_offs.test_kinds import BLUE, BY_PATH, GREEN, RECORD, document, estate
from tests.impact.trees import broken_by
from tests.support import builders as b
from tests.support import cli
from tests.support.linked_states import parameter, put, secret

PARAMETER, SECRET = "aws_ssm_parameter.lb", "aws_secretsmanager_secret_version.lb"
READS_PARAMETER, READS_SECRET = parameter("lb", BLUE, mode="data"), secret("lb", document(BLUE), mode="data")
NEW_VERSION = dict.fromkeys(("id", "arn", "version_id", "version_stages"), UNKNOWN)


def ask(folder, *command, form="json"):
    (folder / "all.yaml").write_text(CONFIG)
    return cli.run(*command, "--config", "all.yaml", "--format", form, cwd=folder)


def edge(folder, reader, *others):
    put(folder, "edge", reader, b.record("api", BLUE, depends=[f"data.{reader['type']}.{reader['name']}"]), *others)


@pytest.fixture
def net(tmp_path):
    return Upstream(tmp_path)


@pytest.mark.parametrize(
    ("publisher", "after", "actions", "reader"),
    [
        (parameter("lb", BLUE), {"value": GREEN, "version": UNKNOWN}, None, READS_PARAMETER),
        (parameter("lb", BLUE), {"value": UNKNOWN, "insecure_value": GREEN}, None, READS_PARAMETER),
        (parameter("lb", BLUE), {"value": GREEN, "arn": UNKNOWN}, REPLACE, READS_PARAMETER),
        (parameter("lb", BLUE), {"value": GREEN}, None, BY_PATH),
        (parameter("lb", BLUE), {"value": GREEN}, None, parameter("lb", BLUE, 7, mode="data")),
        (secret("lb", document(BLUE)), NEW_VERSION | {"secret_string": document(GREEN)}, REPLACE, READS_SECRET),
    ],
)
def test_a_plan_that_publishes_another_value_names_the_record(net, tmp_path, publisher, after, actions, reader):
    net.keep(b.resource("aws_lb", "blue", dns_name=BLUE)).keep(b.resource("aws_lb", "green", dns_name=GREEN))
    net.change(publisher, after, actions)
    edge(tmp_path, reader)
    result = net.across()
    found = result.one(RECORD)
    assert (found["certainty"], found["actual"], found["apply_after"]) == ("confirmed", GREEN, ["net"])
    assert found["summary"].startswith(f"{publisher['type']}.lb in net will change")
    assert "CANARY" not in result.stdout


def test_an_unknown_value_is_followed_from_its_owner_and_along_a_chain(net, tmp_path):
    net.replace(b.resource("aws_lb", "blue", dns_name=BLUE))
    net.change(parameter("lb", BLUE), {"value": UNKNOWN}, value=refs("aws_lb.blue.dns_name"))
    put(tmp_path, "middle", READS_PARAMETER, parameter("on", BLUE, depends=[f"data.{PARAMETER}"]))
    edge(tmp_path, parameter("on", BLUE, mode="data"))
    found = net.across().one(RECORD)
    assert (found["certainty"], found["source"], found["apply_after"]) == (
        "confirmed",
        "aws_lb.blue",
        ["net", "middle"],
    )


@pytest.mark.parametrize("form", ["text", "json", "markdown"])
@pytest.mark.parametrize(
    ("after", "actions", "words"),
    [
        (NEW_VERSION | {"secret_string": "CANARY@203.0.113.9"}, REPLACE, "will change"),
        (NEW_VERSION | {"secret_string": UNKNOWN}, REPLACE, "may change"),
        (None, ["delete"], "will no longer be published"),
    ],
)
def test_a_secret_is_named_and_never_quoted(net, tmp_path, after, actions, words, form):
    net.change(secret("lb", "CANARY@203.0.113.8"), after, actions)
    put(tmp_path, "edge", secret("lb", "CANARY@203.0.113.8", mode="data"))
    printed = net.across("--verbose", form=form).stdout.replace("\\", "").replace("`", "")
    assert f"{SECRET} in net {words}" in " ".join(printed.split())
    assert f"data.{SECRET}" in printed
    assert [text for text in ("CANARY", "203.0.113", "known after") if text in printed] == []


@pytest.mark.parametrize(
    ("after", "actions"),
    [({"description": "new", "version": UNKNOWN}, None), ({"arn": UNKNOWN}, REPLACE), (None, ["forget"])],
)
def test_a_plan_that_keeps_the_value_says_nothing(net, tmp_path, after, actions):
    net.change(parameter("lb", BLUE), after, actions)
    edge(tmp_path, READS_PARAMETER)
    assert net.across().findings == []


@pytest.mark.parametrize(("after", "actions"), [(None, ["delete"]), ({"name": "/other", "arn": UNKNOWN}, REPLACE)])
def test_a_destroyed_or_renamed_parameter_is_a_warning_for_its_reader(net, tmp_path, after, actions):
    net.change(parameter("db", "orders"), after, actions)
    put(tmp_path, "edge", parameter("db", "orders", mode="data"))
    result = net.across()
    assert (result.code, result.alarms) == (2, {"data.aws_ssm_parameter.db"})


def test_a_copy_that_is_behind_already_is_not_the_plans(net, tmp_path):
    net.change(parameter("lb", GREEN, 2), {"description": "new"})
    edge(tmp_path, READS_PARAMETER)
    assert net.across().findings == []


@pytest.mark.parametrize(
    ("publisher", "reader", "attribute"),
    [
        (parameter("lb", BLUE), READS_PARAMETER, "value"),
        (parameter("lb", BLUE), BY_PATH, "values"),
        (secret("lb", document(BLUE)), READS_SECRET, "secret_string"),
    ],
)
def test_impact_follows_an_object_to_its_readers(tmp_path, publisher, reader, attribute):
    publisher["instances"][0]["dependencies"] = ["aws_lb.blue"]
    estate(tmp_path, publisher, reader)
    address, below = f"{publisher['type']}.lb", {f"edge:data.{reader['type']}.{reader['name']}": {f"edge:{RECORD}": {}}}
    assert broken_by(ask(tmp_path, "impact", "aws_lb.blue"))["replacement"] == {f"app:{address}": below}
    assert broken_by(ask(tmp_path, "impact", address))["replacement"] == below
    printed = ask(tmp_path, "impact", address, form="text").stdout
    assert f"{reader['name']} ({attribute})" in printed
    assert "A change breaks 1 resource in 1 state." in printed
    assert "CANARY" not in printed


def test_impact_follows_a_password_through_two_objects(tmp_path):
    put(tmp_path, "app", secret("db", "CANARY"))
    reads = "data.aws_secretsmanager_secret_version.db"
    put(tmp_path, "middle", secret("db", "CANARY", mode="data"), parameter("on", "CANARY", depends=[reads]))
    user = b.resource("terraform_data", "login", depends=["data.aws_ssm_parameter.on"])
    put(tmp_path, "edge", parameter("on", "CANARY", mode="data"), user)
    result = ask(tmp_path, "impact", "aws_secretsmanager_secret_version.db")
    last = {"edge:data.aws_ssm_parameter.on": {"edge:terraform_data.login": {}}}
    assert broken_by(result)["others"] == {f"middle:{reads}": {"middle:aws_ssm_parameter.on": last}}
    assert "CANARY" not in result.stdout


def test_impact_follows_a_reader_that_is_not_in_the_state(tmp_path, monkeypatch):
    class Outside(Read):
        def feeds(self, dependent):
            return dependent.address == RECORD

    def reads(target):
        if target.managed("aws_route53_record"):
            reader = Resource(address="data.dependency.app", type="dependency", managed=False, attributes={})
            yield Outside(reader, "outputs", target.identity.replace("/edge/", "/app/"), {"lb": BLUE, "port": 80})

    monkeypatch.setattr(kinds, "kinds", lambda: [HandOffKind(reads)])
    put(tmp_path, "app", b.resource("aws_lb", "blue", dns_name=BLUE), outputs={"lb": BLUE, "port": "80"})
    put(tmp_path, "edge", b.record("api", BLUE))
    assert broken_by(ask(tmp_path, "impact", "aws_lb.blue")) == {
        "replacement": {"app:output.lb": {f"edge:{RECORD}": {}}}
    }
    assert broken_by(ask(tmp_path, "impact", "output.port")) == {
        "others": {"edge:data.dependency.app": {f"edge:{RECORD}?": {}}}
    }


@pytest.mark.parametrize(
    ("publisher", "words"),
    [
        (parameter("lb", BLUE, 2), f"may read {PARAMETER} in app, which holds the value now."),
        (parameter("lb", GREEN, 3), f"may read {PARAMETER} in app, which does not hold the value now."),
        (parameter("lb", GREEN, 1), "which proves nothing, as its state may be older than this copy."),
        (parameter("lb", "", 3, has_value_wo=True), "which proves nothing, as its value is write-only"),
        (parameter("other", GREEN), "read the value from something that no watched state manages"),
    ],
)
def test_explain_names_the_object_and_what_it_proves(tmp_path, publisher, words):
    estate(tmp_path, publisher, parameter("lb", BLUE, 2, mode="data"))
    facts = json.dumps(ask(tmp_path, "explain", RECORD, "--offline").json["targets"][0]["copies"][0]["facts"])
    assert words in facts
    assert "output" not in facts
