"""A plan's resources and outputs, each with its values and its block of the configuration."""

from collections import ChainMap
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import Any

from reconciler.code.configuration import Block, Configuration
from reconciler.code.graph import Graph
from reconciler.code.order import Names, Order
from reconciler.code.plan import MODULE_SHAPE, configuration_of
from reconciler.code.sources import Source
from reconciler.code.syntax import Body, Expression, Literal, Span, constant, references
from reconciler.forecast.checkout import combined, missing_reads
from reconciler.model.addresses import Address, AddressIndex, as_in_state
from reconciler.plan.model import Change, plan_from
from reconciler.resources import WATCHED
from reconciler.state.shapes import Required, is_key
from reconciler.state.values import has_true, members
from reconciler.util.units import count

UNCONFIGURED = Block(Span(), lambda: Body({}, []))
SHAPE = {  # beyond what `plan_from` checks
    "configuration": Required({"root_module": MODULE_SHAPE}),
    "planned_values": Required({"outputs": {"*": dict}}),
    "variables": {"*": dict},
    "relevant_attributes": [{"resource": Required(str), "attribute": [is_key]}],
}


@dataclass(frozen=True, eq=False, kw_only=True)
class PlanEntry(Change):
    """One object of a resource or data source, or a root output, whose one attribute is `value`."""

    addr: Address
    actions: tuple[str, ...] = ("no-op",)
    before: dict[str, Any] = field(default_factory=dict)
    after: dict[str, Any] = field(default_factory=dict)
    unknown: dict[str, Any] = field(default_factory=dict)
    block: Block = UNCONFIGURED
    dependencies: frozenset[str] = frozenset()  # from the state, so they see through locals
    stopped_by: str | None = None  # the action that the apply invokes to stop this instance
    value_type: Any = None  # of an output that is wholly known

    @property
    def is_output(self) -> bool:
        return self.type == "output"

    @property
    def has_code(self) -> bool:
        """Its block is from a file, and so shows `dynamic` blocks and `lifecycle`."""
        return bool(self.block.span.file)

    @property
    def is_new(self) -> bool:
        """Created or replaced."""
        return "create" in self.actions

    @property
    def remains(self) -> bool:
        return self.actions not in (("delete",), ("forget",))

    def is_unknown(self, attribute: str) -> bool:
        return has_true(self.unknown.get(attribute))

    def changes(self, attribute: str) -> bool:
        return self.is_unknown(attribute) or (self.before.get(attribute) or None) != (self.after.get(attribute) or None)

    def was(self, attribute: str) -> str:
        return _text(self.before.get(attribute))

    def will_be(self, attribute: str) -> str:
        """Empty when there will be none, and when it is not known yet."""
        return _text(self.after.get(attribute))

    def members(self, attribute: str) -> list[str]:
        return members(self.after.get(attribute))


class IndexedPlan:
    def __init__(self, document: dict[str, Any], code: Configuration | None = None) -> None:
        own = configuration_of(document)
        self.code, self._document = code, document
        self.configuration, differing = combined(own, code) if code else (own, [])
        self.parsed = plan_from(document)
        self.objects = list(self._objects())
        self.entries = [*(each for each in self.objects if not each.deposed), *self._outputs()]
        self.at = AddressIndex((entry.addr, entry) for entry in self.entries if entry.remains)
        self.graph = Graph(self.configuration, (each.addr for each in self.entries if each.remains), self._attributes)
        self.order = Order(self.configuration)
        # What the changes are computed from. Terraform follows locals to find these, but does not say for whom.
        self.relevant = {
            (as_in_state(entry["resource"]), entry["attribute"][0])
            for entry in document.get("relevant_attributes") or []
            if entry.get("attribute")
        }
        self.notes = self._notes(code, differing) if code else []  # why the code does not have the last word

    def without_code(self) -> "IndexedPlan":
        return IndexedPlan(self._document)

    def _notes(self, code: Configuration, differing: list[Names]) -> list[str]:
        read = ((Address.parse(address), str(attribute)) for address, attribute in self.relevant)
        watched = ((addr, attribute) for addr, attribute in read if addr.names and addr.type in WATCHED)
        # What a file that was not read holds is missing, and its error says so.
        names = [] if code.errors else list(dict.fromkeys([*differing, *missing_reads(code, watched)]))
        more = f" and {count(len(names) - 3, 'other block')}" if names[3:] else ""
        listed = ", ".join(map(block_address, names[:3])) + more
        return [f"it is not what was planned, at {listed}"] if names else list(map(str, code.errors))

    def of_type(self, *types: str) -> list[PlanEntry]:
        return [entry for entry in self.entries if entry.type in types]

    def reads_at(self, address: Address, expression: Expression | None) -> tuple[Source, ...]:
        """The watched resources that an expression reads, and the locals that may hide one."""
        sources = () if isinstance(expression, Literal) else self.graph.trace(address, expression)
        return tuple(filter(self._matters, sources))

    def values_read(self, entry: PlanEntry, argument: str) -> tuple[Source, ...]:
        """What the argument takes its value from. The references on the way are cleared, so equal reads match."""
        reads = self.reads_at(entry.addr, entry.block.arguments.get(argument))
        return tuple(read._replace(via=(), within=()) for read in reads if read.form != "derived")

    def constant(self, address: Address, expression: Expression) -> Any:
        """The value of what is written out, or of a variable that is handed that; else an object that equals none."""
        if not any(references(expression)):
            return constant(expression)
        match self.graph.trace(address, expression):
            case []:
                return None
            case [Source(literal=Literal(value=value), form="whole", sure=True)]:
                return value
        return object()

    def _matters(self, source: Source) -> bool:
        if source.kind != "resource":
            return source.hidden and self.graph.block(source.address) is None
        # `length(aws_instance.web)` takes no attribute.
        return source.address.type in WATCHED and not (source.form == "derived" and source.attribute is None)

    def _attributes(self, address: Address) -> Container[Any] | None:
        found = self.at[address]
        return ChainMap(found[0].after, found[0].unknown) if found else None

    def _objects(self) -> Iterator[PlanEntry]:
        """What the plan leaves out, as `-target` does, stays as the state has it."""
        plan = self.parsed
        state = {resource.address: resource for resource in plan.refreshed.resources if not resource.deposed}
        planned = {change.address for change in plan.changes if not change.deposed}
        stops = {invocation.stops: invocation.address for invocation in plan.invocations if invocation.stops}
        left_out = (_unchanged(address, each.attributes) for address, each in state.items() if address not in planned)
        for change in (*plan.changes, *left_out):
            more: dict[str, Any] = {name: getattr(change, name) or {} for name in ("before", "after", "unknown")}
            if known := state.get(change.address):
                more |= {"type": known.type, "managed": known.managed, "dependencies": known.dependencies}
            more["stopped_by"] = stops.get(_text(more["after"].get("id")))
            yield self._entry(change, Address.parse(change.address), **more)

    def _outputs(self) -> Iterator[PlanEntry]:
        types = self._document["planned_values"].get("outputs") or {}
        kept = {output.name: _unchanged(output.name, output.value) for output in self.parsed.refreshed.outputs}
        for name, change in (kept | self.parsed.outputs).items():
            more: dict[str, Any] = {side: {"value": getattr(change, side)} for side in ("before", "after", "unknown")}
            more |= {"address": f"output.{name}", "type": "output", "value_type": types.get(name, {}).get("type")}
            yield self._entry(change, Address().child(f"output.{name}"), managed=False, **more)

    def _entry(self, change: Change, addr: Address, **more: Any) -> PlanEntry:
        return PlanEntry(**vars(change) | more, addr=addr, block=self.configuration.block(addr.names) or UNCONFIGURED)


def block_address(names: Names) -> str:
    return str(Address(names, (None,) * len(names)))


def _unchanged(address: str, value: Any) -> Change:
    return Change(address=address, actions=("no-op",), before=value, after=value)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else ""
