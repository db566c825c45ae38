"""Judge the plan of an apply that we advise. Pure. Objections name addresses and attributes, never values."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from reconciler.model.addresses import block_of
from reconciler.model.findings import ChangeAction, Finding, PlannedChange
from reconciler.plan.model import Change, Plan
from reconciler.refresh.explain import KnownChanges
from reconciler.refresh.followers import meant_changes, only_new_versions, staying_behind
from reconciler.resources.eip import ATTACHMENT
from reconciler.resources.replacement import is_disposable
from reconciler.state.copies import values_held

_MOST_NAMED = 5


class RepairVerdict(NamedTuple):
    changes: tuple[PlannedChange, ...]  # those objected to come first
    objection: str | None  # what it would do besides the repair
    repairs: bool  # it changes something that it was advised for


def judge_repair(plan: Plan, advised: Sequence[Finding], findings: Iterable[Finding]) -> RepairVerdict:
    """`findings` are all the target's: a stale value may be put right in passing, whichever step it belongs to."""
    stale: dict[str, list[Finding]] = {}
    for finding in findings:
        if finding.is_dependent:
            stale.setdefault(finding.address, []).append(finding)
    acting = [change for change in plan.changes if change.acts and change.managed]
    meant = _rekeyed(acting, stale) | _attaching(acting, advised) | meant_changes(acting, advised)
    meant |= {c.address for c in only_new_versions(acting, advised) if not _unexplained(c, stale.get(c.address, ()))}
    harms = [None if c.address in meant else _harm(c, [] if c.deposed else stale.get(c.address, [])) for c in acting]
    # The worst is named first, as only a few are.
    ranked = sorted(zip(acting, harms, strict=True), key=lambda pair: (not pair[1], "delete" not in pair[0].actions))
    named = [*(f"invoke {each.address}" for each in plan.invocations), *(harm for _, harm in ranked if harm)]
    named += staying_behind(acting, advised)
    more = [f"change {len(named) - _MOST_NAMED:,} more"] if len(named) > _MOST_NAMED else []
    changed = {*(change.address for change in acting), *(f"output.{name}" for name in plan.outputs)}
    return RepairVerdict(
        tuple(PlannedChange(change.address, _action(change)) for change, _ in ranked),
        " and ".join([*named[:_MOST_NAMED], *more]) or None,
        any(not changed.isdisjoint((finding.address, finding.action.address)) for finding in advised),
    )


def _attaching(acting: Sequence[Change], advised: Sequence[Finding]) -> set[str]:
    """The changes that put a detached Elastic IP back, and do nothing else."""
    detached = {f.action.address or f.address for f in advised if f.cause == "eip_detached" and not f.is_dependent}
    return {
        change.address
        for change in acting
        if change.address in detached
        and (
            (change.type, _action(change)) == ("aws_eip_association", "create")
            or (_action(change) == "update" and ATTACHMENT.keys() >= set(_unexplained(change, ())))
        )
    }


def _action(change: Change) -> ChangeAction:
    if len(change.actions) > 1:
        return "replace"
    return "create" if "create" in change.actions else "update" if "update" in change.actions else "delete"


def _harm(change: Change, stale: Sequence[Finding]) -> str | None:
    action = _action(change)
    if action == "create":
        return None if stale and is_disposable(change.type) else f"create {change.address}"
    if action == "delete":  # that is a repair only if there is nothing to point it at
        orphaned = stale and not any(finding.actual for finding in stale)
        return None if orphaned and is_disposable(change.type) else f"delete {change.address}"
    others = _unexplained(change, stale)
    if action == "replace" and not (stale and is_disposable(change.type)):
        others = sorted({str(path[0]) for path in change.replace_paths if path})
    elif stale and not others:
        return None
    return f"{action} {change.address}" + (f" ({', '.join(others[:_MOST_NAMED])})" if others else "")


def _rekeyed(acting: Sequence[Change], stale: dict[str, list[Finding]]) -> set[str]:
    """Where a `for_each` key holds the value, Terraform spells a replacement as one deletion and one creation."""
    created = {change.address: change for change in acting if _action(change) == "create"}
    pairs = set()
    for old in acting:
        if _action(old) == "delete" and is_disposable(old.type) and (findings := stale.get(old.address)):
            address = old.address
            for was, now in (pair for finding in findings for pair in finding.old_to_new):
                address = address.replace(was, now or was)
            if (new := created.get(address)) and block_of(address) == block_of(old.address):
                whole = Change(address=address, actions=(), before=old.before, after=new.after, unknown=new.unknown)
                pairs |= set() if _unexplained(whole, findings) else {old.address, address}
    return pairs


def _unexplained(change: Change, stale: Sequence[Finding]) -> list[str]:
    """The attributes that are known to change, other than by losing an old value."""
    before, after = (_known(side, change.unknown) or {} for side in (change.before, change.after))
    held, coming = values_held(before), values_held(after)
    explanation = KnownChanges()
    for old, new in (pair for finding in stale for pair in finding.old_to_new):
        explanation.learn_address(old, sorted({"", new or "", *(coming - held)}))
    # The state may hold only a hash of what the code builds from the value.
    hidden = {finding.attribute for finding in stale if held.isdisjoint(old for old, _ in finding.old_to_new)}
    names = sorted({*before, *after} - hidden)
    return [name for name in names if not explanation.explains(before.get(name), after.get(name))]


def _known(value: Any, marks: Any) -> Any:
    """Less what the plan does not know yet. False and 0 become null, as a provider stores either for "not set"."""
    if marks is True or (isinstance(marks, list) and True in marks):
        return None
    if isinstance(value, dict):
        return {key: _known(item, marks.get(key) if isinstance(marks, dict) else None) for key, item in value.items()}
    if isinstance(value, list):
        # The members of a set keep no place, so what is unknown in one is left out of all.
        inner = (mark for mark in (marks if isinstance(marks, list) else ()) if isinstance(mark, dict))
        shared = {key: item for mark in inner for key, item in mark.items() if item}
        return [_known(item, shared) for item in value]
    return value or None
