"""Bring the incidents up to date, and tell each sink, on its own thread, what it is owed."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import ExitStack
from functools import partial

from reconciler.alerts.courier import BUDGET_SECONDS, Courier, Outlet, Tally
from reconciler.alerts.due import due
from reconciler.alerts.lane import Lane
from reconciler.alerts.lifecycle import REOPENING_WINDOW, Rules, advance
from reconciler.config.quieting import QuietWindow
from reconciler.incidents import Delivery, Incident, Notice, Silence
from reconciler.model import Finding
from reconciler.store import Store


class Dispatcher:
    def __init__(
        self, store: Store, outlets: Sequence[Outlet], courier: Courier, rules: Rules, quiet: Sequence[QuietWindow]
    ) -> None:
        self.store, self.outlets, self.courier, self.rules, self.quiet = store, outlets, courier, rules, quiet
        self._lanes = {outlet.name: Lane(outlet.name, partial(self._deliver, outlet)) for outlet in outlets}

    def update_incidents(self, healed: Mapping[str, Iterable[Finding]]) -> None:
        store = self.store
        with store.locks.holding("incidents"):
            now = self.courier.clock()
            latest = store.incidents.latest(resolved_since=now - REOPENING_WINDOW)
            store.incidents.save(advance(latest, store.targets.records(), healed, self.rules, now))
            self._finish()

    def deliver(self, tallies: Mapping[str, Tally]) -> list[Future[None]]:
        return [lane.request(tallies[name]) for name, lane in self._lanes.items()]

    def close(self) -> None:
        for lane in self._lanes.values():
            lane.close()

    def _finish(self) -> None:
        """Retire the incidents that have ended and owe no sink anything."""
        log, locks = self.store.incidents, self.store.locks
        ended = {key: incident for key, incident in log.latest().items() if incident.resolved_at}
        with ExitStack() as held:
            for outlet in self.outlets if ended else ():
                # A delivery under way may yet announce one of them, and its resolve would then be lost.
                if not locks.acquire(f"sink {outlet.name}"):
                    return
                held.callback(locks.release, f"sink {outlet.name}")
            said, incidents = log.deliveries(ended), list(ended.values())
            owing = {notice.incident.key for outlet in self.outlets for notice in self._owed(outlet, incidents, said)}
            log.finish(incident.id or 0 for incident in incidents if incident.key not in owing)

    def _deliver(self, outlet: Outlet, tally: Tally) -> None:
        # What is owed is worked out under the lock, so that overlapping runs never send it twice.
        with self.store.locks.holding(f"sink {outlet.name}", patience=3 * BUDGET_SECONDS):
            incidents = self.store.incidents.latest()
            notices = self._owed(outlet, list(incidents.values()), self.store.incidents.deliveries(incidents))
            if tally.kept_alive:
                notices = [notice for notice in notices if notice.event != "keepalive"]
            self.courier.deliver(outlet, notices, tally)
            tally.kept_alive = tally.kept_alive or not tally.undelivered

    def _owed(
        self, outlet: Outlet, incidents: Sequence[Incident], said: Mapping[tuple[str, str], Sequence[Delivery]]
    ) -> list[Notice]:
        now = self.courier.clock()
        mutes: list[Silence | QuietWindow] = [*(self.store.incidents.silences(now) if incidents else ()), *self.quiet]
        notices = (
            due(i, said.get((i.key, outlet.name), ()), outlet.audience, now, muted=any(m.covers(i, now) for m in mutes))
            for i in incidents
        )
        return [notice for notice in notices if notice]
