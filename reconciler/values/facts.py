"""All that is known of one target, for the rules to ask. A reader that could not read says so here."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, TypeVar

from reconciler.code.graph import Graph
from reconciler.model.findings import Finding
from reconciler.model.ingress import LiveRules
from reconciler.model.live import AccountRegion, Zone
from reconciler.model.lookups import is_lookup
from reconciler.model.records import PlanVerdict
from reconciler.model.summaries import StateSummary
from reconciler.model.values import Ownership
from reconciler.state.copies import Copy
from reconciler.state.model import Dependent, Output, Resource, may_read
from reconciler.util.errors import ReconcilerError
from reconciler.util.multimap import grouped
from reconciler.values.code_values import CodeValues
from reconciler.values.comparison import Comparison
from reconciler.values.data_sources import DataSources
from reconciler.values.generations import Relations
from reconciler.values.hand_offs.kind import Read
from reconciler.values.hand_offs.links import Outdated
from reconciler.values.host_records import HostRecords
from reconciler.values.index import Index
from reconciler.values.indexed_state import IndexedState
from reconciler.values.networks import Networks
from reconciler.values.options import CheckOptions
from reconciler.values.previous import Previous
from reconciler.values.sensitive import fingerprint

T = TypeVar("T")


@dataclass(kw_only=True)
class Facts:
    options: CheckOptions
    comparison: Comparison  # the state and its past, beside EC2
    data: DataSources
    summary: StateSummary
    index: Index
    reads: Sequence[Read]
    previous: Previous | None  # None if no earlier version was read
    relations: Relations
    graph: Graph | None = None
    earlier: Sequence[Finding] = ()  # the findings of the last cycle
    can_plan: bool = False  # the target has a working directory
    verdicts: Mapping[str, PlanVerdict] = field(default_factory=dict)  # what Terraform's plans said, by finding id
    risks: Sequence[Finding] = ()  # the replacement risks that no plan has dismissed
    zones: Mapping[str, Zone] = field(default_factory=dict)
    ingress: Mapping[AccountRegion, LiveRules] = field(default_factory=dict)
    dns_failed: bool = False
    ingress_failed: bool = False
    ignores: Callable[[Finding], bool] = lambda _: False
    out_of_time: Callable[[], str | None] = lambda: None  # says so once the checks have run for too long
    _known: dict[object, Any] = field(default_factory=dict, init=False)

    def in_time(self) -> Self:
        if reason := self.out_of_time():
            raise ReconcilerError(reason)
        return self

    def once(self, question: Callable[..., T], *arguments: Hashable) -> T:
        """The answer of `question(facts, *arguments)`, which many copies may ask."""
        if (key := (question, *arguments)) not in self._known:
            self._known[key] = question(self, *arguments)
        answer: T = self._known[key]
        return answer

    @property
    def target(self) -> str:
        return self.summary.target

    @property
    def indexed(self) -> IndexedState:
        return self.comparison.indexed

    @cached_property
    def resources(self) -> dict[str, Resource]:
        return {r.address: r for r in self.indexed.state.resources if not r.deposed}

    @cached_property
    def publishers(self) -> dict[Read, str]:
        """By read: the watched target that it is of."""
        found = ((read, self.index.hand_offs.publisher(read.identity)) for read in self.reads)
        return {read: summary.target for read, summary in found if summary}

    @cached_property
    def networks(self) -> Networks:
        return Networks(self.comparison)

    @cached_property
    def host_records(self) -> HostRecords:
        return HostRecords(self.comparison)

    @cached_property
    def code(self) -> CodeValues | None:
        """None if there is no code, or an override file may change what it says."""
        if not self.graph or self.graph.configuration.may_be_overridden:
            return None
        publishers = {read: target for read, target in self.publishers.items() if not is_lookup(read.identity)}
        return CodeValues(self.graph, self.comparison, self.data, self.index, publishers)

    def copies(self, value: str) -> Sequence[Copy]:
        return self.indexed.copies.get(value, ())

    def copies_in(self, address: str, value: str) -> Sequence[Copy]:
        return self.once(_by_dependent, value).get(address, ())

    def has_owner(self, value: str) -> bool:
        """Here or in another state, where a public IP that it has lost is accounted for too."""
        lost = any(old.network is None for old in self.index.old_values[value])
        return self.comparison.is_in_use(value) or value in self.index.ip_owners or lost

    def reads_behind(self, dependent: Dependent, value: str) -> list[Read]:
        """The reads of watched states that the dependent may have got the value from."""
        if isinstance(dependent, Output):
            return [r for r in self.publishers if r.reader in self.data_holding(value) or dependent in r.fed]
        return [read for read in self.publishers if read.feeds(dependent) and self._may_give(read, value)]

    def _may_give(self, read: Read, value: str) -> bool:
        """Nearly everything depends on a looked-up VPC, so a lookup has to hold the value or its successor."""
        values = (value, *filter(None, (old.successor for old in self.index.old_values[value])))
        return not is_lookup(read.identity) or any(read.reader in self.data_holding(each) for each in values)

    def outdated(self, copy: Copy) -> Outdated | None:
        """If the publisher that it was read from has moved on."""
        if copy.value not in self.index.hand_offs.behind:
            return None
        identities = [read.identity for read in self.reads_behind(copy.dependent, copy.value)]
        return self.index.hand_offs.outdated(self.target, identities, copy.value)

    def route(self, copy: Copy, origin: str) -> tuple[str, ...]:
        """The targets through which it may have come from that one."""
        publishers = (self.publishers[read] for read in self.reads_behind(copy.dependent, copy.value))
        return next(filter(None, (self.index.hand_offs.route(publisher, origin) for publisher in publishers)), ())

    def proves(self, read: Read) -> bool:
        """Whether what its publisher has is what it would get if it read again."""
        return self.index.hand_offs.proves(read.identity, self.target)

    def source(self, owner: str, target: str) -> dict[str, Any]:
        """The fields that file a finding under an owner. `target` is empty for one in this state."""
        first_name, here = self.index.first_name(target), self.target if target else None
        where = {"source_target": target or None, "source_first_name": first_name, "dependent_target": here}
        return {"source": owner or None, **where}

    def source_of(self, read: Read, name: str) -> dict[str, Any]:
        """Under the output or the object of that name."""
        return self.source(self.index.summaries[self.publishers[read]].address_of(name), self.publishers[read])

    def if_other(self, target: str) -> str:
        return "" if target == self.target else target

    def data_behind(self, dependent: Dependent, value: str) -> Iterator[Resource]:
        """The data sources that the dependent may have got the value from."""
        yield from (data for data in self.data_holding(value) if data is dependent or may_read(dependent, data.address))
        yield from (read.reader for read in self.reads if dependent in read.fed)

    def data_holding(self, value: str) -> list[Resource]:
        return self.once(_data_holding, value)

    def new_owners(self, old: Ownership) -> list[Ownership]:
        """Those that have the IP now, in the same network."""
        return [each for each in self.index.ip_owners[old.value] if each.network == old.network]

    @cached_property
    def last_seen(self) -> dict[tuple[str, str], Finding]:
        """The last cycle's findings, by each dependent and old value that it still holds. A blank one has ""."""
        found = {(f.address, old): f for f in self.earlier if f.is_dependent for old, _ in f.old_to_new}
        if secret := {finding.address: finding for finding in self.earlier if finding.fingerprints}:
            for dependent, _, token in (copy for copies in self.indexed.copies.values() for copy in copies):
                finding = secret.get(dependent.address)
                if finding and fingerprint(token.value, self.summary.lineage) in finding.fingerprints:
                    found[dependent.address, token.value] = finding
        blanks = (f for f in self.earlier if f.is_dependent and f.from_code and not (f.old_to_new or f.fingerprints))
        return {key: f for key, f in found.items() if self.copies_in(*key)} | {(f.address, ""): f for f in blanks}


def _by_dependent(facts: Facts, value: str) -> dict[str, list[Copy]]:
    return grouped((copy.dependent.address, copy) for copy in facts.copies(value))


def _data_holding(facts: Facts, value: str) -> list[Resource]:
    return [each for each, _, _ in facts.copies(value) if isinstance(each, Resource) and each.is_data]
