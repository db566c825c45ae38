"""A copy that no other rule speaks of: right if an owner has its value, and otherwise unknown."""

from reconciler.checks.rule import ReviewRule, no_copy
from reconciler.model.judgements import RIGHT, Judgement
from reconciler.state.copies import Copy
from reconciler.values.facts import Facts


def _review(copy: Copy, so_far: Judgement | None, facts: Facts) -> Judgement | None:
    if so_far:
        return None
    value = copy.value
    owned = facts.index.owners_of(value) or value in facts.data.blocks or facts.comparison.is_in_use(value)
    return RIGHT if owned else Judgement("unknown")


def _summary(copy: Copy, judgement: Judgement, _: Facts) -> str:
    unowned = "every plan reads again" if copy.dependent.is_data else "nothing shows to be old, and no known owner has"
    known = "its owner still has" if judgement.verdict == "right" else unowned
    return f"{copy.dependent.address} holds {copy.token.text or 'no address'}, which {known}."


RULE = ReviewRule("current-value", _review, _summary, no_copy)
