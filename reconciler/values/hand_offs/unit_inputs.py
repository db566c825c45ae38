"""Work out what a Terragrunt unit copied from each `dependency`, from its code and from what its state holds.

A value counts as a copy of a leaf that the code reads there if the leaf is known to have had it, or if the code leaves
no other way for it to have come there.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from reconciler.code import syntax
from reconciler.code.graph import Graph
from reconciler.code.sources import Path, Source, weakened
from reconciler.model.addresses import Address, AddressIndex
from reconciler.model.findings import digest
from reconciler.model.identifiers import kind_of
from reconciler.model.summaries import Leaves, output_of
from reconciler.model.values import SENSITIVE
from reconciler.state.copies import values_held
from reconciler.state.model import Dependent, State
from reconciler.state.values import strings, unwrap
from reconciler.values.hand_offs.kind import Unit
from reconciler.values.hand_offs.leaves import leaves_of

_MOST_DEPTH = 6  # into an argument's maps and blocks
_PLAIN_NAME = re.compile(r"(?![0-9a-f]{32})[\w./-]{1,255}")
_NONE: frozenset[str] = frozenset()


@dataclass
class Copied:
    """Of one `dependency`."""

    dependents: set[Dependent] = field(default_factory=set)
    outputs: set[str] = field(default_factory=set)  # those that the code reads
    leaves: Leaves = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)  # by output: what the state holds of it, if that is no value


class _Leaf(NamedTuple):
    dependency: str
    name: str


class _Place(NamedTuple):
    """An argument, or a part of one that a key names."""

    value: Any
    sources: list[Source]
    traced: bool  # False: its block cannot be read or ignores changes, so it may hold anything


def copied_by(state: State, unit: Unit, identities: Mapping[str, str]) -> dict[str, Copied]:
    """`identities` are those of the publishers, by `dependency.NAME`."""
    inputs = _Inputs(state, unit, identities)
    for resource in state.resources:
        if not resource.deposed:
            inputs.add(resource, resource.attributes)
    for output in state.outputs:
        inputs.add(output, {"value": output.value})
    return inputs.copied


class _Inputs:
    def __init__(self, state: State, unit: Unit, identities: Mapping[str, str]) -> None:
        entries = [(Address.parse(each.address), each) for each in state.resources if not each.deposed]
        self._graph = Graph(replace(unit.configuration, planned=True), (address for address, _ in entries))
        self._instances = AddressIndex(entries)
        self.copied = {name: Copied() for name in identities}
        self._now = {name: unit.published(identity) for name, identity in identities.items()}
        self._earlier = {name: unit.earlier.get(identity, {}) for name, identity in identities.items()}
        mocks = {name: syntax.constant(each.mock_outputs) for name, each in unit.configuration.dependencies.items()}
        self._mocks = {name: mock if isinstance(mock, dict) else {} for name, mock in mocks.items()}
        self._mock_leaves = {name: leaves_of(mock) for name, mock in self._mocks.items()}

    def add(self, dependent: Dependent, attributes: Mapping[str, Any]) -> None:
        for place in self._places(dependent.addr, attributes):
            reads = list(filter(self._is_read, place.sources))
            for source in reads:
                copied = self.copied[source.address.names[0]]
                copied.dependents.add(dependent)
                copied.outputs.update(step for step in source.path[:1] if isinstance(step, str))
            if reads:
                self._attribute(place, reads)

    def _is_read(self, source: Source) -> bool:
        is_output = source.kind == "resource" and source.attribute == "outputs" and source.form != "derived"
        return is_output and source.address.names[0] in self.copied

    def _places(self, address: Address, attributes: Mapping[str, Any]) -> Iterator[_Place]:
        graph = self._graph
        if not (block := graph.block(address)):
            yield _Place(attributes, weakened(self._given_to(address.parent), sure=False), traced=False)
            return
        for name, expression in block.arguments.items():
            traced = not (block.ignores(name) or graph.configuration.may_be_overridden)
            if any(map(self._is_read, sources := graph.trace(address, expression))):
                whole = _Place(unwrap(attributes.get(name)), sources, traced)
                yield from self._parts(address, expression, (), whole)

    def _given_to(self, module: Address) -> list[Source]:
        """All that a module is given: by the nearest call that can be read, or else by `inputs`."""
        graph = self._graph
        while module.names and not graph.block(module):
            module = module.parent
        call = graph.block(module)
        given = call.arguments.values() if call else graph.configuration.inputs
        return [
            source for each in given for source in graph.trace(module if call else Address(("var.*",), (None,)), each)
        ]

    def _parts(self, address: Address, written: syntax.Expression, path: Path, place: _Place) -> Iterator[_Place]:
        """Keys tell the parts apart. A list is taken whole, as a set has no positions."""
        value, parts = place.value, dict[Path, Any]()
        if isinstance(value, dict):
            parts = {(*path, key): item for key, item in value.items()}
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            keys = dict.fromkeys(key for item in value for key in item)
            members = {key: [item.get(key) for item in value] if value[1:] else value[0][key] for key in keys}
            parts = {(*path, ..., key): item for key, item in members.items()}
        inner = {at: _Place(item, self._graph.trace(address, written, at), place.traced) for at, item in parts.items()}
        inner = {at: part for at, part in inner.items() if any(map(self._is_read, part.sources))}
        if not inner or len(path) > _MOST_DEPTH:
            yield place
            return
        for at, part in inner.items():
            yield from self._parts(address, written, at, part)

    def _attribute(self, place: _Place, reads: Sequence[Source]) -> None:
        others = [s for s in place.sources if s.form != "derived" and not self._is_read(s)]
        leaves = {leaf: source for source in reads for leaf in self._leaves_read(source)}
        held = values_held(place.value)
        rest = held.difference(*map(self._values_of, others), *map(self._values_now, leaves))
        alone = place.traced and all(self._is_accounted_for(other, held, reads) for other in others)
        for leaf in leaves:
            now, old = self._values_now(leaf), rest & self._had(leaf)
            # Without the code, a part of a list must not pass for a copy that lacks the rest.
            self._note(leaf, old | held & now if place.traced or old or now <= held else _NONE)
        rest = rest.difference(*map(self._had, leaves))
        for value in rest if alone else ():
            lacking = [leaf for leaf, source in leaves.items() if self._lacks(place, leaf, source, value)]
            if len(lacking) == 1:
                self._note(lacking[0], frozenset({value}))
        if alone and not held and not others and len(reads) == 1:
            self._note_text(reads[0], place.value)

    def _leaves_read(self, source: Source) -> list[_Leaf]:
        """The one that the path names, or else any of its output."""
        name, path = source.address.names[0], source.path
        known = dict.fromkeys([*(self._now[name] or ()), *self._earlier[name], *self._mock_leaves[name]])
        if not (path and isinstance(path[0], str)):
            return [_Leaf(name, leaf) for leaf in known]
        keys = [step for step in path[1:] if isinstance(step, str)]
        exact = f"{path[0]}/{digest(*keys)}" if keys else path[0]
        if exact in known or self._now[name] is None:
            return [_Leaf(name, exact)]
        return [_Leaf(name, leaf) for leaf in known if output_of(leaf) == path[0]]

    def _values_now(self, leaf: _Leaf) -> frozenset[str]:
        return (self._now[leaf.dependency] or {}).get(leaf.name, _NONE)

    def _had(self, leaf: _Leaf) -> frozenset[str]:
        """What the unit was seen to copy from it before, and its mocks once there is a real output."""
        now, earlier = self._now[leaf.dependency], self._earlier[leaf.dependency].get(leaf.name, _NONE)
        has_real = now is None or leaf.name in now
        return earlier | self._mock_leaves[leaf.dependency].get(leaf.name, _NONE) if has_real else earlier

    def _values_of(self, source: Source) -> frozenset[str]:
        if source.literal:
            return values_held(source.literal.value)
        instances = self._instances[source.address] if source.kind == "resource" else ()
        return values_held(
            [r.attributes.get(source.attribute) if source.attribute else r.attributes for r in instances]
        )

    def _is_accounted_for(self, other: Source, held: frozenset[str], reads: Sequence[Source]) -> bool:
        """Whether another source of the same place cannot have given an old value."""
        if other.literal:
            return all(read.sure for read in reads) or other.sure or other.literal.value in (None, "")
        if other.kind != "resource" or not self._instances[other.address] or any(read.indirect for read in reads):
            return False
        return bool(values := self._values_of(other)) and values <= held and other.sure

    def _lacks(self, place: _Place, leaf: _Leaf, source: Source, value: str) -> bool:
        """Whether the leaf has something that belongs where the place has this value."""
        now, held = self._values_now(leaf), values_held(place.value)
        is_only = len(held) == len(place.sources) == 1 and source.sure
        if self._now[leaf.dependency] is None or SENSITIVE in now:
            return is_only
        texts = list(strings(place.value))
        # An ARN is often the start of a longer one.
        missing = {new for new in now - held if not (new.startswith("arn:") and any(new in text for text in texts))}
        if missing != now and not (source.sure and _takes_all(source)):
            return False
        return any(kind_of(new) == kind_of(value) or (is_only and len(now) == 1) for new in missing)

    def _note(self, leaf: _Leaf, values: frozenset[str]) -> None:
        if values:
            leaves = self.copied[leaf.dependency].leaves
            leaves[leaf.name] = leaves.get(leaf.name, _NONE) | values

    def _note_text(self, source: Source, value: Any) -> None:
        """A mock, or a plain name that an argument takes whole. The provider may rewrite or hash any other text."""
        name = source.address.names[0]
        match source.path:
            case (str(output),) if isinstance(value, str) and value:
                is_whole = source.form == "whole" and source.sure and not source.indirect
                if value == self._mocks[name].get(output) or (is_whole and _PLAIN_NAME.fullmatch(value)):
                    self.copied[name].texts[output] = value


def _takes_all(source: Source) -> bool:
    return not source.indirect and not any(isinstance(step, int) for step in source.path)
