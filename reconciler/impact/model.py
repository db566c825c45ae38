"""The answer to "what breaks if I restart or replace this?"."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from reconciler.model.actions import Location
from reconciler.model.findings import Certainty, Severity

# The least that takes a value from its owner. Whatever a restart takes, a replacement takes too.
LostOn = Literal["restart", "replacement", "rename", "never", "already", "unknown"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Affected:
    target: str
    address: str
    attribute: str | None = None
    severity: Severity | None = None  # of the finding if it went stale; None if it holds no value, or one that is kept
    certainty: Certainty = "confirmed"
    typed_in: bool = False
    locations: tuple[Location, ...] = ()
    dependents: Sequence["Affected"] = ()  # those that have the value from this one


@dataclass(frozen=True, slots=True, kw_only=True)
class ValueImpact:
    value: str | None  # None if it may be a secret
    attribute: str | None = None
    lost_on: LostOn = "unknown"
    reason: str = ""
    dependents: Sequence[Affected] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject:
    """What the question leads to. A value that no state owns has neither a target nor an address."""

    target: str | None = None
    address: str | None = None
    locations: tuple[Location, ...] = ()
    values: Sequence[ValueImpact] = ()
    others: Sequence[Affected] = ()  # they are built from it, and hold none of its values
    publishes: bool = False  # other states can read a value from it, as from a parameter

    @property
    def dependents(self) -> list[Affected]:
        return [*(dependent for value in self.values for dependent in value.dependents), *self.others]


@dataclass(slots=True)
class Impact:
    matches: list[Subject]
    searched: list[str]  # the targets that were read
    unread: dict[str, str] = field(default_factory=dict)  # the error of each of the others
    notes: list[str] = field(default_factory=list)  # what could not be read of the code
    not_found: str | None = None  # why nothing matches


def flattened(dependents: Iterable[Affected]) -> Iterator[Affected]:
    for dependent in dependents:
        yield dependent
        yield from flattened(dependent.dependents)
