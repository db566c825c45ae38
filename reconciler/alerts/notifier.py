"""Bring the incidents up to date, and tell each sink, on its own thread, what it is owed."""

from collections.abc import Awaitable, Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from reconciler.alerts.due import due
from reconciler.alerts.held import with_pipelines
from reconciler.alerts.lifecycle import REOPENING_WINDOW, Rules, advance
from reconciler.alerts.page_limit import within_limit
from reconciler.alerts.quieting import QuietWindow
from reconciler.alerts.shared_page import Owed
from reconciler.alerts.sink_worker import BUDGET_SECONDS, SinkUsage, SinkWorker
from reconciler.model.findings import Finding
from reconciler.model.incidents import Delivery, Incident, Notice, Silence
from reconciler.model.records import TargetRecord
from reconciler.store import Store
from reconciler.util.clock import Clock

_MOST_ROUNDS = 4  # the resolves, the pages that they make room for, a new shared page, and the old one's resolve


@dataclass(frozen=True, slots=True)
class Notifier:
    store: Store
    workers: Sequence[SinkWorker]
    rules: Rules
    quiet: Sequence[QuietWindow]
    clock: Clock
    configuration: str = ""  # its `identity`

    def update_incidents(
        self, healed: Mapping[str, Iterable[Finding]], undecided: Collection[str] = ()
    ) -> datetime | None:
        """Returns when the next page that waits for a pipeline is due."""
        store = self.store
        with store.locks.holding("incidents"):
            now, records = self.clock(), store.targets.records()
            latest = store.incidents.latest(resolved_since=now - REOPENING_WINDOW)
            incidents = self.advanced(latest, records, healed, undecided, now)
            store.incidents.save(incident for incident in incidents if incident != latest.get(incident.key))
            self._finish()
        return min((i.hold.until for i in incidents if i.hold and i.hold.until > now), default=None)

    def advanced(
        self,
        latest: Mapping[str, Incident],
        records: Mapping[str, TargetRecord],
        healed: Mapping[str, Iterable[Finding]],
        undecided: Collection[str],
        now: datetime,
    ) -> list[Incident]:
        """The incidents that have changed, and the open ones that a pipeline may mend. It writes nothing."""
        changed = {each.key: each for each in advance(latest, records, healed, self.rules, now, undecided)}
        ours = {name for name, record in records.items() if record.is_of(self.configuration)}
        piped = {name for name in ours if records[name].pipeline}
        still_open = {key: incident for key, incident in latest.items() if not incident.resolved_at}
        concerned = [
            incident
            for incident in (still_open | changed).values()
            if not piped.isdisjoint(incident.targets) or (incident.pipelines and not ours.isdisjoint(incident.targets))
        ]
        names = {name for incident in concerned for name in (*incident.targets, *incident.former_targets)}
        runs = self.store.runs.of_targets(records[name].key_name for name in names & records.keys())
        muted = self._muted(concerned, now)
        changed |= {i.key: with_pipelines(i, records, runs, now, muted=i.key in muted) for i in concerned}
        return list(changed.values())

    def deliveries(self, usage: Mapping[str, SinkUsage]) -> list[Awaitable[None]]:
        return [worker.take_turn(partial(self._deliver, worker), usage[worker.name]) for worker in self.workers]

    def _finish(self) -> None:
        """Retire the incidents that have ended and owe no sink anything."""
        log, locks = self.store.incidents, self.store.locks
        ended = {key: incident for key, incident in log.latest().items() if incident.resolved_at}
        with ExitStack() as held:
            for worker in self.workers if ended else ():
                # A delivery under way may yet announce one of them, and its resolve would then be lost.
                if not locks.acquire(f"sink {worker.name}"):
                    return
                held.callback(locks.release, f"sink {worker.name}")
            said, incidents = log.last_deliveries(ended), list(ended.values())
            owing = {notice.incident.key for worker in self.workers for notice in self._owed(worker, incidents, said)}
            log.finish(incident.id or 0 for incident in incidents if incident.key not in owing)

    def _deliver(self, worker: SinkWorker, usage: SinkUsage) -> None:
        # What is owed is worked out under the lock, so that overlapping runs never send it twice.
        with self.store.locks.holding(f"sink {worker.name}", timeout=3 * BUDGET_SECONDS):
            for _ in range(_MOST_ROUNDS):
                (notices, usage.postponed), sent = self._next_notices(worker), usage.sent
                if usage.kept_alive:
                    notices = [notice for notice in notices if notice.event != "keepalive"]
                worker.deliver(notices, self.store.incidents, usage)
                # A resolve makes room for another page, and that may end the shared one.
                if worker.subscription.role != "pager" or usage.sent == sent:
                    break
            usage.kept_alive = usage.kept_alive or not usage.undelivered

    def _next_notices(self, worker: SinkWorker) -> Owed:
        incidents = self.store.incidents.latest()
        said = self.store.incidents.last_deliveries(incidents)
        notices = self._owed(worker, list(incidents.values()), said)
        if worker.subscription.role != "pager":
            return Owed(notices)
        said |= self.store.incidents.shared_pages()
        own = {key: deliveries for (key, sink), deliveries in said.items() if sink == worker.name}
        return within_limit(notices, incidents.values(), own, worker.subscription, self.clock())

    def _owed(
        self, worker: SinkWorker, incidents: Sequence[Incident], said: Mapping[tuple[str, str], Sequence[Delivery]]
    ) -> list[Notice]:
        now = self.clock()
        owed = partial(due, subscription=worker.subscription, now=now)
        notices = [notice for i in incidents if (notice := owed(i, said.get((i.key, worker.name), ())))]
        muted = self._muted([n.incident for n in notices if n.event not in ("keepalive", "resolved")], now)
        unmuted = (
            owed(n.incident, said.get((n.incident.key, worker.name), ()), muted=True) if n.incident.key in muted else n
            for n in notices
        )
        return [notice for notice in unmuted if notice]

    def _muted(self, incidents: Sequence[Incident], now: datetime) -> set[str]:
        """A mute lasts until a check made after it: what we saw during a nightly stop says nothing of the morning."""
        mutes: list[Silence | QuietWindow] = [*(self.store.incidents.silences() if incidents else ()), *self.quiet]
        records = self.store.targets.records({name for incident in incidents for name in incident.targets})
        checked = {name: record.checked_at or now for name, record in records.items()}
        times = ((i, at) for i in incidents for at in {now, *(checked.get(n, now) for n in (i.target, *i.must_act))})
        muted = {incident.key for incident, at in times if any(mute.covers(incident, at) for mute in mutes)}
        # What no state of this configuration shows is not news for its sinks.
        others = {name for name, r in records.items() if r.unwatched or not r.is_of(self.configuration)}
        return muted | {incident.key for incident in incidents if others.issuperset(incident.holders)}
