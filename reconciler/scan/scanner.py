"""Read and check targets. It writes nothing, and whatever goes wrong costs only the target that it concerns."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Container, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from reconciler.checks.traffic import ips_in_traffic
from reconciler.model.identifiers import stored_form
from reconciler.model.records import Memory, TargetRecord
from reconciler.model.summaries import StateSummary
from reconciler.scan.code import CodeLoader
from reconciler.scan.discovery import host_of
from reconciler.scan.load import LoadedState, Loader
from reconciler.scan.owner_locks import OwnerLocks
from reconciler.scan.past import PastSearch
from reconciler.scan.stages import Compared, Loaded, Requested, Scan, ScanFailure, checked, needs_code
from reconciler.scan.targets import Target
from reconciler.scan.units import Units
from reconciler.state.backends.local import LocalSource
from reconciler.util.clock import Clock
from reconciler.util.errors import ReconcilerError, describe
from reconciler.util.logs import log, origin
from reconciler.util.workers import Workers, WorkStep, in_steps, in_time, while_quick
from reconciler.values.archive import Archive, named_in
from reconciler.values.comparison import Comparison
from reconciler.values.data_sources import DataSources
from reconciler.values.data_values import is_data
from reconciler.values.generations import with_generations
from reconciler.values.index import Index
from reconciler.values.ingress import with_rules
from reconciler.values.owned_values import is_watched_ip
from reconciler.values.summary import dated, is_rolled_back, summarize, unstored, without_ignored
from reconciler.values.unfinished import departed, still_declared

if TYPE_CHECKING:
    from reconciler.scan.dns import DnsReader
    from reconciler.scan.ec2 import Ec2Reader
    from reconciler.scan.security_groups import RuleReader

T = TypeVar("T", bound=Requested)
Work = Callable[[T], Awaitable[Requested]]


class Scanner:
    """With no readers it works offline. It keeps what it has read, so a later scan pays only for what changed."""

    def __init__(
        self, ec2: "Ec2Reader | None", dns: "DnsReader | None", rules: "RuleReader | None", clock: Clock
    ) -> None:
        self._ec2, self._dns, self._rules, self._clock, self._loader = ec2, dns, rules, clock, Loader()
        self.index = Index()
        self.archives: dict[str, Archive] = {}  # of the targets whose memory has only the active part of the history
        self.code = CodeLoader()
        self.listed: dict[str, Target] = {}  # those of every shard, so that an owner's lock can be asked about
        self.running: dict[str, asyncio.Future[Scan | ScanFailure]] = {}
        self.on_checked: Callable[[Scan], None] | None = None

    def update_summaries(self, changed: Iterable[StateSummary], gone: Iterable[str] = ()) -> None:
        """The store's summaries stand in for the states that another shard reads, or that cannot be read now."""
        for summary in changed:
            self.index.put(summary)
        for name in gone:
            self.index.drop(name)

    def keep_only(self, names: Container[str]) -> None:
        self._loader.keep_only(names)
        self.code.keep_only(names)
        self.archives = {name: archive for name, archive in self.archives.items() if name in names}
        self.listed = {name: target for name, target in self.listed.items() if name in names}

    def keep_states_small(self) -> None:
        self._loader.for_long = True

    def close(self) -> None:
        """Frees what it has read, whoever may still refer to it."""
        self.keep_only(())
        self.index = Index()

    def forget_states(self) -> None:
        self._loader.keep_only(())

    def earlier_owners(self, scanned: Collection[str]) -> list[Target]:
        """Those to scan again, as these states have come to hold a value that only their archive has."""
        # While an archive's own target was scanned, any other may have changed.
        summaries, everything = self.index.summaries, not self.archives.keys().isdisjoint(scanned)
        values = (
            named_in(summaries[name] for name in summaries if everything or name in scanned) if self.archives else set()
        )
        names = (name for name, archive in self.archives.items() if archive.has_more_on(values))
        return [self.listed[name] for name in names if name in self.listed]

    def forget_live(self) -> None:
        if self._dns:
            self._dns.zones.forget()
        if self._rules:
            self._rules.forget()

    async def scan_all(self, targets: Sequence[Target], memories: Mapping[str, Memory]) -> list[Scan | ScanFailure]:
        return [scan async for group in self.scan(targets, memories) for scan in group]

    async def read_all(self, targets: Sequence[Target], *, past: bool = False) -> list[Compared | ScanFailure]:
        """Fills the index from the states, with no checks. With `past`, earlier versions are searched."""
        workers, now, read = Workers(), self._clock(), list[Compared | ScanFailure]()
        loads = self._load_each(workers, [_request(target, None, now) for target in targets])
        steps = [
            _step(partial(each, workers)) for each in (*[self._read_past] * past, self._find_accounts, self._read_ec2)
        ]
        await in_steps(loads, steps, None, read.extend)
        return read

    async def check_all(self, read: Sequence[Compared]) -> list[Scan | ScanFailure]:
        """Checks what `read_all` gave against the index, which may have been changed since."""
        check = partial(self._check, Workers(), lambda _: False, OwnerLocks(lambda _: None))
        return list(await asyncio.gather(*(_contained(item, check) for item in read)))

    async def scan(
        self,
        targets: Sequence[Target],
        memories: Mapping[str, Memory],
        pause: float | None = None,
        needs_lock: Callable[[Scan], bool] = lambda _: False,
        *,
        again: bool = False,
        owner_named: Callable[[str], Target | None] = lambda _: None,
    ) -> AsyncIterator[list[Scan | ScanFailure]]:
        """In groups, as the answers come. A scan that is already under way is shared, unless `again` is set."""
        workers, now, groups = Workers(), self._clock(), asyncio.Queue[list[Any]]()
        shared = {} if again else {t.name: self.running[t.name] for t in targets if t.name in self.running}
        ours = {t.name: asyncio.Future[Scan | ScanFailure]() for t in targets if t.name not in shared}
        self.running |= ours

        def finish(group: list[Scan | ScanFailure]) -> None:
            groups.put_nowait(group)
            for scan in group:
                self.running.pop(scan.target.name, None)
                ours[scan.target.name].set_result(scan)

        def end(_: object) -> None:
            groups.put_nowait([])
            for name, unfinished in ours.items():  # only after a bug of ours
                if unfinished.cancel():
                    self.running.pop(name, None)

        requests = [
            _request(t, memories.get(t.name), now, self.archives.get(t.name)) for t in targets if t.name in ours
        ]
        if self._dns:
            self._dns.zones.doubt()
        owner_locks = OwnerLocks(owner_named)
        steps = [
            _step(partial(self._read_past, workers)),
            _step(partial(self._find_accounts, workers)),
            _step(partial(self._read_ec2, workers)),
            _step(partial(self._read_dns, workers)),
            *([_step(self._rules.for_scan(workers))] if self._rules else []),
            _step(lambda _: partial(self._check, workers, needs_lock, owner_locks)),
        ]
        work = asyncio.gather(
            in_steps(self._load_each(workers, requests), steps, pause, finish),
            in_steps(shared.values(), (), pause, groups.put_nowait),
        )
        work.add_done_callback(end)
        while group := await groups.get():
            yield group
        await work

    def _load_each(self, workers: Workers, requests: Sequence[Requested]) -> list[Awaitable[Any]]:
        local = (request.target for request in requests if isinstance(request.target.source.stored, LocalSource))
        on_disk = {target.name: partial(self._loader.load, target) for target in local}
        from_disk = asyncio.ensure_future(while_quick(on_disk))

        async def load(request: Requested) -> Loaded:
            target, host = request.target, host_of(request.target.source.location)
            begun = (await from_disk).get(target.name) if target.name in on_disk else None
            loaded = await (in_time(host, begun) if begun else workers.read(host, self._loader.load, target))
            self.index.links.put(target.name, loaded.indexed.links)
            return Loaded(**vars(request), loaded=loaded, past=(), searched=request.record.searched)

        return [_contained(request, load) for request in requests]

    def _read_past(self, workers: Workers, group: list[Loaded]) -> Work[Loaded]:
        search = PastSearch(group, self.index, online=self._ec2 is not None)
        named: set[str] = set()
        if any(item.archive for item in group):
            named = named_in(self.index.summaries.values()).union(*(_named_in(item.loaded) for item in group))

        async def read(item: Loaded) -> Loaded:
            target, loaded = item.target, item.loaded
            history = item.archive.with_owners_of(named, item.history) if item.archive else item.history
            lineage, ids = loaded.indexed.state.lineage, loaded.indexed.by_id  # these may be imported into a new one
            entries = [entry for entry in history if entry.lineage == lineage or entry.owned.resource_id in ids]
            # Offline, an unchanged state lacks the newer values that EC2 showed. Those are current, not past.
            seen = self.index.summaries.get(target.name)
            is_behind = not self._ec2 and seen and seen.lineage_serial == item.lineage_serial
            past = [entry.owned for entry in entries if entry.released_at or not is_behind]
            if wanted := search.wanted(item, past):
                await workers.read(host_of(target.source.location), self._loader.search_past, target, loaded, wanted)
            searched = item.lineage_serial if wanted and wanted <= loaded.searched else item.searched
            past += loaded.past
            managed = [owned for owned in past if not is_data(owned)]
            return replace(
                item, history=history, past=managed, data_past=list(filter(is_data, past)), searched=searched
            )

        return read

    def _find_accounts(self, workers: Workers, _: list[Loaded]) -> Work[Loaded]:
        return self._ec2.find_accounts(workers, self.index.links) if self._ec2 else _unchanged

    def _read_ec2(self, workers: Workers, group: list[Any]) -> Work[Loaded]:
        views_of = self._ec2.read_regions(workers, group) if self._ec2 else None
        units = Units(self.code, workers, self.index, group)

        async def compare(item: Loaded) -> Compared:
            item, views = await views_of(item) if views_of else (item, {})
            item = await units.with_hand_offs(item)
            managed = {region: view for region, view in views.items() if item.queries[region].lookups}
            before = self.index.summaries.get(item.target.name)
            if rolled_back := is_rolled_back(item.loaded.indexed, before):  # so its past may be its future
                item = replace(item, past=[owned for owned in item.past if views_of and is_watched_ip(owned)])
            comparison = Comparison(
                item.loaded.indexed,
                item.past,
                managed if views_of else None,
                self.index.links,
                item.loaded.earlier_facts,
            )
            data = DataSources(comparison, item.loaded.data_owners, item.data_past, views)
            name, identity = item.target.name, item.target.source.identity
            ends, graph = item.loaded.ends, None
            has_code, has_lost = item.loaded.may_have_code, bool(departed(comparison))
            if has_code and (has_lost or any(each.attribute for each in ends.publications)):
                graph = await self.code.graph(workers, item.target, item.loaded.indexed.state)
                ends = without_ignored(ends, graph)
            summary = summarize(name, identity, comparison, ends, item.options.workdir)
            summary = with_rules(summary, comparison, item.rule_regions(comparison))
            summary = replace(summary, in_traffic=ips_in_traffic(comparison.indexed, item.options))
            if has_code and has_lost:
                summary = replace(summary, unfinished=still_declared(comparison, graph))
            summary = dated(summary, before, item.written_by, rolled_back=rolled_back)
            relations, previous = item.loaded.relations, item.loaded.earlier_generations
            summary = with_generations(summary, before, relations, previous, item.written_by)
            self.index.note_reads({name: item.at})
            summary = replace(summary, first_name=item.record.first_name)
            self.index.put(summary, unstored(comparison, item.loaded.marks, ends))
            summary = self.index.summaries[name]  # an equal one from before, so that only one is kept
            return Compared(**vars(item), comparison=comparison, data_sources=data, summary=summary, index=self.index)

        return compare

    def _read_dns(self, workers: Workers, group: list[Compared]) -> Work[Compared]:
        return self._dns.read_zones(workers, group) if self._dns else _unchanged

    async def _check(
        self, workers: Workers, needs_lock: Callable[[Scan], bool], owner_locks: OwnerLocks, item: Compared
    ) -> Scan:
        source, rules = item.target.source, item.target.refresh
        if rules and (item.record.plan_verdicts.verdicts or item.record.repair_plans):
            from reconciler.refresh.checkout import checkout_digest

            with suppress(ReconcilerError):  # it then counts as changed, and the refresh says why
                item = replace(item, checkout=await workers.read(host_of(rules.workdir), checkout_digest, rules))
        scan = checked(item)
        if item.loaded.may_have_code:
            read = self.code.graph if needs_code(scan) else self.code.if_away
            graph = await read(workers, item.target, item.loaded.indexed.state)
            scan = checked(replace(item, graph=graph)) if graph else scan
        if needs_lock(scan):
            holder = await workers.read(host_of(source.location), source.lock_holder)
            # After the lock: an apply that ended while we read EC2 leaves only this trace.
            version = await workers.read(host_of(source.location), source.version)
            scan = replace(scan, lock_holder=holder, rewritten=version not in (None, scan.loaded.version))
            scan = replace(scan, owner_locks=await owner_locks.holders(scan.findings))
        if self.on_checked:
            self.on_checked(scan)
        return scan


def _request(target: Target, memory: Memory | None, now: datetime, archive: Archive | None = None) -> Requested:
    record, history = memory or Memory(TargetRecord(name=target.name))
    return Requested(target=target, record=record, history=history, archive=archive, at=now)


def _named_in(loaded: LoadedState) -> set[str]:
    indexed, earlier = loaded.indexed, (owned.value for owned in loaded.past)
    values = (*indexed.copies, *indexed.recorded_owners, *indexed.state_only_owners, *earlier)
    return set(map(stored_form, values)).union(*indexed.links.eips)


async def _unchanged(item: T) -> T:
    return item


def _step(prepare: Callable[[list[Any]], Work[Any]]) -> WorkStep:
    """`prepare` sees the whole group, less its failures, and gives the work for each item."""

    def start(group: list[Any]) -> Iterable[Awaitable[Any]]:
        work = prepare([item for item in group if not isinstance(item, ScanFailure)])
        return [_contained(item, work) for item in group]

    return start


async def _contained(item: T | ScanFailure, work: Work[T]) -> Any:
    if isinstance(item, ScanFailure):
        return item
    try:
        return await work(item)
    except Exception as error:  # noqa: BLE001
        if not isinstance(error, ReconcilerError):
            log.error("internal error", target=item.target.name, type=type(error).__name__, at=origin(error))
        subject = error.subject if isinstance(error, ReconcilerError) else None
        failure = ReconcilerError(f"{item.target.source.location}: {describe(error)}", subject=subject)
        return ScanFailure(target=item.target, record=item.record, at=item.at, error=failure)
