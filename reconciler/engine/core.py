"""Lead targets through a cycle. Whatever is slow leaves the calling thread, so it delays only its own target."""

import threading
import time
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from reconciler import policy
from reconciler.alerts.dispatch import Dispatcher
from reconciler.config.refresh import Refresh
from reconciler.engine import bookkeeping
from reconciler.engine.bookkeeping import Result
from reconciler.engine.cycle import Cycle
from reconciler.engine.remediation import Remediation, held_back, open_questions
from reconciler.inspection import Inspection, Inspector
from reconciler.logs import log
from reconciler.model import RefreshResult, Severity
from reconciler.records import RefreshEntry, TargetRecord
from reconciler.refresh.workflow import Attempt
from reconciler.store import Store
from reconciler.targets import Discovery, Entry, Shard, Target, find_targets

_BUSY = RefreshResult("deferred", "another run is working on this target")
_PRUNE_EVERY = timedelta(hours=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    floor: Severity  # the least severe finding that a sink or a refresh acts on
    confirm_after: timedelta
    max_wait: timedelta
    retention: timedelta
    parallel_refreshes: int = 2
    shard: Shard = Shard()


class Engine:
    def __init__(
        self,
        entries: Sequence[Entry],
        inspector: Inspector,
        remediation: Remediation,
        store: Store,
        dispatcher: Dispatcher,
        settings: Settings,
        stop: threading.Event,
    ) -> None:
        self.entries, self.inspector, self.remediation = entries, inspector, remediation
        self.store, self.dispatcher, self.settings, self.stop = store, dispatcher, settings, stop
        self._confirming = ThreadPoolExecutor(1, "confirm")
        self._refreshing = ThreadPoolExecutor(settings.parallel_refreshes, "refresh")
        self._pruned_at: datetime | None = None

    def start(self, only: Sequence[Target] | None = None) -> Cycle:
        """Returns after the first read of every target, or of `only` these. `Cycle.wait` waits for the rest."""
        cycle, first = Cycle(self.store.locks, complete=only is None), Future[None]()
        cycle.track(first)
        try:
            self._begin(cycle, only)
        except Exception as error:  # noqa: BLE001 (the cycle reports it)
            first.set_exception(error)
        else:
            first.set_result(None)
        return cycle

    def close(self) -> None:
        """Waits for the work in hand."""
        self._confirming.shutdown()
        self._refreshing.shutdown()
        self.dispatcher.close()

    def _begin(self, cycle: Cycle, only: Sequence[Target] | None) -> None:
        results: list[Result] = []
        if only is None:
            started, discovery = self.inspector.clock(), find_targets(self.entries)
            results = self._account_for_entries(cycle, discovery, started)
            only = self.settings.shard.of(discovery).targets
        # Locked before they are read, so that nothing we decide rests on a view from before another run's refresh.
        busy = {target.name for target in only if not cycle.lock(target.name)}
        inspections = self._inspect(only)
        for inspection in inspections:
            name = inspection.target.name
            cycle.reports[name] = replace(inspection.report(), refresh=_BUSY if name in busy else None)
        ours = [inspection for inspection in inspections if inspection.target.name not in busy]
        unsure = {i.target.name: i for i in ours if self._needs_second_read(i)}
        if unsure:
            due = time.monotonic() + self.settings.confirm_after.total_seconds()
            cycle.track(self._confirming.submit(self._confirm, cycle, list(unsure.values()), due))
        self._decide(cycle, [(i, set()) for i in ours if i.target.name not in unsure], results)

    def _inspect(self, targets: Sequence[Target]) -> list[Inspection]:
        return self.inspector.inspect(targets, self.store.recall(target.name for target in targets))

    def _account_for_entries(self, cycle: Cycle, discovery: Discovery, started: datetime) -> list[Result]:
        """Record the entries that lead nowhere, and forget the targets that are gone."""
        shard, records, now = self.settings.shard, self.store.targets.records(), self.inspector.clock()
        failures = shard.of(discovery).failures
        cycle.reports |= {report.name: report for report in shard.of(discovery).reports()}
        results = [
            bookkeeping.failed(records.get(label) or TargetRecord(name=label), label, error, now, counts=True)
            for label, error in failures.items()
            if cycle.lock(label)
        ]
        current = {target.name for target in discovery.targets}
        labels = {entry.label for entry in self.entries}
        for name, record in records.items():
            # A target behind a failed listing is unknown, not gone; and one checked since we listed is just new.
            gone = name not in current and record.entry not in discovery.failures and shard.has(name)
            if gone and (record.checked_at or started) <= started and cycle.lock(name):
                if record.failures and name in labels:  # a glob that could not be listed before, and now can
                    self.store.targets.save([replace(record, failures=0, error=None, findings=())])
                else:
                    self.store.targets.forget([name], now)
                cycle.unlock(name)
        self.inspector.loader.keep_only(current)
        if self._pruned_at is None or now - self._pruned_at > _PRUNE_EVERY:
            self._pruned_at = now
            self.store.prune(now - self.settings.retention)
        return results

    def _seen_long_ago(self, inspection: Inspection) -> set[str]:
        waiting = inspection.record.waiting
        return {id_ for id_, since in waiting.items() if inspection.at - since >= self.settings.confirm_after}

    def _needs_second_read(self, inspection: Inspection) -> bool:
        if inspection.error or not self.settings.confirm_after:
            return False
        new = {finding.id for finding in bookkeeping.new_findings(inspection, self.settings.floor)}
        return not new <= self._seen_long_ago(inspection)

    def _confirm(self, cycle: Cycle, first: list[Inspection], due: float) -> None:
        if self.stop.wait(max(0.0, due - time.monotonic())):
            return
        second = self._inspect([inspection.target for inspection in first])
        seen = ({finding.id for finding in inspection.findings} for inspection in first)
        self._decide(cycle, list(zip(second, seen, strict=True)), [])

    def _decide(self, cycle: Cycle, reads: list[tuple[Inspection, set[str]]], results: list[Result]) -> None:
        # Before any refresh, which would erase the old addresses.
        self._observe([inspection for inspection, _ in reads])
        for inspection, seen_before in reads:
            rules = inspection.target.refresh
            if inspection.error is None:
                with inspection.containing_failure():
                    waits = self._waits(inspection, seen_before)
                    reason = held_back(inspection, rules) if rules else None
                    if rules and waits:
                        reason = reason or RefreshResult("deferred", next(iter(waits.values())))
                    if rules and not waits and (reason is None or open_questions(inspection, rules)):
                        cycle.track(self._refreshing.submit(self._remediate, cycle, inspection, rules))
                    else:
                        results.append(bookkeeping.succeeded(inspection, self.settings.floor, reason, waits))
            if inspection.error:
                results.append(self._failed(cycle, inspection))
        self._commit(cycle, results)

    def _waits(self, inspection: Inspection, seen_before: Collection[str]) -> dict[str, str]:
        new = bookkeeping.new_findings(inspection, self.settings.floor)
        if not new or not self.settings.confirm_after:
            return {}
        signs = policy.Signs(
            seen_before={*seen_before, *self._seen_long_ago(inspection)},
            lock_holder=inspection.target.source.lock_holder(),
            id_ages=bookkeeping.id_ages(inspection),
        )
        waits = policy.reasons_to_wait(new, signs, inspection.record.waiting, self.settings.max_wait, inspection.at)
        if waits and inspection.target.refresh:
            # Terraform will not run yet, so hold what it might heal or dismiss.
            reason = next(iter(waits.values()))
            held = (f for f in new if f.certainty == "suspected" or f.remedy == "refresh")
            since = inspection.record.waiting
            waits = {
                f.id: reason for f in held if inspection.at - since.get(f.id, inspection.at) < self.settings.max_wait
            } | waits
        return waits

    def _failed(self, cycle: Cycle, inspection: Inspection) -> Result:
        assert inspection.error is not None
        entry = inspection.target.entry.label
        return bookkeeping.failed(inspection.record, entry, inspection.error, inspection.at, counts=cycle.complete)

    def _remediate(self, cycle: Cycle, inspection: Inspection, rules: Refresh) -> None:
        if self.stop.is_set():
            return
        entry, result = inspection.target.entry.label, None
        with inspection.containing_failure():
            attempt = self.remediation.attend(
                inspection, rules, lambda r: self.store.targets.save([replace(r, entry=entry)])
            )
            self._log(inspection, attempt)
            if attempt.counts:
                candidates = policy.worth_refreshing(inspection.findings, rules)
                inspection.record = bookkeeping.counted(inspection.record, candidates, self.inspector.clock())
            result = bookkeeping.succeeded(inspection, self.settings.floor, attempt.result)
            if attempt.backup and attempt.counts:
                result = self._check_again(cycle, inspection, rules, attempt.result, result)
        self._commit(cycle, [result or self._failed(cycle, inspection)])

    def _check_again(
        self, cycle: Cycle, before: Inspection, rules: Refresh, refresh: RefreshResult, unchanged: Result
    ) -> Result:
        (after,) = self._inspect([before.target])
        if after.error is None:
            with after.containing_failure():
                # Our own refresh changes nothing that a plan has said.
                restamped = replace(before.record.settled, stamp=after.stamp)
                after.record = (
                    replace(before.record, settled=restamped) if refresh.outcome == "applied" else before.record
                )
                after.check()
                self.remediation.settle(after, rules)
                self._observe([after])
        if after.error:
            after.record = unchanged.record  # what we found before the refresh must still be told
            result = self._failed(cycle, after)
            result.report.refresh = refresh
            return result
        if refresh.outcome != "applied":
            return replace(unchanged, report=replace(after.report(), refresh=refresh))
        return bookkeeping.after_refresh(before, after, self.settings.floor, refresh)

    def _log(self, inspection: Inspection, attempt: Attempt) -> None:
        name, result = inspection.target.name, attempt.result
        if attempt.counts or (result.outcome != "skipped" and result != inspection.record.refresh):
            log.info("refresh", target=name, outcome=result.outcome, reason=result.reason)
            entry = RefreshEntry(
                target=name,
                at=self.inspector.clock(),
                outcome=result.outcome,
                reason=result.reason,
                changed=attempt.changed,
                backup=str(attempt.backup) if attempt.backup else None,
            )
            self.store.targets.log_refresh(entry)

    def _observe(self, inspections: Iterable[Inspection]) -> None:
        observations = (bookkeeping.observation(inspection) for inspection in inspections if not inspection.error)
        self.store.history.observe(observations, self.inspector.clock())

    def _commit(self, cycle: Cycle, results: Sequence[Result]) -> None:
        cycle.reports |= {result.report.name: result.report for result in results}
        self.store.targets.save([result.record for result in results])
        self.dispatcher.update_incidents({result.record.name: result.healed for result in results if result.healed})
        for result in results:
            cycle.unlock(result.record.name)
        for delivery in self.dispatcher.deliver(cycle.tallies):
            cycle.track(delivery)
