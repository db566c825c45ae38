from dataclasses import replace
from datetime import timedelta, timezone

from reconciler.model.findings import OwnedValue, RefreshResult
from reconciler.model.incidents import Silence
from reconciler.model.records import Observation, PlanVerdict, PlanVerdicts, RefreshEntry, TargetRecord
from tests.alerts.samples import KEY, START, WEB, at, delivery, finding, incident
from tests.support.builders import NEW, OLD


def owned(ip):
    return OwnedValue(ip, "public_ip", WEB, "i-1", "aws_instance")


def see(store, minute, *ips, once=(), lineage="one"):
    known = store.recall(["prod"])["prod"].history
    store.history.observe([Observation("prod", lineage, {*map(owned, ips)}, {*map(owned, once)}, known)], at(minute))


def tenures(store, value):
    return [(entry.first_seen, entry.released_at) for entry in store.history.of_value(value)]


def silence(until):
    return Silence(target="*", address="*", reason="move", author="ana", created_at=START, expires_at=until)


def test_a_record_comes_back_as_it_was_saved(store):
    stale = finding('aws_route53_record.a["é\0"]', old_to_new=((OLD, None),))
    record = TargetRecord(
        name="prod/é",
        checked_at=START,
        findings=(stale,),
        waiting={"a": START},
        baseline={"b": (None, "warning")},
        plan_verdicts=PlanVerdicts(lineage_serial="one/2", verdicts={"c": PlanVerdict(None)}, risks=(stale,)),
        refresh=RefreshResult("failed", "why", trouble=True),
    )
    store.targets.save([replace(record, failures=2)])
    store.targets.save([record])
    assert store.targets.records() == {record.name: record}


def test_more_targets_than_one_query_takes(store):
    names = [f"t{number}" for number in range(1200)]
    store.targets.save([TargetRecord(name=name, watched=1) for name in names])
    assert sum(memory.record.watched for memory in store.recall(names).values()) == 1200


def test_a_reopened_key_is_a_new_incident(store):
    store.incidents.save([incident(id=None, resolved_at=at(1), resolution="cleared")])
    store.incidents.save([incident(id=None, opened_at=at(2))])
    assert store.incidents.latest() == {KEY: incident(id=2, opened_at=at(2))}
    assert [each.id for each in store.incidents.recent()] == [2, 1]


def test_only_the_last_deliveries_are_read_to_decide_what_is_owed(store):
    reminders = [delivery("reminder", at=at(minute)) for minute in range(1, 30)]
    attempt, page = delivery("resolved", at=at(30), confirmed=False), delivery(sink="pager")
    store.incidents.record([delivery(), page, *reminders, attempt, delivery(key="other")])
    assert store.incidents.last_deliveries([KEY]) == {(KEY, "pager"): [page], (KEY, "feed"): [reminders[-1], attempt]}


def test_a_confirmed_delivery_replaces_its_attempt_for_that_sink_only(store):
    store.incidents.record([delivery(confirmed=False), delivery(confirmed=False, sink="pager")])
    sent = delivery(receipt="17.1", at=START.astimezone(timezone(timedelta(hours=9))))
    store.incidents.record([sent])
    assert store.incidents.deliveries([KEY]) == {
        (KEY, "feed"): [sent],
        (KEY, "pager"): [delivery(confirmed=False, sink="pager")],
    }


def test_a_silence_ends_when_it_expires_or_is_expired(store):
    added = store.incidents.add_silence(silence(at(10)))
    assert (store.incidents.silences(at(9)), store.incidents.silences(at(10))) == ([added], [])
    assert [store.incidents.expire_silence(added.id, at(5)) for _ in range(2)] == [True, False]


def test_history_tells_who_held_an_address_when(store):
    for minute, ip in enumerate([OLD, OLD, NEW, OLD]):
        see(store, minute, ip)
    assert tenures(store, OLD) == [(at(3), None), (at(0), at(2))]
    assert tenures(store, NEW) == [(at(2), at(3))]


def test_an_address_that_was_already_old_is_recorded_once(store):
    see(store, 0, NEW, once=[OLD])
    see(store, 1, NEW, once=[OLD])
    assert tenures(store, OLD) == [(at(0), at(0))]


def test_a_new_lineage_or_a_forgotten_target_ends_what_was_held(store):
    see(store, 0, OLD)
    see(store, 1, OLD, lineage="two")
    store.targets.forget(["prod"], at(2))
    assert tenures(store, OLD) == [(at(1), at(2)), (at(0), at(1))]


def fill(store, **fields):
    see(store, 0, NEW, once=[OLD, "i-gone", "192.0.2.1"])
    findings = (finding(old_to_new=((OLD, NEW),)), finding("output.id", recorded="i-gone"))
    store.incidents.save([incident(id=None, findings=findings, **fields)])
    store.incidents.record([delivery(), delivery("reminder", at=at(1)), delivery("reminder", at=at(2))])
    store.targets.log_refresh(RefreshEntry(target="prod", at=START, outcome="applied", reason="done"))


def test_retention_drops_what_has_ended(store):
    fill(store, resolved_at=at(3), resolution="cleared")
    store.incidents.finish([1])
    store.incidents.add_silence(silence(at(3)))
    lasting = store.incidents.add_silence(silence(at(99)))
    store.prune(at(0))
    assert len(store.incidents.recent()) == len(store.targets.refreshes()) == 1
    store.prune(at(10))
    assert (store.incidents.recent(), store.incidents.deliveries([KEY]), store.targets.refreshes()) == ([], {}, [])
    assert store.incidents.silences() == [lasting]
    assert [entry.owned.value for entry in store.history.of_value(WEB)] == [NEW]


def test_retention_keeps_what_an_open_incident_needs(store):
    fill(store)
    store.prune(at(10))
    assert store.incidents.deliveries([KEY])[KEY, "feed"] == [delivery(), delivery("reminder", at=at(2))]
    assert {entry.owned.value for entry in store.history.of_value(WEB)} == {NEW, OLD, "i-gone"}
    assert len(store.incidents.latest()) == len(store.targets.refreshes()) == 1


def test_retention_keeps_an_incident_whose_resolve_is_still_owed(store):
    fill(store, resolved_at=at(3), resolution="cleared")
    store.prune(at(10))
    assert store.incidents.latest()[KEY].resolution == "cleared"
    assert store.incidents.deliveries([KEY])
