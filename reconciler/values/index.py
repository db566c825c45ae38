"""Who owns or owned each value, and who holds a copy of it, across all the watched states."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from types import MappingProxyType
from typing import Any, NamedTuple

from reconciler.model.findings import OwnedValue
from reconciler.model.identifiers import kind_of, stored_form
from reconciler.model.live import RecordKey
from reconciler.model.lookups import id_in
from reconciler.model.records import HistoryEntry
from reconciler.model.summaries import Replacement, StateSummary
from reconciler.model.values import Ownership, is_ip
from reconciler.state.model import Output
from reconciler.util.multimap import MultiMap, grouped_sets
from reconciler.values.hand_offs.links import HandOffs
from reconciler.values.links import LinkIndex


class Unstored(NamedTuple):
    """What may be secret, and so is known only of the states that this process has read."""

    outputs: Sequence[Output] = ()
    sensitive: frozenset[str] = frozenset()  # the values that it marks, or has marked
    sensitive_owned: frozenset[str] = frozenset()  # those that it owns or owned, and never recorded in clear
    objects: Mapping[str, Any] = MappingProxyType({})  # the value of each that it publishes, by `name_of_object`

    def published(self) -> dict[str, Any]:
        return {output.name: output.value for output in self.outputs} | dict(self.objects)


class Index:
    def __init__(self, summaries: Iterable[StateSummary] = ()) -> None:
        self.summaries: dict[str, StateSummary] = {}
        self.links = LinkIndex()
        self.ip_owners: MultiMap[str, Ownership] = MultiMap()
        self.old_values: MultiMap[str, Ownership] = MultiMap()
        self._unstored: dict[str, Unstored] = {}
        self._sensitive: MultiMap[str, None] = MultiMap()
        self._holding: MultiMap[str, str] = MultiMap()
        self._records: MultiMap[RecordKey, tuple[str, str]] = MultiMap()
        self.replaced_principals: dict[str, list[Replacement]] = {}  # by target
        # Of the targets that findings name as their owner's. Unlike a summary, it outlasts the state.
        self.histories: dict[str, Sequence[HistoryEntry]] = {}
        self._read_at: dict[str, datetime] = {}
        self._lost: dict[str, dict[str, set[str]]] = {}
        self._published: dict[str, set[str]] = {}
        self._hand_offs: HandOffs | None = None
        for summary in summaries:
            self.put(summary)

    def put(self, summary: StateSummary, unstored: Unstored | None = None) -> None:
        """Replaces the target's earlier summary."""
        target = summary.target
        if self.summaries.get(target) != summary:
            self.summaries[target], self._hand_offs = summary, None
            self._published.pop(target, None)
            self._lost.pop(target, None)
            self.links.put(target, summary.links)
            self.ip_owners.put(target, ((each.value, each) for each in summary.owners))
            self.old_values.put(target, ((each.value, each) for each in summary.old_values))
            self._holding.put(target, ((value, target) for value in summary.mentions))
            self._records.put(target, ((key, (target, ip)) for key, ip in summary.records))
            self.replaced_principals.pop(target, None)
            if summary.generations and (replaced := [each for each in summary.generations.replacements if each.arn]):
                self.replaced_principals[target] = replaced
            unstored = unstored or Unstored()
        if unstored is not None:
            self._unstored[target] = unstored
            self._sensitive.put(target, ((value, None) for value in unstored.sensitive))

    def drop(self, target: str) -> None:
        for each in (self.summaries, self._unstored, self._published, self._lost, self._read_at):
            each.pop(target, None)
        self.replaced_principals.pop(target, None)
        self._hand_offs = None
        for part in (self.links, self.ip_owners, self.old_values, self._sensitive, self._holding, self._records):
            part.drop(target)

    @property
    def hand_offs(self) -> HandOffs:
        """Worked out anew after any summary has changed."""
        self._hand_offs = self._hand_offs or HandOffs(
            self.summaries, self._read_at, self.owners_of, self.is_old, self.looked_up_in
        )
        return self._hand_offs

    def note_reads(self, times: Mapping[str, datetime | None]) -> None:
        """When each state was last read, by whichever process."""
        self._read_at |= {name: max(at, self._read_at.get(name, at)) for name, at in times.items() if at}
        self._hand_offs = None

    def first_name(self, target: str) -> str | None:
        """The name that the target was first stored under, if that is another. Finding ids are made from it."""
        return (self.summaries[target].first_name or None) if target in self.summaries else None

    def unstored(self, target: str) -> Unstored:
        return self._unstored.get(target) or Unstored()

    def targets_holding(self, value: str) -> Collection[str]:
        """Those that hold a copy of the value and do not own it."""
        return self._holding[stored_form(value)]

    def owners_of(self, value: str) -> list[Ownership]:
        """Whatever has the value now. An Elastic IP comes before its instance."""
        by_ip = sorted(self.ip_owners[value], key=lambda each: each.owned.type != "aws_eip")
        named = (*self.links.managed[value], *self.links.identifiers[value])
        return [*by_ip, *(Ownership(OwnedValue(value, "", owner, "", ""), target=target) for target, owner in named)]

    def looked_up_in(self, identity: str) -> StateSummary | None:
        """The one state that manages, or last managed, the object that a data source found by its id or ARN."""
        if not (id_ := id_in(identity)):
            return None
        names = {each.target for each in self.owners_of(id_) or self.old_values[id_]}
        found = [self.summaries[name] for name in sorted(names) if name in self.summaries]
        return found[0] if found and all(map(found[0].is_copy_of, found)) else None

    def vouched_owners(self, value: str) -> list[Ownership]:
        """Less those that only a state which lags or was rolled back says so of. EC2 vouches for a watched IP."""
        if is_ip(value):
            return self.ip_owners[value]
        gone = {old.target for old in self.old_values[value] if old.status == "recorded"}
        owners = (each for each in self.owners_of(value) if each.target in self.summaries)
        return [each for each in owners if each.target not in gone and not self.summaries[each.target].rolled_back]

    def is_old(self, value: str) -> bool:
        """Whether it is known to be, so that nobody may be advised to write it."""
        lost = (old for old in self.old_values[value] if old.certain and not old.elastic)
        return any(lost) and not self.vouched_owners(value)

    def current_successor(self, value: str) -> str | None:
        """The value itself or, if that is old too, what its owner has now."""
        if not self.is_old(value):
            return value
        return next((new for old in self.old_values[value] if (new := old.successor) and not self.is_old(new)), None)

    def still_publishing(self, route: Sequence[str], value: str, origin: str, owner: str) -> set[str]:
        """Those whose outputs hold the value, or another that its owner has lost. They must be refreshed first."""
        if origin not in self._lost and origin in self.summaries:
            self._lost[origin] = grouped_sets((old.owner, old.value) for old in self.summaries[origin].old_values)
        alike = (each for each in self._lost.get(origin, {}).get(owner, ()) if kind_of(each) == kind_of(value))
        others = [each for each in alike if each != value and self.is_old(each)]
        return {name for each in (value, *others) for name in route if self.publishes(name, each)}

    def publishes(self, target: str, value: str) -> bool:
        """Whether one of the state's outputs or published objects holds the value."""
        if target not in self._published:
            self._published[target] = {held for _, held in self.summaries[target].outputs}
        return stored_form(value) in self._published[target]

    def is_marked(self, value: str) -> bool:
        """As sensitive. A reader loses the mark, so its copy counts unless the output is known to be plain."""
        return value in self._sensitive or value in self.hand_offs.not_plain

    def is_owned_in_clear(self, value: str) -> bool:
        """Now or earlier."""
        owners = (*self.owners_of(value), *self.old_values[value])
        return any(value not in self.unstored(each.target).sensitive_owned for each in owners)

    def declares(self, key: RecordKey, ip: str) -> bool:
        """Whether some state manages the record, and has it pointing at the IP."""
        return any(declared == ip for _, declared in self._records[key])

    def manager_of(self, key: RecordKey) -> str | None:
        return max((target for target, _ in self._records[key]), default=None)
