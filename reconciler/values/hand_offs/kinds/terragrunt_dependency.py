"""A Terragrunt `dependency` gives another unit's outputs to `inputs`. The state records no reader."""

from collections.abc import Iterator
from pathlib import PurePath

from reconciler.model.summaries import Leaves, StateSummary, output_of
from reconciler.state.copies import holds_any
from reconciler.state.model import Dependent, Resource, State
from reconciler.values.hand_offs.kind import HandOffKind, Read, TargetState

READER_TYPE = "dependency"
_PREFIX = "unit:"


def unit_identity(folder: object) -> str:
    return f"{_PREFIX}{folder}"


def is_unit(identity: str) -> bool:
    return identity.startswith(_PREFIX)


def was_unit(summary: StateSummary | None) -> bool:
    return summary is not None and any(map(is_unit, summary.other_identities))


def _reads(target: TargetState) -> Iterator[Read]:
    if not (unit := target.unit):
        return
    configuration, named = unit.configuration, set()
    if configuration.dependencies:
        from reconciler.values.hand_offs.unit_inputs import copied_by

        identities = {
            name: unit_identity(each.folder or f"{name} of {unit.folder}")
            for name, each in configuration.dependencies.items()
        }
        named = set(identities.values())
        for name, copied in copied_by(target.state, unit, identities).items():
            yield _read(name, identities[name], copied.leaves, copied.dependents, copied.texts, copied.outputs)
    # Files that cannot be read show nothing mended, so what was last seen stands while the state holds it.
    for identity, leaves in unit.earlier.items() if configuration.errors else ():
        if is_unit(identity) and identity not in named:
            name = f"{READER_TYPE}.{PurePath(identity).name.replace('.', '_')}"
            yield _read(name, identity, leaves, _holding(target.state, leaves), {}, set())


def _read(
    name: str,
    identity: str,
    leaves: Leaves,
    dependents: set[Dependent],
    texts: dict[str, str],
    outputs: set[str],
) -> Read:
    found: dict[str, list[str]] = {output: [] for output in sorted(outputs)}
    for leaf, values in leaves.items():
        found.setdefault(output_of(leaf), []).extend(sorted(values))
    reader = Resource(address=name, type=READER_TYPE, managed=False, attributes={"outputs": {**found, **texts}})
    partial = frozenset(found.keys() - texts.keys())
    values_ = reader.attributes["outputs"]
    return Read(reader, "outputs", identity, values_, fed=frozenset(dependents), leaves=leaves, partial=partial)


def _holding(state: State, leaves: Leaves) -> set[Dependent]:
    values = set().union(*leaves.values())
    resources = (resource for resource in state.resources if holds_any(resource.attributes, values))
    return {*resources, *(output for output in state.outputs if holds_any(output.value, values))}


def _other_identities(target: TargetState) -> Iterator[str]:
    if target.unit:
        yield unit_identity(target.unit.folder)


KIND = HandOffKind(_reads, other_identities=_other_identities)
