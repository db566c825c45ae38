"""Every refusal of the guard, and every allowance."""

import pytest

from reconciler.plan.model import plan_from
from reconciler.refresh import guard
from reconciler.refresh.guard import Binary
from reconciler.util.errors import StateError
from tests.refresh.samples import change, finding, plan, plan_document, rules, state_of
from tests.support import builders as b

WEB, MOVED = b.instance("web", b.OLD), b.instance("web", b.NEW)
BEFORE = b.state(WEB, outputs={"ip": b.OLD})
AFTER = b.state(MOVED, outputs={"ip": b.NEW}, serial=3)
TOFU_PROVIDER = b.PROVIDER.replace("terraform.io", "opentofu.org")


def judge(before, after, findings=(), overrides=None, **settings):
    return guard.judge_plan(state_of(before), plan(before, after, **overrides or {}), findings, rules(**settings))


def judge_outputs(before, after, findings=(), **settings):
    """The instance's address changes, and the outputs do as given."""
    return judge(b.state(WEB, outputs=before), b.state(MOVED, outputs=after), findings, **settings)


def test_a_new_address_and_its_output_pass():
    assert judge(BEFORE, AFTER) is None


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ({"version": 3, "serial": 1, "lineage": b.LINEAGE, "modules": []}, "format 3"),
        ({"format_version": "1.0", "values": {}}, "no lineage"),
        (b.state(lineage=""), "no lineage"),
    ],
)
def test_formats_that_cannot_be_refreshed(document, reason):
    assert reason in guard.judge_format(state_of(document))
    assert guard.judge_format(state_of(BEFORE)) is None


@pytest.mark.parametrize(
    ("document", "binary", "reason"),
    [
        (BEFORE, Binary("Terraform", "1.16.0"), "version 1.15.5 wrote the state, and the binary is Terraform 1.16.0"),
        (BEFORE, Binary("Terraform", "1.1.5"), "version 1.15.5 wrote"),
        (BEFORE | {"terraform_version": ""}, Binary("Terraform", "1.15.5"), "is not known"),
        (b.state(b.instance("web", provider=TOFU_PROVIDER)), Binary("Terraform", "1.15.5"), "OpenTofu wrote"),
    ],
)
def test_another_binary_unless_allowed(document, binary, reason):
    assert reason in str(guard.judge_binary(state_of(document), binary, rules()))
    assert guard.judge_binary(state_of(document), binary, rules(allow_version_mismatch=True)) is None


def test_another_patch_version_passes():
    assert guard.judge_binary(state_of(BEFORE), Binary("Terraform", "1.15.0"), rules()) is None


def test_opentofu_with_the_same_version_number_shows_in_the_providers():
    after = b.state(b.instance("web", b.NEW, provider=TOFU_PROVIDER), outputs={"ip": b.NEW})
    assert "the provider of aws_instance.web would change" in judge(BEFORE, after)
    assert judge(BEFORE, after, allow_version_mismatch=True) is None


def test_the_working_directory_must_lead_to_the_state_that_was_checked():
    checked = state_of(BEFORE)
    assert guard.judge_identity(checked, state_of(BEFORE)) is None
    assert "no state" in guard.judge_identity(checked, None)
    assert "another lineage" in guard.judge_identity(checked, state_of(BEFORE | {"lineage": "other"}))
    assert "has serial 3, and we checked serial 2" in guard.judge_identity(checked, state_of(AFTER))


@pytest.mark.parametrize("overrides", [{}, {"resource_drift": []}], ids=["listed as drift", "only absent afterwards"])
def test_a_resource_would_leave(overrides):
    assert "1 resource would leave the state (aws_instance.web)" in judge(b.state(WEB), b.state(), (), overrides)


def test_a_deposed_object_would_leave():
    before = b.state(b.instance("web", b.OLD, entry={"deposed": "0a1b2c3d"}), WEB)
    assert "would leave the state" in judge(before, b.state(WEB))


def test_a_long_list_of_addresses_is_cut():
    reason = judge(b.state(*(b.instance(f"web[{index}]") for index in range(40))), b.state())
    assert "40 resources would leave" in reason
    assert "and 35 more" in reason


@pytest.mark.parametrize("kind", ["local_file", "local_sensitive_file"])
def test_local_files_may_leave_by_default(kind):
    before = b.state(b.resource(kind, "notes"))
    assert judge(before, b.state()) is None
    assert "would leave" in judge(before, b.state(), allow_removed=[])


def test_other_types_may_leave_on_request_and_data_sources_always():
    assert judge(b.state(b.resource("null_resource", "once")), b.state(), allow_removed=["null_*"]) is None
    assert judge(b.state(b.resource("aws_ami", "base", mode="data")), b.state()) is None


def test_more_changes_than_allowed():
    before, after = (b.state(*(b.instance(f"web[{n}]", ip) for n in range(3))) for ip in (b.OLD, b.NEW))
    assert judge(before, after, max_changes=2) == "3 resources would change, and refresh.max_changes is 2"
    assert judge(before, after, max_changes=3) is None


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        *((None, empty, False) for empty in ({}, [], "", False, 0)),
        ([{"tags": None, "size": 8}], [{"tags": {}, "size": 8}], False),
        (None, {"team": "web"}, True),
        (True, False, True),
        (["a"], [], True),
        ([{"size": 8}], [{"size": 16}], True),
    ],
)
def test_what_counts_as_a_change(old, new, counts):
    before, after = (b.state(b.resource("aws_vpc", "main", setting=value)) for value in (old, new))
    assert (judge(before, after, max_changes=0) is not None) == counts


@pytest.mark.parametrize("section", ["resource_drift", "resource_changes"])
def test_an_unapplied_moved_block(section):
    moved = change("aws_instance.www", actions=["no-op"], previous="aws_instance.web")
    reason = judge(b.state(WEB), b.state(b.instance("www", b.OLD)), (), {section: [moved]})
    assert reason.startswith("aws_instance.web would move")


def test_a_plan_that_acts_on_infrastructure():
    assert "not refresh-only" in judge(BEFORE, AFTER, (), {"resource_changes": [change("aws_instance.web")]})
    idle = change("aws_instance.web", actions=["no-op"])
    assert judge(BEFORE, AFTER, (), {"resource_changes": [idle]}) is None


def test_an_unapplied_provider_upgrade():
    after = b.state(b.instance("web", b.OLD, entry={"schema_version": 2}))
    assert "the schema_version of aws_instance.web would change" in judge(b.state(WEB), after)


@pytest.mark.parametrize(
    ("before", "after", "reason"),
    [
        ({}, {"x": "new"}, "output.x would be added"),
        ({"x": "old"}, {}, "output.x would be removed"),
        ({"x": "prod"}, {"x": "staging"}, "output.x would change"),
        ({"x": f"http://{b.OLD}"}, {"x": f"https://{b.NEW}"}, "output.x would change"),
        ({"x": b.OLD}, {"x": b.EIP}, "output.x would change"),
    ],
)
def test_outputs_of_another_checkout_unless_exempt(before, after, reason):
    refusal = judge_outputs(before, after)
    assert reason in refusal
    assert "not those that were applied" in refusal
    for exempt in ("x", "output.x", "*"):
        assert judge_outputs(before, after, allow_outputs=[exempt]) is None


@pytest.mark.parametrize("ip", [b.OLD, b.NEW])
def test_no_output_may_lose_its_sensitive_mark(ip):
    before = {"x": b.Sensitive(f"hunter2@{b.OLD}")}
    assert "output.x would no longer be sensitive" in judge_outputs(before, {"x": f"hunter2@{ip}"}, allow_outputs="*")
    assert judge_outputs(before, {"x": b.Sensitive(f"hunter2@{ip}")}) is None


def test_a_reason_quotes_no_value():
    reason = judge_outputs({"login": b.Sensitive("admin:hunter2")}, {"login": b.Sensitive("admin:hunter3")})
    assert "output.login" in reason
    assert "hunter" not in reason


def test_a_null_output_is_not_an_addition():
    assert judge_outputs({}, {"nothing": None}) is None


@pytest.mark.parametrize(("name", "reason"), [("ip", "that the plan cannot show"), ("extra", "would be added")])
def test_an_output_that_is_not_known_yet(name, reason):
    unknown = {name: {"actions": ["update"], "before": b.OLD, "after": None, "after_unknown": True}}
    assert reason in judge(BEFORE, AFTER, [finding(new=None)], {"output_changes": unknown})


def test_an_output_may_go_only_if_it_is_itself_a_finding():
    assert judge_outputs({"ip": b.OLD}, {}, [finding()]) is None
    assert "removed" in judge_outputs({"ip": b.OLD}, {}, [finding("output.other")])
    assert "removed" in judge_outputs({"ip": b.OLD}, {}, [finding(certainty="suspected")])


def test_a_stale_address_that_we_found_explains_an_output_with_no_drift():
    before, after = (b.state(MOVED, outputs={"ssh": f"ssh {b.public_dns(ip)}"}) for ip in (b.OLD, b.NEW))
    assert "no drift explains" in judge(before, after)
    assert judge(before, after, [finding("output.ssh")]) is None


def test_an_old_address_with_no_known_successor_may_become_only_one_that_the_state_holds():
    def becomes(ip):
        before, after = (b.state(MOVED, outputs={"ip": value}) for value in (b.OLD, ip))
        return judge(before, after, [finding(new=None)])

    assert becomes(b.NEW) is None
    assert "no drift explains" in becomes(b.EIP)


def test_a_data_source_read_again_explains_an_output():
    before, after = (
        b.state(b.resource("aws_ami", "base", mode="data", image_id=ami), outputs={"image": f"runs {ami}"})
        for ami in ("ami-0aaa", "ami-0bbb")
    )
    assert judge(before, after) is None


def test_whole_objects_and_unrelated_drift_pass():
    def document(web, tags):
        vpc = b.resource("aws_vpc", "main", tags=tags)
        whole = [block["instances"][0]["attributes"] for block in (web, vpc)]
        return b.state(web, vpc, outputs={"web": whole[0], "all": whole, "tags": tags or {}})

    before, after = document(WEB, None), document(MOVED, {"team": "web"})
    assert judge(before, after) is None
    assert guard.changed_addresses(plan(before, after)) == ["aws_instance.web", "aws_vpc.main"]


@pytest.mark.parametrize(
    ("written", "fault"),
    [
        (AFTER | {"serial": 2}, "did not get a new serial"),
        (AFTER | {"lineage": "other"}, "did not get a new serial"),
        (AFTER | {"resources": []}, "aws_instance.web left the state"),
        (AFTER | {"outputs": BEFORE["outputs"]}, "output.ip did not get the planned value"),
        (b.state(MOVED, outputs={"ip": b.NEW, "x": 1}, serial=3), "output.x did not get the planned value"),
    ],
)
def test_the_written_state_must_be_the_planned_one(written, fault):
    planned = plan(BEFORE, AFTER)
    assert fault in guard.judge_result(state_of(BEFORE), state_of(written), planned, rules())
    assert guard.judge_result(state_of(BEFORE), state_of(AFTER), planned, rules()) is None


@pytest.mark.parametrize(
    ("document", "fault"),
    [
        (BEFORE, "not a plan"),
        (plan_document(BEFORE, AFTER, format_version="2.0"), "not a plan in a known format"),
        (plan_document(BEFORE, AFTER, errored=True), "incomplete"),
        (plan_document(BEFORE, AFTER, resource_drift=[{"address": "aws_instance.web"}]), "malformed"),
    ],
)
def test_a_plan_that_cannot_be_understood_is_never_judged(document, fault):
    with pytest.raises(StateError, match=fault):
        plan_from(document)
