"""What the steps of one cycle share: its parts, the tasks that it has started, and its result so far."""

import asyncio
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from reconciler.alerts.notifier import Notifier
from reconciler.alerts.sink_worker import SinkUsage
from reconciler.cycle.attribution import Attributor
from reconciler.cycle.decide import Decision, DoneThisCycle, listing_decisions
from reconciler.cycle.follow import follow_states, may_have_moved, unidentified
from reconciler.cycle.pipelines import Allowance, Pipelines
from reconciler.cycle.recall import recall
from reconciler.cycle.record import Recorder
from reconciler.cycle.refresh import Refresher
from reconciler.cycle.shards import unseen_shards
from reconciler.cycle.target_settings import TargetSettings
from reconciler.cycle.waiting import WaitPolicy
from reconciler.model.findings import Finding, RefreshResult, TargetReport
from reconciler.model.incidents import key_of
from reconciler.model.records import Stage, TargetRecord
from reconciler.model.targets import Shard
from reconciler.scan.discovery import find_targets_in_groups
from reconciler.scan.scanner import Scanner
from reconciler.scan.stages import Scan, ScanFailure, checked
from reconciler.scan.targets import Discovery, Entry, Target
from reconciler.store import Store
from reconciler.store.reconnecting import NoConnectionError
from reconciler.util.clock import Clock
from reconciler.util.errors import ReconcilerError, describe
from reconciler.util.logs import log, origin
from reconciler.util.shutdown import INTERRUPTED
from reconciler.util.units import format_duration, some

PAUSE_SECONDS = 3.0  # after this long with no answer, the targets that have theirs go on without the others
_BUSY = RefreshResult("deferred", "another run is working on this target")
_QUEUEING = timedelta(hours=1)  # a locked target may be waiting for its turn to refresh
Revisit = Callable[[Iterable[str], float], None]  # has these targets checked again in so many seconds


@dataclass(frozen=True, slots=True, kw_only=True)
class CycleParts:
    entries: Sequence[Entry]
    shard: Shard
    scanner: Scanner
    policy: WaitPolicy
    store: Store
    notifier: Notifier
    refresher: Refresher
    pipelines: Pipelines
    attributor: Attributor
    longest_work: timedelta
    retention: timedelta
    clock: Clock
    stop: threading.Event
    configuration: str = ""  # its `identity`


@dataclass(slots=True)
class CycleResult:
    complete: bool  # false when it covers only the targets whose state has just changed, or a reload cut it short
    usage: dict[str, SinkUsage]
    reports: dict[str, TargetReport] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # those that belong to no target
    busy: set[str] = field(default_factory=set)  # targets that another cycle or run is working on
    lost_connection: bool = False  # to the store, so some of its work is undone
    held_until: datetime | None = None  # when the next page that waits for a pipeline is due
    started: float = field(default_factory=time.monotonic)
    duration: float = 0.0

    @property
    def errors(self) -> list[str]:
        """What makes this cycle a failure, apart from targets that could not be checked."""
        owed = {name: usage for name, usage in self.usage.items() if usage.undelivered}
        refreshes = {name: report.refresh for name, report in self.reports.items() if report.refresh}
        return [
            *self.faults,
            *(f"{name}: the refresh failed: {r.reason}" for name, r in refreshes.items() if r.outcome == "failed"),
            *(f"sink {name}: {u.undelivered:,} undelivered ({u.error or 'out of time'})" for name, u in owed.items()),
        ]

    @property
    def good(self) -> bool:
        return not self.errors and all(report.error is None for report in self.reports.values())


class Cycle:
    """Of every target, or of `only` these.

    `in_force` gives the parts of the latest configuration, which decide what is sent. A reload starts a complete
    cycle, so from then on this one records only what comes of the Terraform runs that it has asked for.
    """

    def __init__(
        self,
        parts: CycleParts,
        only: Sequence[Target] | None = None,
        revisit: Revisit | None = None,
        in_force: Callable[[], CycleParts] | None = None,
        allowance: Allowance | None = None,
    ) -> None:
        self.parts, self._only, self._revisit, self._in_force = parts, only, revisit, in_force or (lambda: parts)
        self.result = CycleResult(only is None, defaultdict(lambda: SinkUsage(kept_alive=only is not None)))
        self.listed = asyncio.Event()
        self.checking: dict[str, Stage] = {}  # the targets that it has not finished with, for the status page
        self._recorder = Recorder(parts.store, parts.clock)
        self._tasks, self._allowance = asyncio.TaskGroup(), allowance or Allowance()
        self._decided: dict[str, Decision] = {}
        self._unattended: dict[str, Decision] = {}  # of the targets that have a pipeline
        self._healed: dict[str, Collection[Finding]] = {}
        self._attributable: dict[str, Scan] = {}

    @property
    def policy(self) -> WaitPolicy:
        return self._in_force().policy

    @property
    def _reloaded(self) -> bool:
        return self._in_force() is not self.parts

    @property
    def _notifier(self) -> Notifier | None:
        """None once `store` has changed: nobody would resolve what the old one opened."""
        latest = self._in_force()
        return latest.notifier if latest.store is self.parts.store else None

    async def __aenter__(self) -> None:
        await self._tasks.__aenter__()

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> bool:
        if isinstance(error, Exception):
            self._fail(error)
        self.listed.set()
        await self._tasks.__aexit__(None, None, None)
        if self._healed:  # every state of this cycle has now had its say
            async with asyncio.TaskGroup() as self._tasks:
                self.start(self._notify_at_end())
        self._recorder.unlock_all()
        sinks = {worker.name for worker in self._notifier.workers} if self._notifier else set()
        self.result.usage = {name: usage for name, usage in self.result.usage.items() if name in sinks}
        if self.parts.stop.is_set():
            self.result.faults.append(INTERRUPTED)
        self.result.duration = time.monotonic() - self.result.started
        return isinstance(error, Exception)

    def start(self, work: Awaitable[None]) -> None:
        """A failure ends only that work. Nothing is cancelled, least of all a Terraform that is writing."""

        async def contained() -> None:
            try:
                await work
            except Exception as error:  # noqa: BLE001
                self._fail(error)

        self._tasks.create_task(contained())

    async def find_targets(self) -> AsyncIterator[Sequence[Target]]:
        parts, listed_at, everything = self.parts, self.parts.clock(), Discovery()
        parts.store.verify()
        if self._only is not None:
            theirs = parts.store.targets.records(target.name for target in self._only)
            # If they have no records, only the whole store tells a renamed target from a first run.
            if unidentified(self._only, theirs or parts.store.targets.records()):
                async for everything in find_targets_in_groups(parts.entries, None):
                    self.result.busy |= await self._follow(everything) & {target.name for target in self._only}
                    self._recorder.note_departed(everything, parts.entries, parts.shard, parts.configuration, listed_at)
            # A target that is locked is left for the caller to ask about again.
            self.result.busy |= self._recorder.locked_elsewhere(target.name for target in self._only)
            self.listed.set()
            if not (free := [target for target in self._only if target.name not in self.result.busy]):
                self.notify()
            parts.scanner.listed |= {target.name: target for target in free}
            names = {target.name for target in self._only}
            yield [*free, *self._next_in_turn(names, names)]  # together, so that they make one message
            return
        parts.scanner.forget_live()
        unknown: list[Target] = []  # only the whole listing tells a renamed state from a copy
        async for found in find_targets_in_groups(parts.entries, PAUSE_SECONDS):
            if self._reloaded:
                self.result.complete = False
                return
            everything = Discovery([*everything.targets, *found.targets], everything.failures | found.failures)
            parts.scanner.listed |= {target.name: target for target in found.targets}
            if found.last:
                left_out = await self._follow(everything)
                self.result.busy |= {t.name for t in everything.of(parts.shard).targets} & left_out
            else:
                unknown += await may_have_moved(parts.store, found.targets, everything.targets)
                left_out = {target.name for target in unknown}
            ours = [t for t in (*unknown, *found.targets) if parts.shard.has(t.name) and t.name not in left_out]
            stored = parts.store.targets.records()
            parts.scanner.index.note_reads({name: record.succeeded_at for name, record in stored.items()})
            records = {name: record for name, record in stored.items() if parts.shard.has(name)}
            decisions = listing_decisions(found, parts.shard, records, parts.clock())
            if found.last:
                decisions += self._recorder.note_departed(
                    everything, parts.entries, parts.shard, parts.configuration, listed_at
                )
                parts.scanner.keep_only(names := {target.name for target in everything.targets})
                if unseen := unseen_shards(parts.shard, names, stored, listed_at):
                    self._fail(unseen)
                parts.store.prune_hourly(parts.clock(), parts.retention)
                parts.refresher.backups.prune_hourly(parts.store, parts.clock())
            self.listed.set()
            self.record(decisions)
            if decisions or not ours:
                self.notify()
            yield ours

    async def scan(
        self, targets: Sequence[Target], earlier: Mapping[str, DoneThisCycle]
    ) -> AsyncIterator[list[Scan | ScanFailure]]:
        if not targets:
            return
        scanner, store = self.parts.scanner, self.parts.store
        self.checking |= {target.name: "reading" for target in targets if target.name not in earlier}
        changed, gone = store.summaries.changes(scanner)
        scanner.update_summaries(changed, gone)
        scanner.index.note_reads(
            {n: r.succeeded_at for n, r in store.targets.records(s.target for s in changed).items()}
        )
        memories = recall(store, targets, self.parts.shard, scanner.archives)
        memories |= {name: memories[name]._replace(record=e.record) for name, e in earlier.items() if e.record}
        scanner.index.histories |= store.histories_of_owners(memories, but=scanner.archives)
        if not earlier:  # what is being read already may be from before the change that started this cycle
            self.result.busy |= scanner.running.keys() & memories.keys()
        async for read in scanner.scan(
            targets, memories, PAUSE_SECONDS, self.policy.applies_to, again=bool(earlier), owner_named=self._owner_named
        ):
            scans = self._after_reload(read, earlier) if self._reloaded else read
            # Another run, or a change since the listing, can have put the record of another state under the name.
            mixed = {
                s.target.name for s in scans if isinstance(s, Scan) and s.record.place not in ("", s.summary.identity)
            }
            self._skip(mixed)
            scans = [scan for scan in scans if scan.target.name not in mixed]
            self.result.reports |= {scan.target.name: scan.report() for scan in scans}
            self.checking |= {scan.target.name: "confirming" for scan in scans}  # unless `record` follows at once
            for scan in scans:
                scanner.code.log_notes(self.result.reports[scan.target.name])
            if scans:
                yield scans

    def with_ignore_rules_in_force(self, scan: Scan) -> Scan:
        if not self._reloaded:
            return scan
        entry = replace(scan.target.entry, ignore=self._in_force().entries[0].ignore)  # every entry has them all
        return checked(replace(scan, target=replace(scan.target, entry=entry)))

    def counts(self, scan: Scan | ScanFailure) -> bool:
        """Whether a failure counts toward calling the target unreadable: once for each complete cycle."""
        return self.result.complete and scan.target.name not in self._decided

    def record(self, decisions: Sequence[Decision]) -> tuple[list[Decision], list[Target]]:
        """Returns those that were recorded, and the targets that were read too early to know of their values."""
        result, names = self.result, {decision.record.name for decision in decisions}
        settings = TargetSettings(self._in_force().entries, self._in_force().scanner.listed)
        recorded, locked, newly_old = self._recorder.record(
            replace(d, record=replace(settings.applied(d.record), configuration=self.parts.configuration))
            for d in decisions
        )
        self.parts.pipelines.settle(recorded)
        result.reports |= {d.record.name: d.report for d in decisions if d.report}
        for name in names:
            self.checking.pop(name, None)
        self.checking |= {decision.record.name: "terraform" for decision in recorded if decision.needs_terraform}
        self._skip(names.difference(decision.record.name for decision in recorded))
        if locked and result.complete:
            self._notice_hung_runs(locked)
        self._healed |= {decision.record.name: decision.healed for decision in recorded if decision.healed}
        self._recorder.unlock(decision.record.name for decision in recorded if not decision.needs_terraform)
        self._attributable |= {d.record.name: d.scan for d in recorded if d.scan and d.scan.target.entry.cloudtrail}
        affected = {name for value in newly_old for name in self.parts.scanner.index.targets_holding(value)}
        if self._revisit:  # now, as a slow region or refresh can keep this cycle from ending
            self._revisit(affected - result.reports.keys(), 0)
            pause = self.policy.confirm_after.total_seconds()
            self._revisit((d.record.name for d in recorded if d.scan and d.record.waiting), pause)
        early = [self._decided[name] for name in sorted(affected - names) if name in self._decided]
        self._decided |= {decision.record.name: decision for decision in recorded}
        again = [d.scan.target for d in early if d.scan and not d.needs_terraform]
        owners = self.parts.scanner.earlier_owners({d.record.name for d in recorded if d.scan})
        moved = {d.record.name for d in recorded if d.before.writing or d.before.findings != d.record.findings}
        # One that is being checked will be recorded anyway.
        others = [t for t in (*owners, *self._next_in_turn(moved, names)) if t.name not in self.checking]
        return recorded, list({target.name: target for target in (*again, *others)}.values())

    def ask_pipelines(self, recorded: Sequence[Decision]) -> None:
        """What an earlier group left may be due now, as a mute lasts until the owner's state is checked."""
        self._unattended |= {d.record.name: d for d in recorded if d.scan and d.scan.target.pipeline}
        if self._unattended and not self._reloaded:
            waiting = list(self._unattended.values())
            for name in self.parts.pipelines.attend(waiting, self._allowance, may_repeat=self.result.complete):
                del self._unattended[name]

    def notify(self, *, at_end: bool = False) -> None:
        """A refresh has healed nothing while another state that holds the old value has yet to be recorded."""
        heard = self._decided.keys() - self.checking.keys() if at_end else set()
        healed, undecided, held = {}, set[str](), dict[str, Collection[Finding]]()
        for name, findings in self._healed.items():
            holders = self.parts.scanner.index.targets_holding
            doubted = {f.owner for f in findings for old, _ in f.old_to_new if set(holders(old)) - {name} - heard}
            healed[name] = [finding for finding in findings if finding.owner not in doubted]
            if doubted and not at_end:
                held[name] = [finding for finding in findings if finding.owner in doubted]
                undecided.update(key_of(finding, self._decided[name].record.key_name) for finding in held[name])
        self._healed = held
        if notifier := self._notifier:
            until = self.result.held_until = notifier.update_incidents(healed, undecided)
            held_for = (until - self.parts.clock()).total_seconds() if until else float("inf")
            self.parts.pipelines.activity.page_at = time.monotonic() + held_for
        self._deliver()
        if self._attributable:
            self.start(self._attribute())

    def lock(self, decision: Decision) -> bool:
        """Before Terraform runs for it."""
        if not (locked := self._recorder.lock_again(decision.record)):
            self._skip({decision.record.name})
        return locked

    def save_plans(self, record: TargetRecord) -> bool:
        return self._recorder.save_plans(record)

    async def _notify_at_end(self) -> None:
        self.notify(at_end=True)

    async def _follow(self, found: Discovery) -> set[str]:
        return await follow_states(self.parts.store, found.targets, found.failures, self.parts.configuration)

    def _next_in_turn(self, moved: Collection[str], names: Collection[str]) -> list[Target]:
        """The targets beside `names` whose pipelines wait for one that may have been mended."""
        parts = self.parts
        if not (moved and any(entry.pipeline for entry in parts.entries)):
            return []
        return [
            parts.scanner.listed[name]
            for name, record in parts.store.targets.records().items()
            if record.pipeline and name in parts.scanner.listed and name not in names and parts.shard.has(name)
            if any(each.target in moved for finding in record.findings for each in finding.action.after)
        ]

    def _owner_named(self, name: str) -> Target | None:
        """None while we run Terraform for it: its lock is then ours, and no reason to wait."""
        decision = self._decided.get(name)
        return None if decision and decision.needs_terraform else self.parts.scanner.listed.get(name)

    def _after_reload(
        self, scans: Sequence[Scan | ScanFailure], earlier: Mapping[str, DoneThisCycle]
    ) -> list[Scan | ScanFailure]:
        """Only we know how a refresh went. The other targets are left to the new configuration."""
        if self._revisit:  # the new cycle may have come too early for what Terraform found
            self._revisit((name for name, done in earlier.items() if done.refresh or done.planned), 0)
        refreshed = {name for name, done in earlier.items() if done.refresh}
        if left := {scan.target.name for scan in scans} - refreshed:
            self.result.complete = False
            for name in left:
                self.checking.pop(name, None)
                self.result.reports.pop(name, None)
        kept = (scan for scan in scans if scan.target.name in refreshed)
        return [self.with_ignore_rules_in_force(scan) if isinstance(scan, Scan) else scan for scan in kept]

    def _deliver(self) -> None:
        async def deliver(delivery: Awaitable[None]) -> None:
            await delivery
            if self._notifier is not notifier:  # a reload has stopped it, perhaps halfway
                self.notify()

        notifier = self._notifier
        for delivery in notifier.deliveries(self.result.usage) if notifier else ():
            self.start(deliver(delivery))

    async def _attribute(self) -> None:
        if await self.parts.attributor.explain_incidents(dict(self._attributable), self.parts.store):
            self._deliver()
        self.result.reports |= self.parts.attributor.explained(self.result.reports, self.parts.store)

    def _skip(self, names: set[str]) -> None:
        self.result.busy |= names
        for name in names:
            self.checking.pop(name, None)
        for name in names & self.result.reports.keys():
            self.result.reports[name] = replace(self.result.reports[name], refresh=_BUSY, waiting=None)

    def _notice_hung_runs(self, locked: set[str]) -> None:
        """Nobody alerts on a target whose lock holder hangs, so a cycle that passes it by must not count as good."""
        now, limit = self.parts.clock(), self.parts.longest_work + _QUEUEING
        if hung := [name for name, at in self.parts.store.targets.note_busy(locked, now).items() if now - at > limit]:
            what = f"another run has held {some(hung)} for over {format_duration(limit)} with no result"
            self._fail(ReconcilerError(f"{what}, so nothing alerts there; stop that run"))

    def _fail(self, error: Exception) -> None:
        self.result.lost_connection |= isinstance(error, NoConnectionError)
        where = {} if isinstance(error, ReconcilerError) else {"at": origin(error)}
        log.error("part of a cycle failed", error=describe(error), **where)
        if describe(error) not in self.result.faults:
            self.result.faults.append(describe(error))
