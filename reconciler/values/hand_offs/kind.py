"""What the file of a kind of hand-off fills in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from reconciler.code.configuration import Configuration
from reconciler.model.summaries import Leaves, Version, name_of_object
from reconciler.state.model import Dependent, Resource, State
from reconciler.util.multimap import grouped


class Unit(NamedTuple):
    """A target that is a Terragrunt unit."""

    folder: str
    configuration: Configuration
    published: Callable[[str], Leaves | None]  # what the state of an identity has now, if it has been read
    earlier: Mapping[str, Leaves]  # what the unit was last seen to have copied, by identity


@dataclass(frozen=True)
class TargetState:
    """What a kind is shown of a target."""

    state: State
    identity: str
    remote_states: Mapping[Resource, str]  # by `terraform_remote_state`: the identity of the state that it reads
    unit: Unit | None = None

    def data(self, type_: str) -> Sequence[Resource]:
        return self._by_type.get((type_, False), ())

    def managed(self, type_: str) -> Sequence[Resource]:
        return self._by_type.get((type_, True), ())

    @cached_property
    def _by_type(self) -> dict[tuple[str, bool], list[Resource]]:
        return grouped(((each.type, each.managed), each) for each in self.state.resources if not each.deposed)


@dataclass(frozen=True, eq=False)
class Read:
    """What one reader copied from one publisher."""

    reader: Resource
    attribute: str  # where the reader has it
    identity: str  # the publisher's
    values: Mapping[str, Any]  # by output. An object has one, under its `name_of_object`
    version: Version = field(default_factory=Version)
    # These three are for a reader that is only in the code, so that what it copied is worked out from its dependents.
    fed: frozenset[Dependent] = frozenset()
    leaves: Leaves | None = None
    partial: frozenset[str] = frozenset()  # the outputs of which `values` only lists what is in `leaves`

    @classmethod
    def of_object(cls, reader: Resource, attribute: str, identity: str, value: Any, version: Version) -> "Read":
        return cls(reader, attribute, identity, {name_of_object(identity): value}, version)

    def feeds(self, dependent: Dependent) -> bool:
        """An output records no dependencies, so only its value or the code can show that."""
        return dependent in self.fed or dependent is self.reader or self.reader.block in dependent.dependencies


@dataclass(frozen=True)
class Publication:
    """An object that a state manages, and that others can read."""

    resource: Resource
    attribute: str
    identity: str  # made by `object_identity`
    value: Any  # None if the state does not have it
    version: Version = field(default_factory=Version)


def _nothing(_: TargetState) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class HandOffKind:
    reads: Callable[[TargetState], Iterable[Read]]
    publications: Callable[[TargetState], Iterable[Publication]] = _nothing
    other_identities: Callable[[TargetState], Iterable[str]] = _nothing  # by which its readers name a state's outputs
    # By type: what the provider marks as sensitive. Older releases of Terraform do not record that in the state.
    sensitive: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
