"""`app` publishes a load balancer's name, and has switched from blue to green. `edge` has a record on blue."""

import json

import pytest

from reconciler.model.summaries import Version, object_identity
from reconciler.model.targets import Shard
from reconciler.state.parse import parse_state
from reconciler.values.hand_offs import kinds
from reconciler.values.hand_offs.kind import HandOffKind, Publication, Read, TargetState
from tests.support import builders as b
from tests.support import cli
from tests.support.linked_states import check, parameter, put, secret

BLUE, GREEN = (f"{name}-1.us-east-1.elb.amazonaws.com" for name in ("blue", "green"))
RECORD = "aws_route53_record.api"
BY_PATH = b.resource(
    "aws_ssm_parameters_by_path",
    "all",
    mode="data",
    arns=[f"arn:aws:ssm:us-east-1:123456789012:parameter/{name}" for name in ("unwatched", "lb")],
    types=["String", "String"],
    values=["anything", BLUE],
)


def estate(folder, publisher, reader, *others):
    balancers = [b.resource("aws_lb", name.partition("-")[0], dns_name=name) for name in (BLUE, GREEN)]
    put(folder, "app", *balancers, publisher, *others)
    put(folder, "edge", reader, b.record("api", BLUE, depends=[f"data.{reader['type']}.{reader['name']}"]))


def of_record(result):
    found = (f for target in result.targets for f in target["findings"] if f["address"] == RECORD)
    return [(finding["certainty"], finding["actual"], finding["source_target"]) for finding in found]


def document(host):
    return json.dumps({"host": host, "standby": "spare-1.us-east-1.elb.amazonaws.com", "password": f"CANARY{host[0]}"})


@pytest.mark.parametrize(
    ("publisher", "reader"),
    [
        (parameter("lb", GREEN, 2), parameter("lb", BLUE, mode="data")),
        (parameter("lb", GREEN, 10), parameter("lb", BLUE, 9, mode="data")),
        (parameter("lb", "", 2, insecure_value=GREEN), parameter("lb", BLUE, mode="data")),
        (parameter("lb", GREEN, 2), BY_PATH),
        (secret("lb", GREEN, 2), secret("lb", BLUE, mode="data")),
        (secret("lb", document(GREEN), 2), secret("lb", document(BLUE), mode="data")),
    ],
)
def test_a_switch_is_confirmed_with_no_past(tmp_path, aws, publisher, reader):
    estate(tmp_path, publisher, reader)
    result = check(tmp_path)
    assert of_record(result) == [("confirmed", GREEN, "app")]
    assert "CANARY" not in result.stdout


@pytest.mark.parametrize(
    ("publisher", "reader"),
    [
        (parameter("lb", GREEN, 1), parameter("lb", BLUE, 2, mode="data")),
        (parameter("lb", "", 2, has_value_wo=True), parameter("lb", BLUE, mode="data")),
        (parameter("lb", GREEN, 2, account="210987654321"), parameter("lb", BLUE, mode="data")),
        (secret("lb", GREEN, 1), secret("lb", BLUE, 2, mode="data")),
        (secret("lb", GREEN, 2), secret("lb", BLUE, mode="data", id="lb|AWSPREVIOUS")),
        (secret("lb", GREEN, 2), secret("lb", BLUE, mode="data", version_id="made-by-rotation")),
        (secret("lb", GREEN, 2, version_stages=["AWSPENDING"]), secret("lb", BLUE, mode="data")),
    ],
    ids=["older", "write-only", "other account", "older secret", "pinned", "rotated", "not current"],
)
def test_a_publisher_that_proves_nothing(tmp_path, aws, publisher, reader):
    estate(tmp_path, publisher, reader)
    assert [target["findings"] for target in check(tmp_path).targets] == [[], []]


def test_a_value_under_ignore_changes_proves_nothing(tmp_path, aws):
    estate(tmp_path, parameter("lb", GREEN, 2), parameter("lb", BLUE, mode="data"))
    code = 'resource "aws_ssm_parameter" "lb" {\n  lifecycle { ignore_changes = [value] }\n}\n'
    (tmp_path / "app" / "main.tf").write_text(code)
    assert [target["findings"] for target in check(tmp_path).targets] == [[], []]


def test_a_parameter_that_two_states_manage_has_no_publisher(tmp_path, aws):
    estate(tmp_path, parameter("lb", GREEN, 2), parameter("lb", BLUE, mode="data"))
    put(tmp_path, "other", parameter("lb", BLUE, 1))
    assert of_record(check(tmp_path)) == []


def test_tfe_outputs_name_a_workspace_on_any_server():
    reader = b.resource("tfe_outputs", "app", mode="data", organization="Acme", workspace="app")
    reader["instances"][0]["attributes"]["values"] = {"value": {"lb": BLUE}, "type": ["object", {"lb": "string"}]}
    ends = kinds.ends_of(TargetState(parse_state(json.dumps(b.state(reader)).encode()), "tfe://tfe.test/acme/app", {}))
    assert [({read.identity}, read.values) for read in ends.reads] == [(ends.other_identities, {"lb": BLUE})]


def test_a_new_kind_needs_only_its_two_ends(tmp_path, aws, monkeypatch):
    def reads(target):
        for each in target.data("note"):
            yield Read.of_object(each, "text", object_identity(each.text("key")), each.text("text"), Version())

    def publications(target):
        for each in target.managed("note"):
            yield Publication(each, "text", object_identity(each.text("key")), each.text("text"))

    monkeypatch.setattr(kinds, "kinds", lambda: [HandOffKind(reads, publications)])
    publisher = b.resource("note", "lb", key="lb", text=GREEN)
    estate(tmp_path, publisher, b.resource("note", "lb", mode="data", key="lb", text=BLUE))
    assert of_record(check(tmp_path)) == [("confirmed", GREEN, "app")]


def in_shards(site):
    """`app` and `edge` fall to different ones. Gives what the last run of `edge` found."""
    site.state.unlink()
    site.settings["targets"] = [{"name": "{dir}", "state": "*/terraform.tfstate"}]
    total = next(
        n for n in range(2, 9) if not any(Shard(i, n).has("app") and Shard(i, n).has("edge") for i in range(n))
    )
    for name in ("edge", "app", "edge"):
        index = next(i for i in range(total) if Shard(i, total).has(name))
        result = cli.run("run", "--config", site.write(), "--shard", f"{index}/{total}", "--format", "json")
    return result


def test_shards_compare_through_the_store(site):
    estate(site.folder, parameter("lb", GREEN, 2), parameter("lb", BLUE, mode="data"))
    assert of_record(in_shards(site)) == [("confirmed", GREEN, "app")]


def test_shards_compare_a_secret_by_its_version_and_store_none_of_it(site):
    estate(site.folder, secret("db", "CANARY@203.0.113.9", 2), secret("db", "CANARY@203.0.113.8", mode="data"))
    result = in_shards(site)
    assert [finding["rule"] for finding in result.targets[0]["findings"]] == ["output-behind"]
    stored = b"".join(path.read_bytes() for path in site.folder.glob("reconciler.db*")).decode("latin-1")
    assert [text for text in ("CANARY", "203.0.113") if text in stored + result.stdout] == []
