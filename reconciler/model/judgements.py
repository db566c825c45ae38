"""What the judge says of one copy of a value."""

from typing import Literal, NamedTuple

from reconciler.model.findings import Certainty, Finding, Harm
from reconciler.model.values import Ownership

Verdict = Literal["stale", "right", "unknown"]


class Judgement(NamedTuple):
    verdict: Verdict
    certainty: Certainty = "confirmed"
    ownership: Ownership | None = None  # of a stale copy: whose the value was
    harm: Harm = "full"
    route: tuple[str, ...] = ()  # the targets through whose outputs it came, from the owner's on
    rule: str = ""  # the judge fills it in
    last_seen: Finding | None = None  # of an unknown copy: the finding that stands
    filed_as: Finding | None = None  # an open finding of this copy, whose owner and id it takes
    from_code: bool = False  # it rests on the code
    by_code: Ownership | None = None  # the owner that the code names, where that decides the repair
    owner_has_none: bool = False  # an apply would write a blank, or create the owner again

    @property
    def old(self) -> Ownership:
        """Of a stale copy, which the judge gives an ownership if its rule did not."""
        assert self.ownership
        return self.ownership

    @property
    def is_suspicion(self) -> bool:
        return self.verdict == "stale" and self.certainty == "suspected"


RIGHT = Judgement("right")


def stale(ownership: Ownership, *, certain: bool = True, harm: Harm = "full", route: tuple[str, ...] = ()) -> Judgement:
    """`harm` counts only for a suspicion."""
    return Judgement("stale", "confirmed" if certain else "suspected", ownership, "full" if certain else harm, route)
