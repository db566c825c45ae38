"""One scanned state, with the lookups that following its dependents needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from reconciler.code.graph import Graph
from reconciler.code.sources import Source
from reconciler.model.actions import Location
from reconciler.model.addresses import AddressIndex, AddressPatterns
from reconciler.model.summaries import is_object, name_of_object
from reconciler.model.values import Token
from reconciler.resources import WATCHED
from reconciler.state.copies import Copy, values_held
from reconciler.state.model import Dependent, Resource
from reconciler.util.multimap import grouped
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.kind import Publication, Read


class CopiedOutput(NamedTuple):
    """One output, or the one object, that a read has."""

    read: Read
    name: str

    @property
    def output(self) -> str | None:
        """The name by which code picks it. An object has none."""
        return None if is_object(self.read.identity) else self.name

    @property
    def attribute(self) -> str:
        return ".".join(filter(None, (self.read.attribute, self.output)))


class SearchedState:
    def __init__(
        self, facts: Facts, is_secret: Callable[[str], bool], publications: Sequence[Publication] = ()
    ) -> None:
        self.is_secret, self.dependents_of_block = is_secret, cache(self._dependents_of_block)
        self.facts, self.name, self.comparison = facts, facts.target, facts.comparison
        self.indexed, self.resources = facts.indexed, list(facts.resources.values())
        self.graph: Graph | None = None
        self.items: dict[str, Dependent] = {
            **facts.resources,
            **{each.address: each for each in self.indexed.state.outputs},
        }
        self.lost = grouped((old.owner, old) for old in facts.summary.old_values)
        self._by_block = grouped((resource.block, resource) for resource in self.resources)
        self._passed_on = grouped((each.resource.address, each) for each in publications if each.attribute)
        self._copied = [CopiedOutput(read, name) for read in facts.reads for name in read.values]
        self.by_publisher = grouped(((facts.publishers.get(each.read), each.name), each) for each in self._copied)

    def copies(self, value: str) -> list[Copy]:
        return [*self.indexed.copies.get(value, ()), *self._attachments.get(value, ())]

    def values_of(self, resource: Resource) -> dict[str, str]:
        """What a managed resource owns, each with its attribute."""
        state_only = {owned.value: owned.attribute for owned in self.indexed.state_only.get(resource, ())}
        return self.comparison.ips_now.get(resource, {}) | state_only

    def publisher_of(self, copied: CopiedOutput) -> tuple[str, str] | None:
        """The watched target that it is from, and the address of the output or the resource there."""
        target = self.facts.publishers.get(copied.read)
        return (target, self.facts.index.summaries[target].address_of(copied.name)) if target else None

    def copied_by(self, reader: Dependent, value: str) -> list[CopiedOutput]:
        return [each for each in self._by_value.get(value, ()) if each.read.reader is reader]

    def given_to(self, item: Dependent, value: str) -> list[CopiedOutput]:
        """What it may have from a reader that is not in the state, and so is no dependent itself."""
        outside = [each for each in self._by_value.get(value, ()) if not self.has(each.read.reader)]
        behind = self.facts.reads_behind(item, value) if outside else ()
        return [each for each in outside if each.read in behind]

    def has(self, resource: Resource) -> bool:
        return self.items.get(resource.address) is resource

    def passed_on(self, item: Dependent) -> dict[str, Publication]:
        """What it publishes from an argument, by `name_of_object`. Its own values are followed from their owner."""
        return {name_of_object(each.identity): each for each in self._passed_on.get(item.address, ())}

    def fed_by(self, copied: CopiedOutput) -> Iterable[tuple[Dependent, str | None]]:
        read = copied.read
        if self.has(read.reader) or self.locations(read.reader):  # the code may have a block for it
            return self.built_from(read.reader, copied.output)
        return [(item, None) for item in self.items.values() if read.feeds(item)]

    def sources(self, item: Dependent, arguments: Iterable[str | None]) -> list[Source]:
        """The resources that the code reads there."""
        found = (s for name in arguments for s in self.graph.sources(item.addr, name or "value")) if self.graph else ()
        return [source for source in found if source.kind == "resource"]

    def built_from(self, resource: Resource, output: str | None = None) -> Iterator[tuple[Dependent, str | None]]:
        """Each with its argument if the code shows it. Of a reader, `output` is the one that is meant."""
        if not (self.graph and self.graph.block(resource.addr)):
            yield from ((dependent, None) for dependent in self._direct.get(resource.block, ()))
            return
        for pattern, argument in dict.fromkeys(each[:2] for each in self.graph.dependents(resource.addr.names)):
            for item in self._by_pattern[pattern]:
                if any(is_of(source, resource, output) for source in self.sources(item, [argument])):
                    yield item, argument

    def locations(self, item: Dependent, argument: str | None = None) -> tuple[Location, ...]:
        if not (self.graph and (block := self.graph.block(item.addr))):
            return ()
        span = (block.arguments.get(argument or "") or block).span
        return (Location(self.graph.configuration.shown(span.file), span.line),)

    def _dependents_of_block(self, block: str) -> set[Dependent]:
        """Those that hold a value of any of its instances."""
        values: set[str] = set()
        for resource in self._by_block[block]:  # a state may lag, and still record the last public IP
            values.update(self.values_of(resource))
            values |= values_held(resource.text("public_ip") if resource.managed else resource.attributes)
        return {each.dependent for value in values for each in self.copies(value)}

    @cached_property
    def _by_pattern(self) -> AddressIndex[Dependent]:
        return AddressIndex((item.addr, item) for item in self.items.values())

    @cached_property
    def _by_value(self) -> dict[str, list[CopiedOutput]]:
        return grouped((value, each) for each in self._copied for value in values_held(each.read.values[each.name]))

    @cached_property
    def _direct(self) -> dict[str, list[Resource]]:
        """A state's dependencies are transitive, so those that another of them explains are left out."""
        further = {block: resources[0].dependencies for block, resources in self._by_block.items()}
        direct = ((r, r.dependencies.difference(*(further.get(d, ()) for d in r.dependencies))) for r in self.resources)
        return grouped((block, resource) for resource, blocks in direct for block in blocks)

    @cached_property
    def _attachments(self) -> dict[str, list[Copy]]:
        """The checks compare these with EC2, so the index of copies leaves them out."""
        held = ((r, name, r.text(name)) for r in self.indexed.by_address.values() for name in self._attached_by(r))
        return grouped((value, Copy(resource, name, Token(value, value))) for resource, name, value in held if value)

    def _attached_by(self, resource: Resource) -> Iterable[str]:
        links = self.comparison.links
        if resource.type not in ("aws_eip", "aws_eip_association"):
            return WATCHED[resource.type].parents
        instance, interface, *_ = WATCHED[resource.type].attachment
        # One of the two is computed. An Elastic IP stays with an interface that outlives its instance.
        place = interface if resource.text(interface) in links.managed or not resource.text(instance) else instance
        if resource.type == "aws_eip_association":
            return place, "allocation_id"
        mirror = any(link.type != "aws_eip" for link in links.of_eip(resource.id, resource.text("public_ip")))
        return () if mirror else (place,)


def is_of(source: Source, item: Dependent, output: str | None = None) -> bool:
    """Whether the code reads that resource there or, of a reader, that output."""
    named = source.path[0] if source.path else None
    other_output = output is not None and isinstance(named, str) and named != output
    return not other_output and item.addr in AddressPatterns([source.address])
