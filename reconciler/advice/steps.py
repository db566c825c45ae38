"""The advice of one owner's findings as steps to take in order, each with at most one command."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from reconciler.advice.wording import command_of, edit_of, proof_of, step_of, upstream_step
from reconciler.model.actions import Action, Upstream
from reconciler.model.addresses import Address
from reconciler.model.findings import Finding, Remedy
from reconciler.model.workdir import Workdir, target_option
from reconciler.util.units import natural

LONGEST_COMMAND = 1400  # every sink has room for this
# A review can change what the others should do, and an apply builds on the refreshed state.
_ORDER = {"review": 0, "refresh": 1, "apply": 2}
_Key = tuple[Action, str | None, str | None]
_Alike = dict[_Key, list[Finding]]  # those that share a step


class Step(NamedTuple):
    text: str
    command: str | None
    findings: tuple[Finding, ...] = ()  # those that it repairs; none for what comes first in another state
    remedy: Remedy = "review"
    targets: tuple[str, ...] = ()  # what the command names with -target
    upstream: Upstream | None = None


def steps_of(findings: Iterable[Finding]) -> list[Step]:
    findings = _without_futile_starts(list(findings))
    acting = [finding for finding in findings if finding.action.verb != "none" or finding.severity != "info"]
    alike: _Alike = {}
    for finding in sorted(acting or findings, key=_position):
        action, text = replace(finding.action, address=None, also=(), after=(), ready=""), step_of(finding)
        # One refresh does for all, however each is worded.
        wording = None if finding.remedy == action.verb == "refresh" else text
        where = finding.dependent_target if action.verb == "apply" else None
        alike.setdefault((action, wording, where), []).append(finding)
    planned_in = dict.fromkeys(finding.planned_in for finding in acting if finding.planned_in)
    steps = [Step(f"Apply this plan in {target}", None) for target in planned_in]
    return [*steps, *_InOrder(alike).steps()]


class _InOrder:
    """Each state that still publishes the old value comes before those that read it, and only once."""

    def __init__(self, alike: _Alike) -> None:
        self._waiting = dict(alike)
        self._done: set[tuple[Workdir, str]] = set()  # the address that was applied, or "" for a refresh
        self._edits: set[str | None] = set()

    def steps(self) -> Iterator[Step]:
        for key in list(self._waiting):
            yield from self._of(key)

    def _of(self, key: _Key) -> Iterator[Step]:
        if not (found := self._waiting.pop(key, None)):
            return
        action = key[0]
        self._done.update((action.workdir, finding.address) for finding in found)
        for upstream in dict.fromkeys(each for finding in found for each in finding.action.after):
            yield from self._of_upstream(upstream)
        yield from _steps(action, step_of(found[0], with_edit=edit_of(found[0]) not in self._edits), found)
        self._done.update([(action.workdir, "")] * (action.verb == "refresh"))
        self._edits.add(edit_of(found[0]))

    def _of_upstream(self, upstream: Upstream) -> Iterator[Step]:
        """A parameter's own finding has the better step, as it knows whether the apply is safe."""
        for key, found in list(self._waiting.items()) if upstream.addresses else ():
            if key[0].workdir == upstream.workdir and any(each.address in upstream.addresses for each in found):
                yield from self._of(key)
        if wanted := {(upstream.workdir, address) for address in upstream.addresses or ("",)} - self._done:
            self._done |= wanted
            yield Step(
                *upstream_step(upstream), remedy="review" if upstream.addresses else "refresh", upstream=upstream
            )


def _without_futile_starts(findings: list[Finding]) -> list[Finding]:
    """One state may still show the stop of an instance that another has since seen destroyed."""
    gone = {finding.resource_id for finding in findings if finding.cause == "removed"} - {None}
    return [finding for finding in findings if finding.cause != "stopped" or finding.resource_id not in gone]


def _position(finding: Finding) -> tuple[int | bool, ...]:
    # Within a state, an output may read a resource that the apply repairs.
    across = bool(finding.dependent_target), len(finding.apply_after)
    return _ORDER[finding.remedy], *across, not finding.changes_resources


def _steps(action: Action, text: str, findings: list[Finding]) -> Iterator[Step]:
    remedy = findings[0].remedy
    if action.verb != "apply":
        yield Step(text, command_of(action), tuple(findings), remedy)
        return
    by_target: dict[str, list[Finding]] = {}
    whole = {finding.action.address for finding in findings if finding.action.address}
    for finding in findings:
        around = (target for target in whole if Address.parse(target).contains(Address.parse(finding.address)))
        by_target.setdefault(min(around, default=finding.action.address or finding.address), []).append(finding)
    # What must follow a resource stays in the same command.
    together = {
        target: [target, *(address for finding in by_target[target] for address in finding.action.also)]
        for target in sorted(by_target, key=natural)
    }
    parts = _split(together.values(), LONGEST_COMMAND - len(command_of(action) or ""))
    for number, targets in enumerate(parts, 1):
        words = text if number == 1 else f"Go on with part {number} of {len(parts)}"
        repaired = tuple(finding for target in targets for finding in by_target.pop(target, ()))
        yield Step(words + proof_of(repaired), command_of(action, targets), repaired, remedy, tuple(targets))


def _split(groups: Iterable[list[str]], room: int) -> list[list[str]]:
    """A block or a module would be shorter, but takes in instances that need no repair."""
    parts: list[list[str]] = []
    left = 0
    for targets in groups:
        size = sum(len(target_option(target)) + 1 for target in set(targets))
        if size > left:
            parts.append([])
            left = room
        parts[-1] = list(dict.fromkeys((*parts[-1], *targets)))
        left -= size
    return parts
