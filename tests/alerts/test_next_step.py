"""An alert follows the repair through."""

from dataclasses import replace

import pytest

from reconciler.alerts.due import Subscription, delivery_of, due
from reconciler.alerts.progress import MOST_DONE_KEPT, followed, started
from reconciler.model.actions import Action, Location
from reconciler.model.findings import Summary
from reconciler.model.incidents import Notice
from reconciler.model.records import TargetRecord
from reconciler.model.workdir import Workdir
from tests.alerts.samples import START, finding, incident
from tests.support import builders as b
from tests.support.builders import NEW, OLD
from tests.support.running import locked

THIRD = "52.32.68.99"


def changes(site):
    return [body["payload"] for body in site.receiver.bodies("/pager/v2/change")]


def records(site, ip=NEW, **held):
    dependents = (b.record(name, value, depends=["aws_instance.web"]) for name, value in held.items())
    b.write(site.state, b.state(b.instance("web", ip), *dependents))


def test_a_stop_is_followed_to_its_end(site):
    site.aws.put(b.live_instance("web", status="stopped"))
    site.run()
    site.move(NEW)
    site.run()
    first, second = site.receiver.bodies("/pager/v2/enqueue")
    assert (second["event_action"], second["dedup_key"]) == ("trigger", first["dedup_key"])
    assert "start-instances" in str(first) and "start-instances" not in str(second)
    assert NEW in str(second) and "-target=aws_route53_record.www" in str(second)

    site.record(NEW, dns=OLD)  # the refresh
    site.run()
    (change,) = changes(site)
    mended, heading, left = change["custom_details"]["what"]
    assert (mended.startswith("Mended: "), "output.ip" in mended, heading) == (True, True, "Left:")
    assert "aws_route53_record.www" in left

    site.run()
    site.record(NEW, dns=NEW)
    site.run()
    assert site.pages == ["trigger", "trigger", "resolve"]
    assert site.events == ["opened", "updated", "updated", "resolved"]


def test_a_page_hears_what_is_left_after_its_critical_finding_is_mended(site):
    site.move(NEW)
    site.run()
    site.record(OLD, dns=NEW)
    site.run()
    assert site.pages == ["trigger"]
    assert changes(site)[0]["custom_details"]["what"][0] == "Mended: aws_route53_record.www."


def test_another_new_address_waits_for_the_lock_and_then_pages(site):
    site.settings["confirm_after"] = "10ms"
    site.move(NEW)
    site.cycle()
    site.move(THIRD)
    with locked(site.state):
        site.cycle()
    assert site.events == ["opened"]
    site.cycle()
    assert site.pages == ["trigger", "trigger"]
    assert THIRD in site.receiver.bodies("/feed")[-1]["title"]


def test_a_dependent_that_flaps_is_announced_only_once_more(site):
    site.cycle()
    site.move(NEW)
    for value in [OLD, NEW] * 4:
        records(site, www=OLD, api=value)
        site.cycle()
    assert (site.pages, len(changes(site))) == (["trigger", "trigger"], 1)


def test_a_step_that_comes_and_goes_during_a_silence_is_never_sent(site):
    site.move(NEW)
    records(site, OLD, www=OLD)
    site.run()
    site("silence", "add", "--reason", "at work")
    for held in ({"www": OLD, "api": OLD}, {"www": OLD}):
        records(site, OLD, **held)
        site.run()
    site("silence", "expire", "1")
    site.run()
    assert site.events == ["opened"]


def test_an_ignored_finding_is_not_called_mended(site):
    site.move(NEW)
    site.run()
    site.settings["ignore"] = [{"address": "output.ip", "reason": "nobody reads it"}]
    site.run()
    assert site.events == ["opened"]


RECORD = finding("aws_route53_record.www", "critical", remedy="apply", old_to_new=((OLD, NEW),))
RECORDS = {"prod": TargetRecord(name="prod")}


def next_notice(before, *findings, records=RECORDS):
    told = delivery_of(Notice("opened", before), "pager", START)
    after = followed(before, incident("critical", findings=findings), records)
    return due(after, [told], Subscription("pager", "critical"), START)


@pytest.mark.parametrize(
    ("change", "asks"),
    [
        ({"summary": Summary("Other words."), "locations": (Location("main.tf", 9),)}, False),
        ({"step": "Run", "action": Action("apply", Workdir("tofu", "prod"))}, False),
        ({"remedy": "review"}, True),
        ({"old_to_new": ((OLD, THIRD),)}, True),
    ],
)
def test_a_step_is_its_remedy_and_its_new_value(change, asks):
    notice = next_notice(started(incident("critical", findings=(RECORD,))), replace(RECORD, **change))
    assert (notice and (notice.event, notice.asked, notice.mended)) == (
        ("updated", [RECORD.address], []) if asks else None
    )


def test_what_is_stored_of_done_steps_is_bounded():
    current = started(incident(findings=(RECORD,)))
    for number in range(MOST_DONE_KEPT + 50):
        current = followed(current, incident(findings=(replace(RECORD, old_to_new=((OLD, str(number)),)),)), RECORDS)
    assert len(current.steps) == MOST_DONE_KEPT + 1
    assert delivery_of(Notice("updated", current), "pager", START).revision == MOST_DONE_KEPT + 50
