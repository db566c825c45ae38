"""Where the code writes what a finding is about."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from reconciler.code import syntax
from reconciler.code.functions import RENDERED
from reconciler.code.graph import Graph
from reconciler.code.sources import Source
from reconciler.code.syntax import Body, Span
from reconciler.model.actions import Location
from reconciler.model.addresses import Address, steps_of
from reconciler.resources.traffic import LABELS
from reconciler.state.copies import holds_any
from reconciler.state.model import Dependent, Resource
from reconciler.values.hand_offs.kinds.terragrunt_dependency import READER_TYPE

_MOST_LOCATIONS = 10


class CodeLocations(NamedTuple):
    literals: tuple[Location, ...] = ()  # where the old value is typed in
    arguments: tuple[Location, ...] = ()  # those that hold it, or else the block
    reads: tuple[Location, ...] = ()  # where its owner's attribute is read
    ignored: tuple[Location, ...] = ()  # the entries of `ignore_changes` that cover it

    @property
    def locations(self) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(location for part in self for location in part))[:_MOST_LOCATIONS]

    @property
    def to_change(self) -> Location | None:
        """The place that a prevention can name: the argument that has a typed-in value, or else the read."""
        return next(iter(self.arguments if self.literals else self.reads), None)


class Query(NamedTuple):
    """What to look for in the code."""

    address: str
    attribute: str | None
    owner: str | None = None
    old_values: Collection[str] = ()  # of a dependent
    across_states: bool = False
    recorded: tuple[str, ...] = ()  # of an attribute that has drifted


def locate(query: Query, graph: Graph | None, dependent: Dependent | None = None) -> CodeLocations:
    """`dependent` is as the state has it."""
    address, resource = Address.parse(query.address), dependent if isinstance(dependent, Resource) else None
    if not (graph and (block := graph.block(address))):
        return CodeLocations()

    def located(spans: list[Span]) -> tuple[Location, ...]:
        return tuple(dict.fromkeys(Location(graph.configuration.shown(s.file), s.line) for s in spans if s.file))

    name = "value" if address.mode == "output" else query.attribute or ""
    argument = block.expression(name)
    names = [name]
    if resource:
        others = (each for each in block.arguments if each != name and each not in LABELS)
        # The provider may have made the attribute from others, as it does `id` and `tags_all`.
        names += [each for each in others if holds_any(resource.attributes.get(each), query.old_values)]
        names = names if any(each in block.arguments for each in names) else list(block.arguments)
    sources = [source for each in names for source in graph.trace(address, block.expression(each))]
    owner = Address.parse(query.owner or "").names
    reads = [s for s in sources if s.kind == "resource" and s.form != "derived" and _is_from(s, query, owner)]
    # Of a literal and a reference that a condition chooses between, the reference explains the value as well.
    typed = [s for s in sources if _is_typed(s, query) and ((s.sure and s.form != "derived") or not reads)]
    literals = [source.literal.span for source in typed if source.literal]
    starts = [source.via[0] if source.via else source.literal for source in (*typed, *reads)]
    holding = [span for start in starts if start for span in _arguments_around(block.body, start.span)]
    covering = [item.span for item in block.ignored if resource and _covers(item, query, resource)]
    return CodeLocations(
        located(literals),
        located(holding or [(argument or block).span]),
        located([s.via[-1].span for s in reads if s.via and s.attribute in s.via[-1].steps and not s.indirect]),
        located(covering),
    )


def _is_from(source: Source, query: Query, owner: tuple[str, ...]) -> bool:
    if query.across_states:  # the reader of any kind of hand-off
        is_data = source.address.mode == "data" and source.attribute not in RENDERED
        return is_data or source.address.type == READER_TYPE
    return source.address.names == owner


def _is_typed(source: Source, query: Query) -> bool:
    literal = source.literal
    return literal is not None and (holds_any(literal.value, query.old_values) or literal.value in query.recorded)


def _arguments_around(body: Body, inner: Span) -> Iterator[Span]:
    """In a nested block, that is the block's own argument."""
    for span in (value.span for value in body.attributes.values()):
        if span.file == inner.file and span.start <= inner.start < span.end:
            yield span
    for block in body.blocks:
        if block.span.start <= inner.start < block.span.end:
            yield from _arguments_around(block.body(), inner)


def _covers(item: syntax.Expression, query: Query, resource: Resource) -> bool:
    """An entry may name only a part of an argument, such as one tag."""
    path = (item.name, *item.steps) if isinstance(item, syntax.Reference) else steps_of(str(syntax.constant(item)))
    if not (resource.managed and path and path[0] in (query.attribute, "all", "*")):
        return False
    value: Any = resource.attributes.get(query.attribute or "")
    for step in path[1:]:
        members = dict(enumerate(value)) if isinstance(value, list) else value
        value = members.get(step) if isinstance(members, dict) else None
    return holds_any(value, query.old_values)
