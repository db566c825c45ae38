"""An owner that has gone, while the code or a plan still wants it. What held its values waits for a person."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from reconciler.advice import actions
from reconciler.checks.rule import FindingRule
from reconciler.model.findings import UNFINISHED_APPLY, Finding
from reconciler.model.values import Ownership
from reconciler.resources import HOSTS
from reconciler.values.facts import Facts
from reconciler.values.unfinished import departed, is_declared, plan_question


def wanted(facts: Facts) -> dict[str, list[Ownership]]:
    return {owner: olds for owner, olds in departed(facts.comparison).items() if _is_wanted(owner, facts)}


def _is_wanted(owner: str, facts: Facts) -> bool:
    verdict = facts.verdicts.get(plan_question(owner))
    if (declared := is_declared(facts.graph, owner)) is not None:
        return declared
    if verdict and verdict.successor == facts.summary.lineage_serial:
        return bool(verdict.stale)
    return any(f.rule == RULE.name and (f.source_target, f.owner) == (None, owner) for f in facts.earlier)


def _find(facts: Facts, found: Sequence[Finding]) -> Iterator[Finding]:
    waiting = [f for f in found if f.cause == "removed" and f.action.verb != "none" and _waits(f, facts)]
    yield from (unfinished(each, each.source_target, each.owner, facts) for each in waiting)
    named = {each.owner for each in waiting if not each.source_target}
    for owner, olds in facts.once(wanted).items():
        held = any(set(facts.index.targets_holding(old.value)) - {facts.target} for old in olds)
        if owner not in named and (held or olds[0].owned.type in HOSTS):
            yield _of_owner(olds[0], facts, held=held)


def _waits(found: Finding, facts: Facts) -> bool:
    if not found.source_target:
        # With no past, only the code names the owner.
        unknown = found.from_code and found.owner not in facts.resources
        return found.owner in facts.once(wanted) or bool(unknown and is_declared(facts.graph, found.owner))
    summary = facts.index.summaries.get(found.source_target)
    return summary is not None and found.owner in summary.unfinished


def unfinished(found: Finding, target: str | None, owner: str, facts: Facts) -> Finding:
    """`target` is the owner's, if that is another."""
    workdir = facts.index.summaries[target].workdir if target else facts.options.workdir
    blocker = _sentence(owner)
    summary = found.summary if found.rule == RULE.name else found.summary.adding(f"{blocker}.")
    advice = actions.finish_apply(workdir, owner).fields()
    return replace(found, rule=RULE.name, summary=summary, refresh_blocker=blocker, apply_after=(), **advice)


def _of_owner(old: Ownership, facts: Facts, *, held: bool) -> Finding:
    owner, said = old.owner, _sentence(old.owner)
    fields: dict[str, Any] = {"kind": "missing_resource", "source": owner, "cause": "removed", "refresh_blocker": said}
    fields |= {"resource_id": old.owned.resource_id, "harm": "limited" if held else "none"}
    advice = actions.finish_apply(facts.options.workdir, owner)
    return RULE.finding(owner, None, f"{said}.", advice, facts.options, **fields)


def _sentence(owner: str) -> str:
    """A deletion in the console leaves the same state, once a refresh has recorded it."""
    return f"{owner} has gone, and the configuration still declares it; perhaps an apply did not finish"


RULE = FindingRule(UNFINISHED_APPLY, _find)
