"""A copy of a value that its owner in this state has lost, and that nothing here has now."""

from collections.abc import Iterable, Iterator

from reconciler.advice import actions
from reconciler.advice.changes import change_of
from reconciler.advice.wording import happened, holds, now
from reconciler.checks.rule import CopyRule
from reconciler.model.findings import Summary
from reconciler.model.judgements import Judgement, stale
from reconciler.model.values import Ownership, is_ip
from reconciler.state.copies import Copy
from reconciler.state.model import Output, may_read
from reconciler.values.facts import Facts


def likeliest(evidence: Iterable[Ownership]) -> Ownership | None:
    return min(evidence, key=lambda old: old.rank, default=None)


def evidence_for(copy: Copy, facts: Facts) -> list[Ownership]:
    """A resource's earlier identifiers are no copies in that resource itself."""
    evidence = facts.comparison.old_values.get(copy.value, [])
    if isinstance(copy.dependent, Output):
        return evidence
    return [o for o in evidence if not o.still_exists and (is_ip(o.value) or o.owner != copy.dependent.address)]


def built_from(copy: Copy, evidence: Iterable[Ownership]) -> Ownership | None:
    return likeliest(old for old in evidence if may_read(copy.dependent, old.owner))


def is_in_use(copy: Copy, facts: Facts) -> bool:
    named = isinstance(copy.dependent, Output) and copy.token.text in facts.indexed.eip_names
    return named or facts.comparison.is_in_use(copy.value)


def lost(copy: Copy, old: Ownership, facts: Facts, *, certain: bool = True) -> Judgement:
    # An identifier is never given to another, so one that is typed in most likely still names what left the state.
    likely = old.certain or is_ip(copy.value) or actions.reads_owner(copy, old, facts)
    return stale(old, certain=certain and old.certain, harm="full" if likely else "traffic")


def copies(facts: Facts) -> Iterator[Copy]:
    return (copy for value in facts.comparison.old_values for copy in facts.copies(value))


def summary(copy: Copy, judgement: Judgement, facts: Facts) -> Summary:
    old = judgement.old
    reason = f", which was {old.owner}'s until {happened(old)}{now(copy, old)}."
    return holds(copy, reason, doubt=judgement.is_suspicion, change=change_of(old, facts))


def _judge(copy: Copy, facts: Facts) -> Judgement | None:
    evidence = evidence_for(copy, facts)
    old = built_from(copy, evidence) or likeliest(evidence)
    return lost(copy, old, facts) if old and not (old.still_exists or is_in_use(copy, facts)) else None


RULE = CopyRule("old-value", _judge, summary, copies)
