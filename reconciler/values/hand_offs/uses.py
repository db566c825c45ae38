"""Which arguments of managed resources the code builds from what a reader has."""

from typing import Any, NamedTuple

from reconciler.code import syntax
from reconciler.code.graph import Graph
from reconciler.code.sources import Path, Source
from reconciler.model.summaries import is_object
from reconciler.state.model import Resource
from reconciler.values.facts import Facts
from reconciler.values.hand_offs.kind import Read


class Use(NamedTuple):
    block: tuple[str, ...]  # the dependent's names
    argument: str
    source: Source


def uses_of(facts: Facts, reader: Resource, attribute: str) -> list[Use] | None:
    """None if the code cannot tell. What is under `ignore_changes` follows nothing."""
    address = reader.addr
    graph = facts.code and facts.code.graph
    if not (graph and (graph.block(address) or reader.address in graph.configuration.dependencies)):
        return None
    return [
        Use(dependent.names, argument, source)
        for dependent, argument, source in graph.dependents(address.names)
        if dependent.mode == "managed" and not source.indirect and source.address.contains(address)
        if (source.attribute or attribute).endswith(attribute)  # as do `insecure_value` and `nonsensitive_values`
        if (block := graph.block(dependent)) and not block.ignores(argument)
    ]


def uses_of_output(facts: Facts, read: Read, name: str) -> list[Use] | None:
    """Each path leads into the output, or into the object."""
    uses = facts.once(uses_of, read.reader, read.attribute)
    if uses is None:
        return None
    if is_object(read.identity):  # a path can only choose among the objects of one reader
        alone = bool(read.reader.text(read.attribute))
        return [use._replace(source=use.source._replace(path=(), sure=use.source.sure and alone)) for use in uses]
    return [
        use._replace(source=use.source._replace(path=path[1:], sure=use.source.sure and path[:1] == (name,)))
        for use in uses
        if (path := use.source.path)[:1] in ((), (...,), (name,))
    ]


def takes_a_part(source: Source, graph: Graph) -> bool:
    """By position, as `list[0]` or `element(split(",", text), 1)` does."""
    if any(isinstance(step, int) for step in source.path):
        return True
    blocks = filter(None, map(graph.block, source.within))
    waiting = [each for block in blocks for each in (*block.arguments.values(), block.for_each) if each]
    while waiting:
        if _picks(part := waiting.pop()) and any(each in source.via for each in syntax.references(part)):
            return True
        waiting += syntax.children(part)
    return False


def _picks(expression: syntax.Expression) -> bool:
    match expression:
        case syntax.Call(name="element", arguments=(_, syntax.Literal())) | syntax.Call(name="slice" | "one"):
            return True
        case syntax.Access(steps=steps) | syntax.Reference(name="local" | "var", steps=steps):
            return any(isinstance(step, int) for step in steps)
    return False


def leads_to(path: Path, keys: tuple[Any, ...]) -> bool:
    """Whether a use takes in the leaf under these map keys."""
    named = [step for step in path if isinstance(step, str)]
    return all(step in keys for step in named) if ... in path else all(map(str.__eq__, named, keys))
