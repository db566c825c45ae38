"""A copy that was built from a data source whose object has since changed or gone."""

from collections.abc import Iterator

from reconciler.advice.wording import cause_of, holds, now
from reconciler.checks.rule import CopyRule
from reconciler.model.findings import Summary
from reconciler.model.judgements import Judgement, stale
from reconciler.model.values import Ownership
from reconciler.resources import WATCHED
from reconciler.state.copies import Copy
from reconciler.state.model import Output, may_read
from reconciler.values.facts import Facts


def _judge(copy: Copy, facts: Facts) -> Judgement | None:
    dependent, value, data = copy.dependent, copy.value, facts.data
    for old in (old for old in data.by_value.get(value, ()) if may_read(dependent, old.owner)):
        right = any(may_read(dependent, block) for block in data.rightful_blocks(value))
        right |= dependent is facts.indexed.unwatched_owners.get(value)
        # An output does not record which of two owners it reads, so it is left for a plan to settle.
        ambiguous = right and isinstance(dependent, Output) and old.status == "recorded"
        if ambiguous or not right:
            in_use = data.is_in_use(value) or facts.has_owner(value)
            # Read again, the data source may find what has the value now, as when an EIP follows a replacement.
            may_return = ambiguous or old.still_exists or (in_use and old.cause == "removed")
            return stale(old, certain=old.certain and not (may_return or in_use), harm="none" if may_return else "full")
    return None


def _summary(copy: Copy, judgement: Judgement, _: Facts) -> Summary:
    old = judgement.old
    reason = f", which {old.owner} gave it, but {_happened(old)}{now(copy, old)}."
    return holds(copy, reason, doubt=judgement.is_suspicion)


def _happened(old: Ownership) -> str:
    if old.cause == "unknown":
        return "the data source has read something else since" if old.status == "past" else "nothing it read has it"
    subject = f"the {WATCHED[old.owned.type].noun} {old.owned.resource_id}".rstrip()
    if old.cause == "removed":
        return f"{subject} is gone" if old.certain else f"{subject} is not in the account and region that were read"
    return f"{subject} has changed ({cause_of(old.cause)})"


def _copies(facts: Facts) -> Iterator[Copy]:
    return (copy for value in facts.data.by_value for copy in facts.copies(value))


RULE = CopyRule("data-source-changed", _judge, _summary, _copies)
