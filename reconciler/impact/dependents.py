"""Everything that holds one value, and from what each has it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from reconciler.advice.locations import CodeLocations, Query, locate
from reconciler.checks.rules.mirror import mirrors
from reconciler.checks.severity import at_most, severity_of
from reconciler.code.sources import Source
from reconciler.impact.model import Affected
from reconciler.impact.owners import Owners
from reconciler.impact.state import CopiedOutput, SearchedState, is_of
from reconciler.model.findings import Certainty
from reconciler.model.judgements import stale
from reconciler.model.values import Ownership, guess
from reconciler.resources.allow_lists import is_allow_listed
from reconciler.resources.traffic import LABELS
from reconciler.state.copies import Copy
from reconciler.state.model import Dependent, Output, Resource, may_read
from reconciler.util.units import natural


@dataclass(eq=False)
class Node:
    """A dependent, with its place in the graph. A reader has one for each output or object that holds the value."""

    state: SearchedState
    copies: list[Copy]  # the first is the one to show
    old: Ownership  # the value, as the checks would see it once it had gone
    copied: CopiedOutput | None = None
    perhaps_mirror: bool = False
    owners: list[Ownership] = field(default_factory=list)  # those that it may read itself
    parents: list["Node"] = field(default_factory=list)  # the others that it may have the value from
    children: list["Node"] = field(default_factory=list)

    @property
    def item(self) -> Dependent:
        return self.copies[0].dependent

    @property
    def publisher(self) -> tuple[str, str] | None:
        return self.state.publisher_of(self.copied) if self.copied else None

    @cached_property
    def code(self) -> CodeLocations:
        item, attribute, token = self.copies[0]
        across = any(parent.state is not self.state or parent.publisher for parent in self.parents)
        query = Query(item.address, attribute, self.old.owner, [token.value], across)
        return locate(query, self.state.graph, item)

    @cached_property
    def sources(self) -> list[Source]:
        read = self.state.sources(self.item, dict.fromkeys(copy.attribute for copy in self.copies))
        return [source for source in read if source.form != "derived"]


class ValueDependents:
    def __init__(self, states: Mapping[str, SearchedState], value: str, known: Owners) -> None:
        owners = known.of_value(value)
        self._known, self._owners, self._meant_by = known, owners, cache(self._hosts_meant)
        self._in = {name: list(_nodes_in(state, value, owners)) for name, state in states.items()}
        self.all = [node for nodes in self._in.values() for node in nodes]
        for nodes in self._in.values():
            data = [node for node in nodes if node.item.is_data]
            for node in nodes:
                self._link(node, data)

    def roots(self, owner: Ownership | None) -> dict[Node, Certainty]:
        """Those that mean the owner's value, and do not have it from another dependent."""
        if owner is None:
            return dict.fromkeys(self._roots, "confirmed")
        if owner.is_old and any(other.network == owner.network and not other.is_old for other in self._owners):
            # It has passed to another owner, so it is stale only where it was read from this one.
            reading = (node for node in self._roots if owner in node.owners)
            return {node: "confirmed" if len(node.owners) == 1 else "suspected" for node in reading}
        host = self._known.host(owner)
        return {node: certainty for node in self._roots if (certainty := self._means(node, owner, host))}

    @cached_property
    def _roots(self) -> list[Node]:
        found = [node for node in self.all if node.owners or not node.parents]
        # States can copy each other's outputs in a circle, long after the value came into it.
        reached = set(reached_from(found))
        for node in self.all:
            if node not in reached:
                found.append(node)
                reached.update(reached_from([node]))
        return found

    def tree(self, roots: Mapping[Node, Certainty]) -> list[Affected]:
        """Each dependent stands once, at the end of its shortest way."""
        reached = reached_from(roots)
        # What can also have the value from something that is not in this tree may not be affected.
        further = reached.keys() - roots.keys()
        doubtful = {node for node in further if node.owners or any(parent not in reached for parent in node.parents)}

        def branch(node: Node, certainty: Certainty) -> Affected:
            certainty = "suspected" if node in doubtful or node.perhaps_mirror else certainty
            children = [branch(child, certainty) for child in node.children if reached[child] is node]
            return _dependent(node, certainty, children)

        return [branch(*root) for root in roots.items()]

    def _link(self, node: Node, data: list[Node]) -> None:
        item, state = node.item, node.state
        if node.publisher:
            node.parents = self._at([node.publisher])
        else:
            here = [owner for owner in self._owners if owner.target == state.name]
            others = [other for other in data if other.item is not item]
            owners = [o for o in here if (its := self._known.resource(o)) and any(is_of(s, its) for s in node.sources)]
            parents = [p for p in others if any(is_of(s, p.item, p.copied and p.copied.output) for s in node.sources)]
            if not (owners or parents):
                owners = [owner for owner in here if may_read(item, owner.owner)]
                parents = [parent for parent in others if may_read(item, parent.item.address)]
                parents += self._at(map(state.publisher_of, state.given_to(item, node.old.value)))
            node.owners, node.parents = owners, parents
        if node.code.literals:
            node.owners, node.parents = [], []
        for parent in node.parents:
            parent.children.append(node)

    def _at(self, places: Iterable[tuple[str, str] | None]) -> list[Node]:
        """Each place is a target and an address."""
        found = dict.fromkeys(filter(None, places))
        return [node for target, address in found for node in self._in.get(target, ()) if node.item.address == address]

    def _hosts_meant(self, node: Node) -> tuple[set[str], bool, bool]:
        """The hosts that it may mean, whether a reference or a shared VPC says so, and whether its VPC is known."""
        linked = node.owners or [each for each in self._owners if _leads_to(node, each, self._known.resource(each))]
        around = node.state.facts.networks.around(node.item)
        nearby = [other for other in linked or self._owners if other.network in around]
        return set(map(self._known.host, nearby or linked or self._owners)), bool(linked or nearby), bool(around)

    def _means(self, node: Node, owner: Ownership, host: str) -> Certainty | None:
        """Only a private IP can mean something else: a host in another VPC, watched or not."""
        if owner.network is None:
            return "confirmed"
        hosts, evident, placed = self._meant_by(node)
        if host not in hosts:
            return None
        # It may be in a peered VPC, so another VPC does not rule it out.
        evident = evident or (node.state.name == owner.target and not (placed and owner.network))
        return "confirmed" if len(hosts) == 1 and evident else "suspected"


def _nodes_in(state: SearchedState, value: str, owners: Sequence[Ownership]) -> Iterator[Node]:
    if not (copies := state.copies(value)):
        return
    here, by_item = [owner for owner in owners if owner.target == state.name], dict[Dependent, dict[Copy, bool]]()

    def as_old(item: Dependent) -> Ownership:
        return guess(value, next((owner.owner for owner in here if may_read(item, owner.owner)), ""))

    own = {owner.owner for owner in here if not owner.is_old}
    for copy in copies:
        item = copy.dependent
        if item.address not in own and (mirror := mirrors(copy, as_old(item), state.comparison)) != "yes":
            by_item.setdefault(item, {})[copy] = mirror == "perhaps"
    for item in sorted(by_item, key=lambda item: (isinstance(item, Output), natural(item.address))):
        held = sorted(by_item[item], key=lambda c: (c.attribute == "id", c.attribute in LABELS, not is_allow_listed(c)))
        read: Sequence[CopiedOutput | None] = state.copied_by(item, value)
        yield from (Node(state, held, as_old(item), copied, all(by_item[item].values())) for copied in read or [None])


def _leads_to(node: Node, owner: Ownership, resource: Resource | None) -> bool:
    """Whether it is a data source that found the owner, or a reader that the owner's state has left behind."""
    item, state = node.item, node.state
    copied = [node.copied] if node.copied else state.given_to(item, owner.value)
    if publishers := set(filter(None, map(state.publisher_of, copied))):
        index = state.facts.index
        if read_itself := publishers & {(each.target, each.owner) for each in index.owners_of(owner.value)}:
            return (owner.target, owner.owner) in read_itself
        return any(index.hand_offs.route(target, owner.target) for target, _ in publishers)
    return item.is_data and resource is not None and any(each.dependent is item for each in state.copies(resource.id))


def reached_from(roots: Iterable[Node]) -> dict[Node, Node | None]:
    """Each with the one that it was first reached from."""
    reached: dict[Node, Node | None] = dict.fromkeys(roots)
    for node in (queue := list(reached)):
        for child in node.children:
            if child not in reached:
                reached[child] = node
                queue.append(child)
    return reached


def _dependent(node: Node, certainty: Certainty, children: list[Affected]) -> Affected:
    copy, options = node.copies[0], node.state.facts.options
    return Affected(
        target=node.state.name,
        address=node.item.address,
        attribute=node.copied.attribute if node.copied and node.copied.output else copy.attribute,
        severity=at_most(severity_of(copy, stale(node.old), options), options.max_severity),
        certainty=certainty,
        typed_in=bool(node.code.literals),
        locations=node.code.locations,
        dependents=children,
    )
