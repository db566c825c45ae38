"""Follow the steps of a repair: which are new, and which are done. Pure.

A step is a finding, its remedy and a new value. Wording, locations and commands are no part of it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from reconciler.model.findings import Finding, digest, in_order
from reconciler.model.incidents import Incident, RepairStep, step_label
from reconciler.model.records import TargetRecord

MOST_DONE_KEPT = 500


def started(incident: Incident) -> Incident:
    return replace(incident, steps=tuple(_steps_of(incident, incident.actionable).values()))


def followed(before: Incident, shown: Incident, records: Mapping[str, TargetRecord]) -> Incident:
    """`shown`, with the steps of `before` brought up to date."""
    if shown.findings == before.findings:
        return replace(shown, steps=before.steps, revision=before.revision)
    revision, known = before.revision + 1, {step.key: step for step in before.steps}
    known = _steps_of(shown, _held_for_a_refresh(before, shown, records)) | known
    left = [_asked(step, known.pop(key, None), revision) for key, step in _steps_of(shown, shown.actionable).items()]
    dropped = _steps_of(before, (f for f in before.findings if _is_dropped(f, before, records)))
    done = sorted((_done(step, revision) for key, step in known.items() if key not in dropped), key=_newest_first)
    steps = (*left, *done[:MOST_DONE_KEPT])
    changed = any(revision in (step.asked, step.done) for step in steps)
    return replace(shown, steps=steps, revision=revision if changed else before.revision)


def asked_at(incident: Incident, finding: Finding) -> int | None:
    """The revision since which the incident has asked for this finding's repair. None if it asks for none."""
    (step, *_) = _steps_of(incident, [finding]).values()
    return min((each.asked for each in incident.steps if each.finding == step.finding and not each.done), default=None)


def _steps_of(incident: Incident, findings: Iterable[Finding]) -> dict[tuple[str, str], RepairStep]:
    steps = (
        RepairStep(
            digest(incident.key_name(f.dependent_target or incident.target), f.id), digest(f.remedy, new), step_label(f)
        )
        for f in in_order(findings)
        for new in sorted(f.new_values, key=str)
    )
    return {step.key: step for step in steps}


def _asked(step: RepairStep, known: RepairStep | None, revision: int) -> RepairStep:
    if known is None:
        return replace(step, asked=revision)
    if known.done is None or known.returned:  # one that keeps coming back is news only the first time
        return replace(known, done=None)
    return replace(step, asked=revision, returned=True)


def _done(step: RepairStep, revision: int) -> RepairStep:
    return step if step.done is not None else replace(step, done=revision)


def _newest_first(step: RepairStep) -> int:
    return -(step.done or 0)


def _held_for_a_refresh(before: Incident, shown: Incident, records: Mapping[str, TargetRecord]) -> list[Finding]:
    """They show late only because Terraform might have healed or dismissed them. Its failure is told apart."""
    told = {None, *(new for finding in before.findings for new in finding.new_values)}
    ours = {name for name in shown.targets if name in records and records[name].refresh}
    held = (
        f for f in shown.actionable if f.certainty == "suspected" or (f.remedy == "refresh" and not f.refresh_blocker)
    )
    return [f for f in held if (f.dependent_target or shown.target) in ours and f.new_values <= told]


def _is_dropped(finding: Finding, incident: Incident, records: Mapping[str, TargetRecord]) -> bool:
    """It is ignored or capped, its target is no longer watched, or it only left the state. None of these mends it."""
    record = records.get(finding.dependent_target or incident.target)
    return record is None or record.sets_aside(finding) or finding.id in record.left_unread
