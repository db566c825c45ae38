"""A state's outputs and published objects as the apply will leave them, to be compared with others' copies."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.planned_objects import object_changes
from reconciler.forecast.planned_values import PlannedValues
from reconciler.model.addresses import name_of
from reconciler.model.findings import Finding
from reconciler.model.identifiers import stored_form
from reconciler.model.summaries import Leaves, Published, name_of_object
from reconciler.model.values import unknown_successor
from reconciler.state.copies import values_held
from reconciler.state.model import Output
from reconciler.state.values import deeper, has_true
from reconciler.values.hand_offs.leaves import leaves_of


class PlannedOutputs:
    def __init__(self, plan: IndexedPlan, values: PlannedValues, own: Iterable[Finding]) -> None:
        """`own` are the findings in the plan's own state."""
        self._plan, self._graph, self._values = plan, plan.graph, values
        self._lagging = {f.address for f in own if f.kind == "stale_output" and f.certainty == "confirmed"}
        new = {entry.address: entry.type for entry in plan.entries if entry.is_new}
        self._newly_read = {(new[address], attribute) for address, attribute in plan.relevant if address in new}
        self.outputs: list[Output] = []
        self.leaves: Leaves = {}
        self.published: set[tuple[str, str]] = set()  # as in a summary
        self.dropped: dict[str, str] = {}  # each value that leaves an output, with the output's address
        self.changing: dict[str, bool] = {}  # by address: whether it is sure to
        self.objects: dict[str, Any] = {}  # the value of each that the plan changes, by `name_of_object`
        self.publishers: dict[str, Published] = {}  # of those, by identity
        self.removed: set[str] = set()  # the addresses of those that nobody can read afterwards
        self.sensitive: set[str] = set()  # the values in those that are marked so
        self.marked = {name for name, change in plan.parsed.outputs.items() if change.is_sensitive()}
        for entry in plan.of_type("output"):
            value = self._add(name := name_of(entry.address), entry, "value", sensitive=entry.is_sensitive())
            self.outputs += [Output(name, value)] * entry.remains
        for before, entry, sensitive in object_changes(plan, values):
            name = name_of_object(before.identity)
            self.objects[name] = self._add(name, entry, before.attribute, sensitive=sensitive)
            self.publishers[before.identity] = Published(entry.address)  # no version: it is later than any copy
            if not entry.remains:
                self.objects[name], self.changing[entry.address] = unknown_successor(""), True
                self.removed.add(entry.address)

    def _add(self, name: str, entry: PlanEntry, argument: str, *, sensitive: bool) -> Any:
        """Gives the value that copies are compared with. `argument` is where the code sets it."""
        before, after = entry.before["value"], entry.after["value"]
        self.sensitive.update(values_held([before, after]) if sensitive else ())
        assumed = _with_earlier_values(before, after, entry.unknown.get("value"))
        known, unknown = leaves_of({name: after}), entry.is_unknown("value")
        leaves: Leaves = {}
        open_values: dict[str, str | None] = {}  # what each becomes
        for leaf, values in leaves_of({name: assumed}).items():
            settled = known.get(leaf, frozenset())
            becomes = {value: self._becomes(value, entry, argument) for value in values - settled}
            open_values |= becomes
            leaves[leaf] = frozenset(filter(None, (*(self._refreshed(v, entry) for v in settled), *becomes.values())))
        self.leaves |= leaves
        for leaf, values in leaves_of({name: before}).items():
            self.dropped |= dict.fromkeys(values - leaves.get(leaf, frozenset()), entry.address)
        held = [*values_held(after), *(v for v, new in open_values.items() if v == new)]
        self.published.update((name, stored_form(value)) for value in held)
        if not entry.remains:
            return None
        returns = open_values and all(v in self._values.returning and v == new for v, new in open_values.items())
        if unknown and not returns:
            assumed = unknown_successor(before if isinstance(before, str) and before in open_values else "")
        if assumed != before:
            self.changing[entry.address] = not unknown
        return assumed

    def _refreshed(self, value: str, entry: PlanEntry) -> str:
        """An output that lags behind its instance moves on with the refresh that we advise."""
        loss = self._values.losses.get(value) if entry.address in self._lagging else None
        return (loss and loss.old.successor) or value

    def _becomes(self, value: str, entry: PlanEntry, argument: str) -> str | None:
        """Of a value where the output is not known yet. None: it may go, and nothing shows what comes."""
        values = self._values
        if loss := values.losses.get(value):
            return value if loss.old.elastic and not self._reads(entry, argument, value) else loss.old.successor
        if value in values.returning:
            return value
        if value in values.owners:
            return unknown_successor(value) if self._turns_to_new_resource(entry, argument, value) else value
        return None if value in values.replaced_copies else value

    def _reads(self, entry: PlanEntry, argument: str, value: str) -> bool:
        owner = self._values.losses[value].old.owned.resource
        sources = self._graph.sources(entry.addr, argument)
        return any(read.address == owner for source in sources for read in self._plan.at[source.address])

    def _turns_to_new_resource(self, entry: PlanEntry, argument: str, value: str) -> bool:
        """As from a blue load balancer, which stays, to a green one that the plan creates."""
        owner = self._values.owners[value]
        sources = [s for s in self._graph.sources(entry.addr, argument) if s.address.type == owner.type]
        if not (sources or entry.has_code):  # a plan's references are followed only to EC2's resources
            read_from = (owner.resource, owner.attribute) in self._plan.relevant
            is_whole = entry.before["value"] == value
            return is_whole and (owner.type, owner.attribute) in self._newly_read and not read_from
        reads = [(source, read) for source in sources for read in self._plan.at[source.address]]
        of_owner = [source for source, read in reads if read.address == owner.resource and not read.is_new]
        # Had a condition chosen the owner, the output would be known. Only the code shows that it is a condition.
        chosen = entry.has_code and isinstance(entry.before["value"], str)
        may_turn = all(chosen and each.form == "whole" and not each.sure for each in of_owner)
        return may_turn and any(read.is_new for _, read in reads)


def _with_earlier_values(before: Any, after: Any, unknown: Any, depth: int = 0) -> Any:
    """`after`, with what `before` had wherever it is not known."""
    if unknown is True:
        return before
    if not has_true(unknown):
        return after
    depth = deeper(depth)
    if isinstance(unknown, dict):
        was, now = (side if isinstance(side, dict) else {} for side in (before, after))
        return {key: _with_earlier_values(was.get(key), now.get(key), unknown.get(key), depth) for key in now | unknown}
    earlier, planned = (side if isinstance(side, list) else [] for side in (before, after))
    members = [_with_earlier_values(*each, depth) for each in zip_longest(earlier[: len(unknown)], planned, unknown)]
    # The order of a list may mean nothing, so an unknown member can be any of the earlier ones.
    return members if members == earlier or True not in unknown else [*members, *earlier]
