"""What a refresh is said to record."""

from reconciler.refresh.effects import effects_of
from tests.refresh.samples import finding, plan, state_of
from tests.support import builders as b


def effects(before, after, *findings):
    return effects_of(state_of(before), plan(before, after), findings)


def test_unrelated_drift_and_removals_are_named_apart():
    vpc, tagged = (b.resource("aws_vpc", "main", tags=tags) for tags in (None, {"team": "web"}))
    before = b.state(b.instance("web", b.OLD), vpc, b.resource("local_file", "notes"), outputs={"ip": b.OLD})
    after = b.state(b.instance("web", b.NEW), tagged, outputs={"ip": b.NEW})
    assert str(effects(before, after, finding())) == (
        "aws_instance.web, output.ip, and unrelated drift in aws_vpc.main, and the removal of local_file.notes"
    )


def test_a_data_source_is_a_change_only_if_it_was_a_finding():
    before, after = (
        b.state(b.resource("terraform_remote_state", "net", mode="data", outputs={"ip": ip})) for ip in (b.OLD, b.NEW)
    )
    copy = finding("data.terraform_remote_state.net", kind="stale_dependent")
    assert effects(before, after, copy).changed == (copy.address,)
    assert effects(before, after).changed == effects(before, before, copy).changed == ()
