"""The stored JSON, written out so that no field is stored, dropped or renamed by accident.

Each word of a layout is a stored key, and the name of a field. With `?` after it, the key is left out
at the attribute's default, which must then never change. A new key needs `?`, as older rows lack it.
It also needs a line in `tests/store/test_codec.py`. Reading ignores unknown keys, so only a rename needs a migration.
"""

import json
from collections.abc import Callable
from dataclasses import MISSING, fields
from datetime import datetime, tzinfo
from functools import cache, partial
from types import NoneType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from reconciler.model.actions import Action, Blocker, Location, Upstream
from reconciler.model.findings import (
    Attribution,
    Finding,
    OwnedValue,
    PlannedChange,
    Prevention,
    RefreshResult,
    Repair,
    Summary,
    ValueChange,
)
from reconciler.model.incidents import Delivery, FailedDelivery, Incident, RepairStep, Runbook, Silence
from reconciler.model.live import RecordKey
from reconciler.model.pipelines import Hold, PipelineNote, PipelineScope, Run
from reconciler.model.records import PlanVerdict, PlanVerdicts, RefreshEntry, RepairPlan, TargetRecord
from reconciler.model.summaries import EipLink, Generations, Links, Published, Replacement, StateSummary, Version
from reconciler.model.values import Ownership
from reconciler.model.workdir import Repository, Workdir
from reconciler.util.errors import StoreError

T = TypeVar("T")
_TEXTS = (Summary, Prevention)  # one that has only its `text` is stored as that string

OBJECTS: dict[type, str] = {
    Action: "verb? workdir? arguments? address? edit? conditional? after? blocker? also? unplanned_blocker? ready?",
    Upstream: "target workdir addresses?",
    Blocker: "reason block? detail? at?",
    Workdir: "binary? path? workspace? var_files? directory_of? repository?",
    Repository: "name root",
    ValueChange: "subject resource? because? whereabouts?",
    Attribution: "principal action at by_terraform",
    Finding: """rule? kind address attribute? recorded? actual? source? cause? severity certainty? remedy summary
        action? step? prevention? old_to_new? refresh_blocker? unsettled? resource_id? source_target? dependent_target?
        apply_after? live_dns? dns_name? released? attribution? planned_change? locations? from_code? absorbed? repair?
        aliases? fingerprints? resources_digest? tags_digest? was_stopped? source_first_name? lineage_serial?
        leaves? uncapped? repository? base?""",
    Summary: "text value? reason? remarks? change?",
    Prevention: "text remark? at?",
    Location: "file line",
    PlannedChange: "address action",
    Repair: "command changes? planned_at? targets?",
    RefreshResult: "outcome reason trouble? urgent? remote? dry_run?",
    RefreshEntry: "target at outcome reason changed? backup?",
    PlanVerdict: "stale successor?",
    PlanVerdicts: "lineage_serial? verdicts? risks? checkout? at?",
    RepairPlan: "key findings lineage_serial checkout at repair? objection? changes_nothing?",
    TargetRecord: """name entry? location? checked_at? succeeded_at? error? error_subject? failures? watched? searched?
        findings? waiting? ignored? baseline? plan_verdicts? refresh? refreshed_at? writing?
        futile_refreshes? repair_plans? notes? past_errors? data_compared? first_name? configuration? unwatched? place?
        lineage? ids? awaited? left_unread? refreshing? pipeline? max_severity? runbook_url?""",
    Incident: """key root targets severity opened_at findings? error? refresh? resolved_at? resolution? reopenings?
        returned? clear_since? looked_at? id? steps? revision? reached? former_targets? first_names? unverified?
        refreshing? pipelines? hold? runbooks?""",
    Runbook: "targets url",
    PipelineScope: "deadline lineage_serial steps? obstacle?",
    PipelineNote: "target standing findings lineage_serial reason? link?",
    Hold: "since until unhandled?",
    Run: """id? target kind refresh_only? lineage_serial steps addresses? incidents? at deadline status reason? handle?
        link? ended_at? mended? left? failed_halfway_at?""",
    RepairStep: "finding action label asked? done? returned?",
    Links: "eips? facts? managed? identifiers?",
    StateSummary: """target identity lineage lineage_serial links owners? old_values? mentions? outputs? plain_outputs?
        leaves? copied? records? rules? rule_searches? workdir? copied_at? rolled_back? in_traffic? unfinished?
        new_nat_ips?
        first_name? generations? published? other_identities? copied_versions?""",
    Published: "address version? proves?",
    Version: "id? order?",
    Generations: "parents? dependents? matched? replacements? just_replaced? unchanged? written_at?",
    Replacement: "owner key arn old? new? at?",
    OwnedValue: "value attribute resource resource_id type account? region?",  # also columns of `holdings`
    Ownership: """owned successor? cause? status? refresh_blocker? unsettled? certain? still_exists? instance_id?
        seen_by? replaced? target? network? elastic?""",
    EipLink: "resource type allocation public_ip? instance? interface? private_ip? association?",
    RecordKey: "zone name type set_id?",
    # The keys of these three are columns.
    Delivery: """key incident_id sink event severity at confirmed revision attributed refresh_troubles pipeline_news
        members receipt""",
    FailedDelivery: "incident_id sink event severity at error",
    Silence: "target address reason author created_at expires_at id?",
}


@cache
def layout(kind: type) -> dict[str, Any]:
    """By key: the value at which it is left out."""
    defaults = getattr(kind, "_field_defaults", None)
    if defaults is None:
        defaults = {f.name: f.default if f.default_factory is MISSING else f.default_factory() for f in fields(kind)}
    return {word.rstrip("?"): defaults[word[:-1]] if "?" in word else MISSING for word in OBJECTS[kind].split()}


def to_row(value: Any) -> dict[str, Any]:
    return {key: item for key, default in layout(value.__class__).items() if (item := getattr(value, key)) != default}


def encode(value: object) -> str:
    return json.dumps(_to_json(value))


def decode(kind: type[T], stored: object) -> T:
    """`stored` is JSON text, or a row's columns. Unknown keys, which a later release may write, are ignored."""
    try:
        value: T = _decoder(cast(Any, kind))(json.loads(stored) if isinstance(stored, str) else stored)
    except (TypeError, ValueError, RecursionError):
        raise StoreError(f"the store has a damaged row ({kind.__name__}); restore it from a backup") from None
    return value


def _to_json(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, _TEXTS) and value == type(value)(value.text):
        return value.text
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if type(value) in (tuple, list, set, frozenset):
        return list(map(_to_json, value))
    return {key: _to_json(item) for key, item in (value if isinstance(value, dict) else to_row(value)).items()}


@cache
def _decoder(hint: Any) -> Callable[[Any], Any]:
    """Checks a stored value against an attribute's annotation, and converts it."""
    origin, args = get_origin(hint), get_args(hint)
    if hint in OBJECTS:
        return _class_decoder(hint)
    if origin is Literal:
        return lambda value: args[args.index(value)]
    if origin is None:
        return _time if hint is datetime else partial(_expect, hint)
    parts = [_decoder(arg) for arg in args if arg not in (NoneType, ...)]
    if NoneType in args:
        return lambda value: None if value is None else parts[0](value)
    if origin is dict:
        return lambda value: {key: parts[1](item) for key, item in _expect(dict, value).items()}
    if len(parts) > 1:
        return lambda value: tuple(part(item) for part, item in zip(parts, _expect(list, value), strict=True))
    return lambda value: origin(map(parts[0], _expect(list, value)))


def _class_decoder(kind: type) -> Callable[[Any], Any]:
    hints = get_type_hints(kind)
    known = {key: _decoder(hints[key]) for key in layout(kind)}

    def decoded(value: Any) -> Any:
        row = {"text": value} if kind in _TEXTS and isinstance(value, str) else _expect(dict, value)
        return kind(**{key: known[key](item) for key, item in row.items() if key in known})

    return decoded


def _time(value: Any) -> datetime:
    time = value if isinstance(value, datetime) else datetime.fromisoformat(value)
    _expect(tzinfo, time.tzinfo)
    return time


def _expect(kind: type, value: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError
    return value
