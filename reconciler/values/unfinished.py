"""The owners that have left a state although its code still asks for them, as after an apply that failed halfway."""

from reconciler.code.graph import Graph
from reconciler.model.addresses import Address
from reconciler.model.values import Ownership
from reconciler.util.multimap import grouped
from reconciler.values.comparison import Comparison


def departed(comparison: Comparison) -> dict[str, list[Ownership]]:
    """By address: the values of each owner that has gone, with nothing in its place."""
    state, olds = comparison.indexed.state, (old for evidence in comparison.old_values.values() for old in evidence)
    removed = (old for old in olds if old.status == "past" and old.cause == "removed")
    found = grouped((old.owner, old) for old in removed if not (old.still_exists or old.successor))
    present = {resource.address for resource in state.resources if resource.managed} if found else set()
    # A destroy leaves the code as it was too, but it leaves nothing in the state.
    return {owner: olds for owner, olds in found.items() if owner not in present} if present or state.outputs else {}


def is_declared(graph: Graph | None, address: str) -> bool | None:
    """None if there is no code, or it cannot tell."""
    if graph is None:
        return None
    from reconciler.code.instances import declares

    return declares(graph.configuration, Address.parse(address))


def still_declared(comparison: Comparison, graph: Graph | None) -> frozenset[str]:
    return frozenset(owner for owner in departed(comparison) if is_declared(graph, owner))


def plan_question(owner: str) -> str:
    """The key of a plan's verdict that it would create the owner. Its `successor` is the serial that was planned."""
    return f"create {owner}"
