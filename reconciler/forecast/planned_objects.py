"""What a plan does to the objects that its state publishes, such as parameters and secrets."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from reconciler.forecast.indexed_plan import IndexedPlan, PlanEntry
from reconciler.forecast.planned_values import PlannedValues
from reconciler.state.copies import values_held
from reconciler.state.model import Resource, State
from reconciler.state.values import has_true
from reconciler.values.hand_offs.kind import Publication, TargetState
from reconciler.values.hand_offs.kinds import ends_of, sensitive_attributes


class ObjectChange(NamedTuple):
    before: Publication
    entry: PlanEntry  # as that of an output, whose one attribute is `value`
    sensitive: bool


def object_changes(plan: IndexedPlan, values: PlannedValues) -> Iterator[ObjectChange]:
    """Each kind finds its publications in the state as the apply will leave it, so none has to know about plans."""
    changes = {change.address: change for change in plan.parsed.changes if change.acts and not change.deposed}
    acting = [each for each in _publications(plan.parsed.refreshed) if each.resource.address in changes]
    if not acting:
        return
    entries = {entry.address: entry for entry in plan.entries if entry.managed}
    published_in = {(each.resource.address, each.attribute) for each in acting}
    resources = [_after(entry, published_in) for entry in entries.values() if entry.remains]
    planned = {each.identity: each for each in _publications(State(format=None, resources=resources))}
    for before in acting:
        entry, after = entries[before.resource.address], planned.get(before.identity)
        named_by = values_held(before.identity)
        if "forget" in entry.actions:
            continue
        if after and not named_by & values.losses.keys():
            entry = entries[after.resource.address]
            # Where one attribute is not known, another that has the same value is only the provider's mirror of it.
            unsettled = after.value in (None, before.value) and entry.is_unknown(before.attribute)
            unknown = unsettled or entry.is_unknown(after.attribute)
            if (before.value is None and after.value is None) or (not unknown and after.value in (None, before.value)):
                continue
            value, actions = None if unknown else after.value, ("update",)
        else:  # another resource may make it again, under the same name
            unknown = bool(named_by & values.returning)
            value, actions = None, ("update",) if unknown else ("delete",)
        attributes = {before.attribute, (after or before).attribute}
        involved = (changes[address] for address in {before.resource.address, entry.address} & changes.keys())
        marked = any(change.is_sensitive(attribute) for change in involved for attribute in attributes)
        marked = marked or not attributes.isdisjoint(sensitive_attributes().get(entry.type, ()))
        sides: dict[str, Any] = {"before": {"value": before.value}, "after": {"value": value}}
        yield ObjectChange(before, replace(entry, actions=actions, unknown={"value": unknown}, **sides), marked)


def _publications(state: State) -> list[Publication]:
    return ends_of(TargetState(state, "", {})).publications


def _after(entry: PlanEntry, published_in: set[tuple[str, str]]) -> Resource:
    """What is not known yet, such as the ARN, stays as it was. The published value itself does not."""
    unknown = (name for name, marks in entry.unknown.items() if has_true(marks))
    earlier: dict[str, Any] = {
        name: entry.before.get(name) for name in unknown if (entry.address, name) not in published_in
    }
    return Resource(address=entry.address, type=entry.type, managed=True, attributes=entry.after | earlier)
