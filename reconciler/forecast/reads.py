"""What a forecast asks of the reference graph."""

from typing import Any

from reconciler.code import syntax
from reconciler.code.graph import Graph
from reconciler.code.sources import Source
from reconciler.code.syntax import Expression, Literal
from reconciler.forecast.indexed_plan import PlanEntry
from reconciler.model.addresses import Address
from reconciler.resources import WATCHED

UNTRACED = object()


def reads_at(graph: Graph, address: Address, expression: Expression | None) -> tuple[Source, ...]:
    """The watched resources that an expression reads, and the locals that may hide one."""
    if expression is None or isinstance(expression, Literal):
        return ()
    return tuple(source for source in graph.trace(address, expression) if _matters(graph, source))


def _matters(graph: Graph, source: Source) -> bool:
    if source.kind != "resource":
        return source.hidden and graph.block(source.address) is None
    # `length(aws_instance.web)` takes no attribute.
    return source.address.type in WATCHED and not (source.form == "derived" and source.attribute is None)


def values_read(graph: Graph, entry: PlanEntry, argument: str) -> tuple[Source, ...]:
    """Without those that only a condition tests. Nor does it say by which references, so that equal ones compare so."""
    reads = reads_at(graph, entry.addr, entry.block.arguments.get(argument))
    return tuple(read._replace(via=(), within=()) for read in reads if read.form != "derived")


def constant(graph: Graph, address: Address, expression: Expression) -> Any:
    """The value of what is written out, or of a variable that is handed that; else UNTRACED."""
    if not any(syntax.references(expression)):
        return syntax.constant(expression)
    match graph.trace(address, expression):
        case []:
            return None
        case [Source(literal=Literal(value=value), form="whole", sure=True)]:
            return value
    return UNTRACED
