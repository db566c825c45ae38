"""Set what an argument holds beside what its sources in the code have now."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from reconciler.code.graph import Graph
from reconciler.code.sources import Path, Source
from reconciler.model.addresses import Address, AddressIndex, block_of
from reconciler.model.identifiers import kind_of
from reconciler.model.summaries import is_object, name_of_object
from reconciler.model.values import Token, is_ip, is_ip_aws_name
from reconciler.resources import WATCHED
from reconciler.state.copies import Copy, values_held
from reconciler.state.model import Dependent, Output, Resource
from reconciler.state.values import unwrap
from reconciler.values.comparison import Comparison
from reconciler.values.data_sources import DataSources
from reconciler.values.hand_offs.kind import Read
from reconciler.values.index import Index
from reconciler.values.suspect_values import is_blank, suspect_blanks, suspect_copies


class SourceValue(NamedTuple):
    """What one attribute of one source has now."""

    address: str
    attribute: str
    resource: Resource | None  # None: it is not in the state
    values: frozenset[str]
    vouched: frozenset[str]  # those that are its own, and no copy that could itself be stale
    sure: bool
    direct: bool

    def was_read_by(self, dependent: Dependent) -> bool:
        """Whether the last apply, too, built it from this block."""
        return block_of(self.address) in dependent.dependencies


class Argument(NamedTuple):
    held: frozenset[str]
    reads: list[SourceValue]
    spelled: set[str]  # by literals
    complete: bool  # nothing is unknown


class Answer(NamedTuple):
    verdict: Literal["right", "typed", "stale", "unknown"]
    owner: SourceValue | None = None  # of a stale value
    successor: str | None = None


_UNKNOWN = Answer("unknown")


class CodeValues:
    def __init__(
        self, graph: Graph, comparison: Comparison, data: DataSources, index: Index, publishers: Mapping[Read, str]
    ) -> None:
        self.graph, self.comparison, self.data, self.index, self.publishers = graph, comparison, data, index, publishers
        self._arguments: dict[tuple[Dependent, str | None], Argument | None] = {}
        self._source_values: dict[tuple[Any, ...], list[SourceValue | None]] = {}

    @cached_property
    def suspects(self) -> dict[Copy, None]:
        """What the state cannot vouch for."""
        blanks = (Copy(dependent, name, Token("", "")) for dependent, name in suspect_blanks(self.comparison))
        return dict.fromkeys((*suspect_copies(self.comparison), *blanks))

    def of_copy(self, copy: Copy) -> Answer | None:
        """None if the attribute is not written in the code."""
        if (key := copy[:2]) not in self._arguments:
            self._arguments[key] = self._argument(*key)
        argument = self._arguments[key]
        if not copy.value:
            return self._of_blank(copy, argument) if argument and argument.complete else _UNKNOWN
        return argument and self._of_value(copy.dependent, copy.value, argument)

    def _of_value(self, dependent: Dependent, value: str, argument: Argument) -> Answer:
        lost_by = {old.owner for old in self.comparison.old_values.get(value, ())}
        if having := [source_value for source_value in argument.reads if value in source_value.values]:
            # It may hold the value twice: rightly from the new owner, and from the one that lost it.
            twice = any(s.sure and s.address in lost_by and self._differs(s, argument, value) for s in argument.reads)
            return Answer("right") if any(value in s.vouched for s in having) and not twice else _UNKNOWN
        if value in argument.spelled:
            return Answer("typed")
        owners = [s for s in argument.reads if s.direct and self._differs(s, argument, value)]
        if self.comparison.is_in_use(value):  # a source that was never applied may be its owner under a new name
            owners = [s for s in owners if s.resource or s.was_read_by(dependent)]
        if not (argument.complete and owners):
            return _UNKNOWN
        owners = [s for s in owners if s.address in lost_by] or [s for s in owners if s.sure] or owners
        if len(owners) > 1:  # of several that changed, it is not known which this value came from
            same = len({s.address for s in owners}) == 1
            named = [s for s in owners if s.was_read_by(dependent)] or owners
            return Answer("stale", named[0] if same else named[0]._replace(address=block_of(named[0].address)))
        new = _of_kind(owners[0].values - argument.held, value)
        return Answer("stale", owners[0], new[0] if len(new) == 1 else None)

    def _of_blank(self, copy: Copy, argument: Argument) -> Answer:
        missing = [s for s in argument.reads if any(map(is_ip, s.values)) and s.values.isdisjoint(argument.held)]
        if not missing:
            return Answer("right")
        if argument.held - argument.spelled.union(*(each.values for each in argument.reads)):
            return _UNKNOWN  # it holds another value in that place
        blank = is_blank(_value(copy.dependent, copy.attribute))
        for each in (s for s in missing if s.sure and s.direct and s.resource in self.comparison.resources):
            if blank or not (each.resource and each.resource.attributes.get(each.attribute)):
                return Answer("stale", each, min(each.values) if len(each.values) == 1 else None)
        return _UNKNOWN

    def _differs(self, source_value: SourceValue, argument: Argument, value: str) -> bool:
        """It has a value of this kind that the argument lacks, or has none where such a value belongs."""
        if source_value.values:
            return bool(_of_kind(source_value.values - argument.held, value))
        if not is_ip(value):
            return source_value.resource is None and source_value.attribute in ("id", "arn", "dns_name")
        watched = WATCHED.get(Address.parse(source_value.address).type)
        if not watched or source_value.attribute not in (*watched.ip_attributes, *dict(watched.host_names)):
            return False
        return (":" in value) == (source_value.attribute in watched.ipv6)

    def _argument(self, dependent: Dependent, attribute: str | None) -> Argument | None:
        if not (sources := self.graph.sources(dependent.addr, attribute or "value")):
            return None
        read = [source for source in sources if source.form != "derived"]
        now = [each for source in read if source.kind == "resource" for each in self._source_values_of(source)]
        spelled = {value for source in read if source.literal for value in values_held(source.literal.value)}
        complete = all(now) and all(source.kind != "unknown" for source in sources)
        return Argument(values_held(_value(dependent, attribute)), list(filter(None, now)), spelled, complete)

    @cached_property
    def _instances(self) -> AddressIndex[Resource]:
        return AddressIndex((each.addr, each) for each in self.comparison.indexed.state.resources if not each.deposed)

    def _source_values_of(self, source: Source) -> list[SourceValue | None]:
        """None for each that cannot be told."""
        if source[:-1] not in self._source_values:
            self._source_values[source[:-1]] = list(self._read(source))
        return self._source_values[source[:-1]]

    def _read(self, source: Source) -> Iterator[SourceValue | None]:
        instances, rest = self._instances[source.address], (source.sure, not source.indirect)
        if source.address.names[0] in self.graph.configuration.dependencies:
            read = next((read for read in self.publishers if read.reader.address == source.address.names[0]), None)
            now = self._published(read, source.path) if read and source.attribute == read.attribute else None
            yield SourceValue(read.reader.address, read.attribute, read.reader, *now, *rest) if read and now else None
            return
        if not instances:
            absent = SourceValue(str(source.address), source.attribute or "", None, frozenset(), frozenset(), *rest)
            # `show -json` and a targeted apply can leave a data source out.
            yield None if source.address.mode == "data" else absent
        for resource in instances:
            for attribute in [source.attribute] if source.attribute else resource.attributes:
                now = self._now(resource, attribute, source.path)
                yield now and SourceValue(resource.address, attribute, resource, *now, *rest)
        if source.attribute is None:
            yield None  # a whole object has attributes that lag

    def _now(self, resource: Resource, attribute: str, path: Path) -> tuple[frozenset[str], frozenset[str]] | None:
        """Its values, and those among them that it vouches for."""
        if compared := self.comparison.resources.get(resource):
            if compared.seen is None and not self.comparison.is_certainly_gone(compared):
                return None
            now, made_from = compared.now(attribute), dict(WATCHED[resource.type].host_names).get(attribute)
            if now and made_from and not is_ip_aws_name(now):
                now = compared.now(made_from)
            return values_held(now), values_held(now)
        if reads := [read for read in self.publishers if read.reader is resource]:
            return self._published(reads[0], path) if attribute == reads[0].attribute and not reads[1:] else None
        if attribute not in resource.attributes:
            return None
        inside = path if resource.type == "terraform_remote_state" else ()
        values = values_held(_at(resource.attributes[attribute], inside))
        if resource.managed:
            return values, frozenset(v for v in values if self.comparison.indexed.state_only_owners.get(v) is resource)
        return values, values.intersection(self.data.shown.get(resource.address, ()))

    def _published(self, read: Read, path: Path) -> tuple[frozenset[str], frozenset[str]] | None:
        index = self.index
        outputs = index.unstored(self.publishers[read]).published()
        if is_object(read.identity):
            outputs = outputs.get(name_of_object(read.identity), {})
        if not (values := values_held(_at(outputs, path))):
            return None
        # That output may itself be stale, unless the value has an owner and nobody has lost it.
        return values, frozenset(value for value in values if index.owners_of(value) and not index.old_values[value])


def _value(dependent: Dependent, attribute: str | None) -> Any:
    return dependent.value if isinstance(dependent, Output) else unwrap(dependent.attributes.get(attribute or ""))


def _of_kind(values: frozenset[str], like: str) -> list[str]:
    return [value for value in values if kind_of(value) == kind_of(like)]


def _at(value: Any, path: Path) -> Any:
    """Follows keys as far as they are known. A list is taken whole, as a set has no positions."""
    value = unwrap(value)
    for step in path:
        if not (isinstance(value, dict) and isinstance(step, str)):
            break
        value = value.get(step)
    return value
