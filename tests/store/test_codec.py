import json
from dataclasses import MISSING, fields, is_dataclass
from datetime import timedelta, timezone
from typing import get_args, get_type_hints

import pytest

from reconciler.model.records import TargetRecord
from reconciler.store.codec import OBJECTS, decode, encode, layout
from reconciler.util.errors import StoreError
from tests.alerts.samples import START, finding


def classes_in(hint):
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        yield hint
    for argument in get_args(hint):
        yield from classes_in(argument)


def within(value):
    """The value and everything inside it."""
    yield value
    if is_dataclass(value):
        value = [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, dict):
        value = list(value.values())
    for item in value if isinstance(value, tuple | list | set | frozenset) else ():
        yield from within(item)


@pytest.mark.parametrize("kind", OBJECTS, ids=lambda kind: kind.__name__)
def test_every_field_of_a_stored_class_is_in_its_layout(kind):
    hints = get_type_hints(kind)
    assert sorted(layout(kind)) == sorted(hints)
    assert {inner for hint in hints.values() for inner in classes_in(hint)} <= OBJECTS.keys()


@pytest.mark.parametrize("release", ["065d618", "600d528"])
def test_every_released_value_survives_a_round_trip(released):
    incidents = released.incidents.recent()
    sent = released.incidents.deliveries(incident.key for incident in incidents)
    rest = released.targets.records(), released.targets.refreshes(), released.summaries.current()
    values = [v for v in within([incidents, sent, released.incidents.silences(), *rest]) if type(v) in OBJECTS]
    assert {type(value).__name__ for value in values} >= {"Action", "Delivery", "Ownership", "RepairStep", "RecordKey"}
    assert [decode(type(value), encode(value)) for value in values] == values


# Stored rows have these keys and no others for certain, so this never changes.
REQUIRED = {
    "Action": "",
    "Upstream": "target workdir",
    "Blocker": "reason",
    "Workdir": "",
    "Attribution": "principal action at by_terraform",
    "Finding": "kind address severity remedy summary",
    "Summary": "text",
    "Prevention": "text",
    "Location": "file line",
    "PlannedChange": "address action",
    "Repair": "command",
    "RefreshResult": "outcome reason",
    "RefreshEntry": "target at outcome reason",
    "PlanVerdict": "stale",
    "PlanVerdicts": "",
    "RepairPlan": "key findings lineage_serial checkout at",
    "TargetRecord": "name",
    "Incident": "key root targets severity opened_at",
    "RepairStep": "finding action label",
    "Links": "",
    "Published": "address",
    "Version": "",
    "StateSummary": "target identity lineage lineage_serial links",
    "OwnedValue": "value attribute resource resource_id type",
    "Ownership": "owned",
    "EipLink": "resource type allocation",
    "RecordKey": "zone name type",
    "Delivery": "key incident_id sink event severity at confirmed revision attributed refresh_troubles "
    "pipeline_news members receipt",
    "PipelineScope": "deadline lineage_serial",
    "PipelineNote": "target standing findings lineage_serial",
    "Hold": "since until",
    "Run": "target kind lineage_serial steps at deadline status",
    "FailedDelivery": "incident_id sink event severity at error",
    "Silence": "target address reason author created_at expires_at",
}
# What a key means when it is left out. A new key is one more line here; none of the others may change.
LEFT_OUT = [
    ("StateSummary", None, "copied_at"),
    ("StateSummary", False, "rolled_back"),
    ("TargetRecord", "", "first_name configuration place lineage"),
    ("TargetRecord", [], "ids awaited"),
    ("TargetRecord", False, "unwatched refreshing"),
    ("TargetRecord", {}, "left_unread"),
    ("StateSummary", "", "first_name"),
    ("Finding", None, "source_first_name"),
    ("Incident", {}, "first_names"),
    ("Action", (), "also"),
    ("Finding", "", "lineage_serial"),
    ("StateSummary", None, "generations"),
    ("Generations", {}, "parents dependents"),
    ("Generations", (), "matched just_replaced unchanged"),
    ("Generations", (), "replacements"),
    ("Generations", None, "written_at"),
    ("Replacement", "", "old new"),
    ("Replacement", None, "at"),
    ("Incident", [], "unverified refreshing"),
    ("Action", "none", "verb"),
    ("Action", {}, "workdir"),
    ("Action", [], "arguments edit after"),
    ("Action", None, "address blocker unplanned_blocker"),
    ("Action", False, "conditional"),
    ("Action", "", "ready"),
    ("Upstream", [], "addresses"),
    ("Finding", [], "leaves"),
    ("StateSummary", [], "new_nat_ips"),
    ("Blocker", "", "block detail"),
    ("Workdir", "terraform", "binary"),
    ("Workdir", None, "path workspace directory_of"),
    ("Workdir", [], "var_files"),
    ("Finding", "", "rule step"),
    ("Finding", None, "attribute recorded actual source prevention refresh_blocker unsettled"),
    ("Finding", None, "resource_id source_target dependent_target live_dns dns_name attribution"),
    ("Finding", None, "planned_change repair resources_digest tags_digest"),
    ("Finding", "unknown", "cause"),
    ("Finding", "confirmed", "certainty"),
    ("Finding", {}, "action"),
    ("Finding", [], "old_to_new apply_after locations aliases fingerprints"),
    ("Finding", False, "was_stopped"),
    ("Finding", False, "released from_code absorbed"),
    ("Repair", [], "changes"),
    ("Repair", None, "planned_at"),
    ("RefreshResult", False, "trouble urgent"),
    ("RefreshEntry", [], "changed"),
    ("RefreshEntry", None, "backup"),
    ("PlanVerdict", None, "successor"),
    ("PlanVerdicts", "", "lineage_serial checkout"),
    ("PlanVerdicts", {}, "verdicts"),
    ("PlanVerdicts", [], "risks"),
    ("PlanVerdicts", None, "at"),
    ("RepairPlan", None, "repair objection"),
    ("RepairPlan", False, "changes_nothing"),
    ("TargetRecord", "", "entry location searched"),
    ("TargetRecord", None, "checked_at succeeded_at error error_subject refresh refreshed_at"),
    ("TargetRecord", [], "notes past_errors"),
    ("TargetRecord", False, "data_compared"),
    ("TargetRecord", 0, "failures watched"),
    ("TargetRecord", [], "findings ignored repair_plans"),
    ("TargetRecord", {}, "waiting baseline plan_verdicts futile_refreshes"),
    ("TargetRecord", False, "writing"),
    ("Incident", [], "findings steps reached former_targets"),
    ("Incident", None, "error refresh resolved_at resolution clear_since looked_at id"),
    ("Incident", 0, "reopenings revision"),
    ("Incident", False, "returned"),
    ("RepairStep", 0, "asked"),
    ("RepairStep", None, "done"),
    ("RepairStep", False, "returned"),
    ("Links", [], "eips facts"),
    ("Links", {}, "managed identifiers"),
    ("StateSummary", [], "owners old_values mentions outputs plain_outputs records rules rule_searches"),
    ("StateSummary", [], "in_traffic unfinished other_identities"),
    ("StateSummary", {}, "leaves copied workdir published copied_versions"),
    ("Published", {}, "version"),
    ("Published", True, "proves"),
    ("Version", "", "id order"),
    ("OwnedValue", "", "account region"),
    ("Ownership", None, "successor refresh_blocker unsettled network"),
    ("Ownership", "unknown", "cause"),
    ("Ownership", "current", "status"),
    ("Ownership", True, "certain"),
    ("Ownership", False, "still_exists elastic"),
    ("Ownership", "", "instance_id target"),
    ("Ownership", "state", "seen_by"),
    ("Ownership", False, "replaced"),
    ("EipLink", "", "public_ip instance interface private_ip association"),
    ("RecordKey", "", "set_id"),
    ("Silence", None, "id"),
    ("Blocker", None, "at"),
    ("Workdir", None, "repository"),
    ("ValueChange", "", "resource because whereabouts"),
    ("Finding", None, "uncapped repository"),
    ("Finding", "", "base"),
    ("Summary", "", "value reason"),
    ("Summary", [], "remarks"),
    ("Summary", None, "change"),
    ("Prevention", "", "remark"),
    ("Prevention", None, "at"),
    ("Repair", [], "targets"),
    ("TargetRecord", "critical", "max_severity"),
    ("TargetRecord", "", "runbook_url"),
    ("Incident", [], "runbooks pipelines"),
    ("Incident", None, "hold"),
    ("Hold", None, "unhandled"),
    ("RefreshResult", False, "remote dry_run"),
    ("TargetRecord", None, "pipeline"),
    ("PipelineScope", {}, "steps"),
    ("PipelineScope", None, "obstacle"),
    ("PipelineNote", "", "reason"),
    ("PipelineNote", None, "link"),
    ("Run", None, "id link ended_at mended"),
    ("Run", False, "refresh_only"),
    ("Run", [], "addresses incidents left"),
    ("Run", "", "reason handle failed_halfway_at"),
]


def test_no_key_becomes_required():
    keys = {kind.__name__: [key for key, default in layout(kind).items() if default is MISSING] for kind in OBJECTS}
    assert {name: " ".join(keys[name]) for name in REQUIRED} == REQUIRED


def test_a_key_that_is_left_out_keeps_its_meaning():
    optional = {
        (kind.__name__, key, encode(default))
        for kind in OBJECTS
        for key, default in layout(kind).items()
        if default is not MISSING
    }
    assert optional == {(name, key, json.dumps(value)) for name, value, keys in LEFT_OUT for key in keys.split()}


def test_any_text_and_any_time_zone_survive():
    tokyo = START.astimezone(timezone(timedelta(hours=9)))
    record = TargetRecord(name='é\0"\ud800 +00:00', checked_at=tokyo)
    assert decode(TargetRecord, encode(record)) == record


def test_keys_from_a_later_release_are_ignored():
    record = TargetRecord(name="prod", findings=(finding(),))
    data = json.loads(encode(record)) | {"later": 1}
    data["findings"][0]["later"] = [{"file": "main.tf"}]
    assert decode(TargetRecord, json.dumps(data)) == record


@pytest.mark.parametrize("text", ["", "{", "null", "[]", '"name"', "{}", pytest.param("[" * 100_000, id="deep")])
def test_a_row_that_is_no_record_is_a_store_error(text):
    with pytest.raises(StoreError, match="damaged row"):
        decode(TargetRecord, text)


@pytest.mark.parametrize(
    "damage",
    [
        {"name": None},
        {"failures": "3"},
        {"ignored": "abc"},
        {"ignored": [1]},
        {"checked_at": "yesterday"},
        {"checked_at": "2026-01-05T12:00:00"},
        {"checked_at": 5},
        {"waiting": []},
        {"baseline": {"a": [None]}},
        {"baseline": {"a": [None, "fatal"]}},
        {"findings": [{"kind": "stale_output"}]},
        {"plan_verdicts": None},
    ],
    ids=json.dumps,
)
def test_a_value_of_the_wrong_shape_is_a_store_error(damage):
    with pytest.raises(StoreError, match="damaged row"):
        decode(TargetRecord, json.dumps({"name": "prod"} | damage))


@pytest.mark.parametrize(
    ("damage", "read"),
    [
        ("targets SET data = '{'", lambda store: store.targets.records()),
        ("refreshes SET data = '{}'", lambda store: store.targets.refreshes()),
        ("incidents SET data = '[]'", lambda store: store.incidents.latest()),
        ("shares SET data = '7'", lambda store: store.summaries.changes()),
        ("deliveries SET severity = 'x'", lambda store: store.incidents.deliveries(store.incidents.latest())),
    ],
)
def test_each_table_reports_a_damaged_row(released, damage, read):
    with released.database.transaction() as connection:
        connection.exec_driver_sql(f"UPDATE {damage}")
    with pytest.raises(StoreError, match="damaged row"):
        read(released)


@pytest.mark.parametrize("store_url", ["sqlite"], indirect=True)
def test_a_column_of_times_that_holds_other_text_is_a_store_error(released):
    with released.database.transaction() as connection:
        connection.exec_driver_sql("UPDATE holdings SET first_seen = 'yesterday'")
    with pytest.raises(StoreError, match="damaged row"):
        released.history.of_targets(["net"])
