"""The life of an incident, derived afresh each time from what the targets last showed. Pure."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from reconciler.alerts.progress import followed, started
from reconciler.alerts.runbooks import with_runbooks
from reconciler.alerts.unreadable import unreadable, was_checked
from reconciler.model.findings import Finding, Severity, attributions_in, in_order, reaches, with_attributions, worst
from reconciler.model.incidents import NOTHING_CHECKED, WHOLE_TARGET, Incident, Resolution, incident_key
from reconciler.model.records import TargetRecord

DAMPED_AFTER = 2  # reopenings
REOPENING_WINDOW = timedelta(hours=2)
MOST_REACHED = 500
_MOST_UNVERIFIED = 10
_KEPT_WHILE_OPEN = ("id", "opened_at", "reopenings", "returned", "looked_at", "pipelines", "hold")


@dataclass(frozen=True, slots=True)
class Rules:
    floor: Severity = "warning"  # the least that any sink wants to hear
    damping: timedelta = timedelta(minutes=30)
    unreadable_severity: Severity | None = None  # None: a warning, or critical when no target can be checked


def advance(
    latest: Mapping[str, Incident],
    records: Mapping[str, TargetRecord],
    healed: Mapping[str, Iterable[Finding]],
    rules: Rules,
    now: datetime,
    undecided: Collection[str] = (),
) -> list[Incident]:
    """The incidents that are new or have changed. `latest` has each key's newest incident, open or recent.

    A failed check leaves a record's findings as they were, so nothing here can resolve on an error. Nor does an
    incident end while a finding of it is held back, or its key is `undecided`.
    """
    undecided = {*undecided, *(key for record in records.values() if not record.unwatched for key in record.awaited)}
    hidden = unreadable(latest, records, rules.unreadable_severity, now)
    shown = {incident.key: with_runbooks(incident, records) for incident in (*_by_root(records, rules, now), *hidden)}
    mended = {
        incident.key: incident
        for target, findings in healed.items()
        if target in records
        for incident in _by_root(records, rules, now, {target: findings})
        if incident.key not in shown and incident.key not in undecided
    }
    ripe = (incident for incident in shown.values() if not _is_premature(incident, latest.get(incident.key), records))
    changed = [_carried_on(latest.get(incident.key), incident, records, now) for incident in ripe]
    for key, incident in latest.items():
        if incident.resolved_at is None and key not in shown and key not in undecided:
            changed.append(_ended(incident, records, mended.pop(key, None), rules, now))
    changed += [replace(incident, resolved_at=now, resolution="healed") for incident in mended.values()]
    return [incident for incident in changed if incident != latest.get(incident.key)]


def no_longer_watched(record: TargetRecord, now: datetime) -> Incident:
    return Incident(
        key=incident_key(record.key_name, WHOLE_TARGET),
        root=WHOLE_TARGET,
        targets=(record.name,),
        severity="warning",
        opened_at=now,
        resolved_at=now,
        resolution="removed",
    )


def _by_root(
    records: Mapping[str, TargetRecord],
    rules: Rules,
    now: datetime,
    findings_by_target: Mapping[str, Iterable[Finding]] | None = None,
) -> Iterator[Incident]:
    groups: dict[tuple[str, str], dict[str, list[Finding]]] = {}
    for name, findings in (findings_by_target or {name: r.findings for name, r in sorted(records.items())}).items():
        for finding in findings:
            if reaches(finding.severity, rules.floor):
                home = finding.source_key_name or records[name].key_name
                groups.setdefault((home, finding.owner), {}).setdefault(name, []).append(finding)
    names = {record.key_name: name for name, record in records.items()}
    for (home, root), by_target in groups.items():
        found = tuple(in_order(finding for findings in by_target.values() for finding in findings))
        target = names.get(home) or found[0].source_target or home
        first_names = {target: home} | {name: records[name].key_name for name in by_target}
        refresh = records[target].refresh if target in records else None
        if refresh and refresh.outcome != "applied" and not any(f.remedy == "refresh" for f in found):
            refresh = None
        yield Incident(
            key=incident_key(home, root),
            root=root,
            targets=tuple(first_names),
            first_names={name: first for name, first in first_names.items() if name != first},
            refreshing=tuple(name for name in first_names if name in records and records[name].refreshing),
            severity="critical" if refresh and refresh.urgent else worst(found),
            opened_at=now,
            findings=found,
            refresh=refresh,
        )


def _is_premature(shown: Incident, before: Incident | None, records: Mapping[str, TargetRecord]) -> bool:
    """Only other states show it so far, while the root's own state may be in the middle of an apply."""
    is_open = before is not None and before.resolved_at is None
    from_elsewhere = bool(shown.findings) and all(finding.source_target for finding in shown.findings)
    return not is_open and from_elsewhere and shown.target in records and bool(records[shown.target].waiting)


def _carried_on(
    before: Incident | None, shown: Incident, records: Mapping[str, TargetRecord], now: datetime
) -> Incident:
    if before is None:
        return started(shown)
    if before.resolved_at is None:
        # A later cycle with nothing to refresh does not undo what the last refresh came to.
        refresh = shown.refresh or (before.refresh if before.refresh and before.refresh.outcome == "applied" else None)
        findings = tuple(with_attributions(shown.findings, attributions_in(before.findings)))
        kept = {name: getattr(before, name) for name in _KEPT_WHILE_OPEN}
        kept["former_targets"] = tuple(sorted({*before.targets, *before.former_targets}.difference(shown.targets)))
        kept |= {"unverified": _unverified(before, findings, records), "reached": _reached(before, findings)}
        return followed(before, replace(shown, findings=findings, refresh=refresh, **kept), records)
    shown = started(shown)
    if now - before.resolved_at >= REOPENING_WINDOW or before.resolution not in ("cleared", "removed"):
        return shown
    return replace(shown, reopenings=before.reopenings + 1, returned=before.resolution == "removed")


def _reached(before: Incident, findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    if findings == before.findings:
        return before.reached
    left = {(finding.dependent_target, finding.id) for finding in findings}
    gone = (
        finding for finding in before.findings + before.reached if (finding.dependent_target, finding.id) not in left
    )
    return tuple(gone)[:MOST_REACHED]


def _unverified(before: Incident, left: Iterable[Finding], records: Mapping[str, TargetRecord]) -> tuple[str, ...]:
    if left == before.findings:
        return before.unverified
    notes, kept = list(before.unverified), {(finding.dependent_target, finding.id) for finding in left}
    for finding, name in zip(before.findings, before.holders, strict=False):
        if (finding.dependent_target, finding.id) in kept:
            continue
        if name not in records:
            notes.append(f"{name} is no longer watched, so nothing was verified there")
        elif where := records[name].left_unread.get(finding.id):
            notes.append(f"{finding.address} left the state and {where} was not read, so it may still hold the address")
    return tuple(dict.fromkeys(notes))[:_MOST_UNVERIFIED]


def _ended(
    incident: Incident, records: Mapping[str, TargetRecord], mended: Incident | None, rules: Rules, now: datetime
) -> Incident:
    remaining = [records[name] for name in incident.targets if name in records]
    if incident.key == NOTHING_CHECKED:  # it ends with the first target that is checked, be it a new one
        remaining = [record for record in records.values() if was_checked(record) and not record.unwatched]
    resolution: Resolution = "cleared"
    incident = replace(incident, unverified=_unverified(incident, (), records), refreshing=())
    if not remaining or (not incident.error and not records.keys() >= set(incident.holders)):
        resolution = "removed"
    elif mended and not incident.unverified:
        resolution, incident = "healed", replace(incident, refresh=mended.refresh)
    elif any(records[name].sets_aside(f) for f, name in zip(incident.findings, incident.holders, strict=False)):
        resolution = "ignored"
    if resolution == "cleared" and incident.reopenings >= DAMPED_AFTER:
        # Measured to the last successful check: time in which we could not look shows nothing.
        seen_clear = min((record.succeeded_at or now for record in remaining if not record.unwatched), default=now)
        since = incident.clear_since or seen_clear
        if seen_clear - since < rules.damping:
            return replace(incident, clear_since=since)
    return replace(incident, resolved_at=now, resolution=resolution)
