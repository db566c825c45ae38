"""From a question to the resources that it means, their values, and the dependents of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from reconciler.impact.dependents import Node, ValueDependents, reached_from
from reconciler.impact.model import Affected, LostOn, Subject, ValueImpact, flattened
from reconciler.impact.owners import Owners, named
from reconciler.impact.question import Question
from reconciler.impact.state import CopiedOutput, SearchedState
from reconciler.model.values import Ownership
from reconciler.resources import HOSTS
from reconciler.state.copies import values_in
from reconciler.state.model import Dependent, Output, Resource, may_read
from reconciler.util.globs import matches_any
from reconciler.util.units import natural
from reconciler.values.hand_offs.kind import Publication
from reconciler.values.index import Index

_NAMES_ITS_OWNER = ("id", "arn", "spot_instance_id")
_ORDER: tuple[LostOn, ...] = ("restart", "replacement", "rename", "unknown", "never", "already")
_READ_TOO_EARLY = "these read the instance, and a new one has another IP until the Elastic IP is attached"


class Search:
    def __init__(self, states: Mapping[str, SearchedState], index: Index) -> None:
        self._states, self._owners = states, Owners(states, index)
        self._dependents_of = cache(lambda value: ValueDependents(states, value, self._owners))

    def matches(self, question: Question, targets: str = "*") -> list[Subject]:
        """`targets` is a glob on where the address or the owner is. Dependents are looked for everywhere."""
        states = [state for name, state in self._states.items() if matches_any(name, (targets,))]
        if question.values:
            return [match for value in question.values for match in self._of_value(value, states)]
        meant = ((state, at) for state in states for at in sorted(filter(question.covers, state.items), key=natural))
        return [self._of_item(state, state.items[address]) for state, address in meant]

    def _of_value(self, value: str, states: list[SearchedState]) -> Iterator[Subject]:
        owners = self._owners.of_value(value)
        if not owners and (nodes := self._dependents_of(value)).all:
            yield Subject(values=[ValueImpact(value=value, dependents=nodes.tree(nodes.roots(None)))])
        for owner in owners:
            state, resource = self._states[owner.target], self._owners.resource(owner)
            real_owner = None if owner.is_old else self._owners.real_owner(owner)
            if state not in states or (real_owner and self._states[real_owner.target] in states):
                continue
            if resource and not owner.is_old and owner.owned.attribute in _NAMES_ITS_OWNER:
                yield self._of_item(state, resource)  # as in "what if I restart i-0abc?"
            else:
                locations = state.locations(resource) if resource else ()
                yield Subject(target=state.name, address=owner.owner, locations=locations, values=self._owned(owner))

    def _of_item(self, state: SearchedState, item: Dependent) -> Subject:
        values, others, published = list[ValueImpact](), list[Affected](), state.passed_on(item)
        held: Any = [each.value for each in published.values()]
        if isinstance(item, Output):
            held = item.value
        else:
            others = list(self._built_from(state, item, set(state.dependents_of_block(item.block))))
            if item.managed:
                values = [
                    replace(impact, value=None) if state.is_secret(owner.value) else impact
                    for owner in self._owners.at(state, item)
                    for impact in self._owned(owner)
                    if impact.dependents or not owner.is_old
                ]
            else:
                held = item.attributes
        passed, readers = list(self._passed_on(state, item, held)), self._readers(state, item, None, set())
        values += passed
        others += _reading_the_rest(readers, passed) if passed else readers
        values.sort(key=lambda impact: _ORDER.index(impact.lost_on))
        subject = Subject(target=state.name, address=item.address, locations=state.locations(item))
        return replace(subject, values=values, others=others, publishes=bool(published))

    def _owned(self, owner: Ownership) -> list[ValueImpact]:
        nodes = self._dependents_of(owner.value)
        roots, (lost_on, reason) = nodes.roots(owner), self._owners.lost_on(owner)
        impact = ValueImpact(value=owner.value, attribute=owner.owned.attribute, lost_on=lost_on, reason=reason)
        is_elastic = lost_on == "never" and owner.owned.type in HOSTS and owner.owned.attribute == "public_ip"
        early = {root: sure for root, sure in roots.items() if is_elastic and _reads_only(root, owner)}
        rest = replace(impact, dependents=nodes.tree({root: roots[root] for root in roots if root not in early}))
        if lost_on == "never":
            rest = replace(rest, dependents=_without_severity(rest.dependents))
        if not early:
            return [rest]
        return [replace(impact, lost_on="replacement", reason=_READ_TOO_EARLY, dependents=nodes.tree(early)), rest]

    def _passed_on(self, state: SearchedState, item: Dependent, held: Any) -> Iterator[ValueImpact]:
        """Of values that it holds and does not own. What has one from it is what depends on it."""
        for value in dict.fromkeys(token.value for token in values_in(held)):
            owners = self._owners.of_value(value)
            meant = [owner for owner in owners if not self._owners.real_owner(owner) and self._reaches(owner, item)]
            owner = meant[0] if len(meant) == 1 else None
            nodes = self._dependents_of(value)
            own = [node for node in nodes.all if node.item is item]
            tree = nodes.tree(dict.fromkeys(own, "confirmed"))
            dependents = [dependent for root in tree for dependent in root.dependents]
            if not (dependents or (own and isinstance(item, Output))):
                continue
            lost_on, _ = self._owners.lost_on(owner) if owner else ("unknown", "")
            yield ValueImpact(
                # Nothing shows where an ARN that nobody owns ends, so a secret may run on from it.
                value=None if state.is_secret(value) or (value.startswith("arn:") and not owners) else value,
                attribute=tree[0].attribute,
                lost_on=lost_on,
                reason=f"it {'belonged' if owner.is_old else 'belongs'} to {named(owner)}" if owner else "",
                dependents=dependents,
            )

    def _reaches(self, owner: Ownership, item: Dependent) -> bool:
        nodes = self._dependents_of(owner.value)
        return any(node.item is item for node in reached_from(nodes.roots(owner)))

    def _readers(
        self, state: SearchedState, item: Dependent, argument: str | None, seen: set[Dependent]
    ) -> list[Affected]:
        """Those of an output, or of what a resource publishes. `argument` is the one that is meant, if known."""
        objects = (name for name, each in state.passed_on(item).items() if not argument or _sets(argument, each))
        names = [item.name] if isinstance(item, Output) else list(objects)
        readers = ((other, (state.name, name)) for name in names for other in self._states.values())
        return [self._reader(other, each, seen) for other, key in readers for each in other.by_publisher.get(key, ())]

    def _reader(self, state: SearchedState, copied: CopiedOutput, seen: set[Dependent]) -> Affected:
        reader = copied.read.reader
        return Affected(
            target=state.name,
            address=reader.address,
            attribute=copied.attribute,
            severity=None if state.has(reader) else "info",  # so that it is not counted as a resource
            locations=state.locations(reader),
            dependents=list(self._built_from(state, reader, seen, copied)),
        )

    def _built_from(
        self, state: SearchedState, item: Resource, seen: set[Dependent], copied: CopiedOutput | None = None
    ) -> Iterator[Affected]:
        """By the code or the state's `dependencies`, for what is no value: a name, a password, a port."""
        # `dependencies` name neither an instance nor an output.
        has_more = copied and (copied.output or sum(read.reader is item for read in state.facts.reads) > 1)
        for dependent, argument in state.fed_by(copied) if copied else state.built_from(item):
            if dependent is not item and dependent not in seen:
                seen.add(dependent)
                yield Affected(
                    target=state.name,
                    address=dependent.address,
                    attribute=None if isinstance(dependent, Output) else argument,
                    certainty="suspected" if not argument and (has_more or item.block != item.address) else "confirmed",
                    locations=state.locations(dependent, argument),
                    dependents=self._readers(state, dependent, argument, seen),
                )


def _sets(argument: str, published: Publication) -> bool:
    """A provider may record one value in two attributes, of which the code sets either."""
    attributes = published.resource.attributes
    return argument == published.attribute or attributes.get(argument) == attributes.get(published.attribute)


def _without_severity(dependents: Sequence[Affected]) -> list[Affected]:
    return [replace(each, severity=None, dependents=_without_severity(each.dependents)) for each in dependents]


def _reading_the_rest(readers: list[Affected], values: list[ValueImpact]) -> list[Affected]:
    """Those that the code shows to read another part of an output, such as the zone beside a host name."""
    listed = {(each.target, each.address) for value in values for each in flattened(value.dependents)}
    rest = (
        (reader, [d for d in reader.dependents if d.certainty == "confirmed" and (d.target, d.address) not in listed])
        for reader in readers
    )
    return [replace(reader, dependents=readers) for reader, readers in rest if readers]


def _reads_only(node: Node, instance: Ownership) -> bool:
    """Whether it reads the instance's IP, where it should read the Elastic IP's."""
    if node.owners != [instance] or node.parents:
        return False
    links = node.state.comparison.links.of_eip("", instance.value)
    if node.sources:
        return all(source.address.type not in ("aws_eip", "aws_eip_association") for source in node.sources)
    return not any(may_read(node.item, link.resource) for link in links)
