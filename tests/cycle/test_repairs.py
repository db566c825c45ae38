"""When the advised apply is planned, and what its answer does. tests/real/test_repairs.py has real Terraform."""

import json

import pytest

from reconciler.refresh.terraform import TryLaterError
from reconciler.refresh.workflow import Workflow
from reconciler.scan.repairs import MOST_PLANS
from reconciler.util.errors import ReconcilerError
from tests.refresh import samples
from tests.support import builders as b
from tests.support.daemon import eventually

RECORD, DB = "aws_route53_record.www", "aws_instance.db"
MENDS = samples.change(RECORD, {"records": [b.OLD]}, {"records": [b.NEW]})
HARMS = samples.change("aws_instance.web", {}, {}, ["delete", "create"], replace_paths=[["ami"]])


class Terraform:
    """Answers every plan with `answer`: resource changes, or an error."""

    def __init__(self, site):
        self.site, self.answer, self.asked, self.before = site, [MENDS], [], lambda: None

    def plan(self, *, refresh_only, targets=()):
        self.before()
        self.asked.append(targets)
        if isinstance(self.answer, Exception):
            raise self.answer
        state = json.loads(self.site.state.read_text())
        return samples.plan(state, state, resource_changes=self.answer)


@pytest.fixture
def terraform(site, monkeypatch):
    """The instance has restarted and the state knows it, but a record has the old IP."""
    fake = Terraform(site)
    monkeypatch.setattr(Workflow, "plan", fake.plan)
    (site.folder / "code").mkdir()
    site.settings["targets"][0]["refresh"] = {"workdir": "code"}
    site.cycle()
    write(site, serial=3)
    site.move(b.NEW)
    return fake


def write(site, serial, depends=("aws_instance.web",)):
    b.write(site.state, b.state(b.instance("web", b.NEW), b.record("www", b.OLD, depends=depends), serial=serial))


def found(site, address=RECORD, **later):
    return next((f for f in site.cycle(**later).reports["prod"].findings if f.address == address), None)


def test_a_good_answer_is_reported_by_the_same_run_and_sends_nothing(site, terraform):
    unproven = site("check", "--format", "json").one(RECORD)["repair"]
    assert (unproven["proven"], unproven["changes"], unproven["planned_at"], terraform.asked) == (False, [], None, [])

    repair = site.run().one(RECORD, remedy="apply")["repair"]
    assert repair.pop("planned_at")
    assert repair == {
        "command": unproven["command"],
        "proven": True,
        "changes": [{"address": RECORD, "action": "update"}],
    }
    assert (terraform.asked, site.events, site.pages) == ([(RECORD,)], ["opened"], ["trigger"])


def test_the_page_goes_first_and_a_bad_answer_follows_it(site, terraform):
    terraform.answer, terraform.before = [MENDS, HARMS], lambda: eventually(lambda: site.pages and site.events)
    finding = site.run().one(RECORD, remedy="review")
    assert "replace aws_instance.web (ami)" in finding["advice"]
    assert " apply -" not in finding["advice"]
    assert site.events == ["opened", "updated"]
    update = site.receiver.bodies("/feed")[-1]
    assert "replace aws_instance.web (ami)" in update["text"]
    assert " apply -" not in update["text"]
    assert update["findings"][0]["repair"] == finding["repair"]
    assert finding["repair"]["changes"][0] == {"address": "aws_instance.web", "action": "replace"}


@pytest.mark.parametrize("answer", [[MENDS], [MENDS, HARMS], [], ReconcilerError("no credentials")])
def test_it_is_planned_again_for_a_new_serial_or_checkout_and_every_six_hours(site, terraform, answer):
    terraform.answer = answer
    first = found(site)
    sent = site.events
    assert (found(site, hours=5), len(terraform.asked)) == (first, 1)
    site.cycle(hours=2)
    assert len(terraform.asked) == 2
    write(site, serial=4)
    site.cycle()
    assert len(terraform.asked) == 3
    (site.folder / "code" / "prod.tfvars").write_text("a = 1")
    site.cycle()
    assert (found(site).remedy, len(terraform.asked)) == (first.remedy, 4)
    assert [event for event in site.events if event != "reminder"] == sent


def test_a_plan_that_fails_leaves_it_unproven_but_takes_back_no_objection(site, terraform):
    outcomes = []
    for answer in ([MENDS], ReconcilerError("down"), [MENDS, HARMS], ReconcilerError("down"), [MENDS]):
        terraform.answer = answer
        finding = found(site, hours=7)
        outcomes.append((finding.remedy, bool(finding.repair)))
    assert outcomes == [("apply", True), ("apply", False), ("review", True), ("review", True), ("apply", True)]


def test_a_locked_state_is_planned_in_the_next_cycle(site, terraform):
    terraform.answer = TryLaterError("the state is locked")
    assert found(site).repair is None
    terraform.answer = [MENDS]
    assert found(site).repair.proven


def test_an_apply_that_changes_nothing_is_not_advised(site, terraform):
    terraform.answer = []
    finding = site.run().one(RECORD, remedy="review", repair=None)
    assert " apply -" not in finding["advice"]


def test_a_typed_in_value_keeps_its_advice_and_is_proven_once_it_is_edited(site, terraform):
    write(site, serial=3, depends=())
    terraform.answer = []
    finding = found(site)
    assert (finding.remedy, finding.repair, "Correct the old value" in finding.step) == ("apply", None, True)
    (site.folder / "code" / "prod.tfvars").write_text(f'ip = "{b.NEW}"')
    terraform.answer = [MENDS]
    assert found(site).repair.proven


def test_a_state_is_not_planned_before_its_upstream_is_put_right(site, terraform):
    site.record(b.OLD, name="network.tfstate")
    config = {"path": str(site.folder / "network.tfstate")}
    copy = b.resource(
        "terraform_remote_state", "net", mode="data", backend="local", config=config, outputs={"ip": b.OLD}
    )
    record = b.record("www", b.OLD, depends=["data.terraform_remote_state.net"])
    b.write(site.state, b.state(copy, record, lineage="edge"))
    site.settings["targets"].append({"name": "network", "state": "network.tfstate"})
    finding = found(site)
    assert (finding.apply_after, finding.remedy, finding.repair, terraform.asked) == (("network",), "apply", None, [])

    site.record(b.NEW, name="network.tfstate")
    assert found(site).repair.proven


def test_a_target_gets_a_bounded_number_of_plans(site, terraform):
    names = {f"n{n}": (f"52.1.1.{n}", f"54.1.1.{n}") for n in range(1, MOST_PLANS + 4)}
    instances = [b.instance(name, old) for name, (old, _) in names.items()]
    records = [b.record(name, old, depends=[f"aws_instance.{name}"]) for name, (old, _) in names.items()]
    b.write(site.state, b.state(*instances, *records, serial=3))
    site.aws.put(*(b.live_instance(name, new) for name, (_, new) in names.items()))
    site.settings["targets"][0]["refresh"]["min_severity"] = "critical"
    site.cycle()
    site.cycle()
    assert len(terraform.asked) == MOST_PLANS


def test_a_dry_run_plans_and_stores_nothing(site, terraform):
    assert site("run", "--dry-run", "--format", "json").one(RECORD)["repair"]["proven"]
    assert not site("check", "--format", "json").one(RECORD)["repair"]["proven"]


def test_the_target_is_not_locked_while_it_is_planned(site, terraform):
    others = []
    terraform.before = lambda: others or others.append(None) or others.append(site.spawn())
    site.run()
    assert others[1].target["refresh"]["outcome"] == "skipped"


def resize(site, terraform, recorded, live, planned, serial):
    b.write(site.state, b.state(b.instance("db", instance_type=recorded), serial=serial))
    site.aws.put(b.live_instance("db", InstanceType=live))
    sides = ({"instance_type": kind} for kind in (live, planned))
    terraform.answer = [samples.change(DB, *sides, ["no-op" if live == planned else "update"])]
    return found(site, DB)


@pytest.fixture
def absorbed(site, terraform):
    edit = resize(site, terraform, "t3.micro", "m5.large", "t3.micro", 3)
    assert not terraform.asked
    finding = resize(site, terraform, "m5.large", "m5.large", "t3.micro", 4)
    assert (finding.id, finding.remedy, finding.severity) == (edit.id, "review", "warning")
    return finding


def test_an_absorbed_edit_stays_open_and_says_why(site, terraform, absorbed):
    assert "from t3.micro to m5.large" in str(absorbed.summary)
    assert "the next apply would undo it" in str(absorbed.summary)
    assert (found(site, DB), len(terraform.asked), site.events) == (absorbed, 1, ["opened"])
    terraform.answer = ReconcilerError("no credentials")
    assert found(site, DB, hours=7) == absorbed


def test_an_absorbed_edit_resolves_when_the_configuration_keeps_it(site, terraform, absorbed):
    (site.folder / "code" / "prod.tfvars").write_text('type = "m5.large"')
    assert resize(site, terraform, "m5.large", "m5.large", "m5.large", 4) is None
    assert (found(site, DB), site.events) == (None, ["opened", "resolved"])


@pytest.mark.parametrize(("recorded", "serial"), [("m5.large", 4), ("t3.micro", 5)], ids=["console", "apply"])
def test_an_absorbed_edit_resolves_when_it_is_undone(site, terraform, absorbed, recorded, serial):
    assert resize(site, terraform, recorded, "t3.micro", "t3.micro", serial) is None
    assert (found(site, DB), site.events[-1]) == (None, "resolved")
    assert resize(site, terraform, recorded, "c5.large", "t3.micro", serial).actual == "c5.large"


def test_with_no_working_directory_a_recorded_edit_stays_open(site, terraform):
    del site.settings["targets"][0]["refresh"]
    assert resize(site, terraform, "t3.micro", "m5.large", "t3.micro", 3)
    assert resize(site, terraform, "m5.large", "m5.large", "t3.micro", 4).severity == "warning"


def test_a_type_that_we_do_not_know_is_applied_only_while_a_plan_shows_no_harm(site, terraform):
    address, sides = "vault_mount.db", ({"host": b.OLD}, {"host": b.NEW})
    mount = b.resource("vault_mount", "db", host=b.OLD, depends=["aws_instance.web"])
    b.write(site.state, b.state(b.instance("web", b.NEW), mount, serial=4))
    updates, replaces = samples.change(address, *sides), samples.change(address, *sides, ["delete", "create"])
    outcomes = []
    for answer in (ReconcilerError("down"), [updates], ReconcilerError("down"), [replaces]):
        terraform.answer = answer
        finding = found(site, address, hours=7)
        outcomes.append((finding.remedy, finding.repair and " apply " in finding.repair.command))
    assert outcomes == [("review", None), ("apply", True), ("review", None), ("review", True)]
