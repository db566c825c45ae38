"""Incidents, deliveries and silences."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from reconciler.model.incidents import SHARED_PAGE, Delivery, FailedDelivery, Incident, Silence
from reconciler.store.codec import decode, encode, to_row
from reconciler.store.database import Database, in_batches
from reconciler.store.row_cache import RowCache
from reconciler.store.tables import deliveries, failed_deliveries, failing_sinks, incidents, silences

_INSERT = incidents.insert()
_UPDATE = incidents.update().where(incidents.c.id == sa.bindparam("of_id"))
_SUPERSEDE = incidents.update().where(incidents.c.key == sa.bindparam("of_key")).values(finished=True)
_DROP_ATTEMPTS = deliveries.delete().where(
    deliveries.c.key == sa.bindparam("key"),
    deliveries.c.sink == sa.bindparam("sink"),
    deliveries.c.confirmed == sa.false(),
)


class IncidentLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = RowCache(_incident)

    def latest(self, resolved_since: datetime | None = None) -> dict[str, Incident]:
        """Each key's newest incident, if it is unfinished or resolved since then."""
        condition: sa.ColumnElement[bool] = incidents.c.finished == sa.false()
        if resolved_since:
            condition |= incidents.c.resolved_at >= resolved_since
        return {incident.key: incident for incident in reversed(self._cache.decoded(self._select(condition)).values())}

    def recent(self, limit: int | None = None, key: str | None = None) -> list[Incident]:
        return [_incident(*row) for row in self._select(incidents.c.key == key if key else sa.true(), limit)]

    def resolved_ids(self) -> list[int]:
        """The last to resolve comes first."""
        query = sa.select(incidents.c.id).where(incidents.c.resolved_at.is_not(None))
        return [id_ for (id_,) in self._database.rows(query.order_by(incidents.c.resolved_at.desc(), incidents.c.id))]

    def with_ids(self, ids: Iterable[int]) -> Iterator[Incident]:
        """In that order, and read a batch at a time, so that a search holds neither the store nor all of them."""
        for batch in in_batches(ids):
            rows = dict(self._select(incidents.c.id.in_(batch)))
            yield from (_incident(id_, rows[id_]) for id_ in batch if id_ in rows)

    def save(self, changed: Iterable[Incident]) -> None:
        # The statements are built once: building one costs several times as much as running it.
        with self._database.transaction() as connection:
            for incident in changed:
                data = encode(replace(incident, id=None))
                row = {"key": incident.key, "resolved_at": incident.resolved_at, "data": data}
                if incident.id is not None:
                    connection.execute(_UPDATE, row | {"of_id": incident.id})
                    continue
                # The new incident takes over whatever its key still owes.
                connection.execute(_SUPERSEDE, {"of_key": incident.key})
                connection.execute(_INSERT, row | {"finished": False})

    def finish(self, ids: Iterable[int]) -> None:
        for batch in in_batches(ids):
            with self._database.transaction() as connection:
                connection.execute(incidents.update().where(incidents.c.id.in_(batch)).values(finished=True))

    def deliveries(self, keys: Iterable[str]) -> dict[tuple[str, str], list[Delivery]]:
        """By key and sink, oldest first."""
        return self._deliveries(deliveries.c.key.in_(batch) for batch in in_batches(keys))

    def last_deliveries(self, keys: Iterable[str]) -> dict[tuple[str, str], list[Delivery]]:
        """The last that was confirmed and the last that was not, which are all that decides what a sink is owed."""
        last = sa.select(sa.func.max(deliveries.c.id)).group_by(*deliveries.c["key", "sink", "confirmed"])
        batches = (last.where(deliveries.c.key.in_(batch)).correlate(None) for batch in in_batches(keys))
        return self._deliveries(map(deliveries.c.id.in_, batches))

    def shared_pages(self) -> dict[tuple[str, str], list[Delivery]]:
        """The deliveries of every shared page."""
        return self._deliveries([deliveries.c.key.startswith(SHARED_PAGE)])

    def record(self, sent: Iterable[Delivery]) -> None:
        """Each replaces the unconfirmed attempt before it, if there is one."""
        insert = deliveries.insert()
        with self._database.transaction() as connection:
            for row in map(to_row, sent):
                connection.execute(_DROP_ATTEMPTS, row)
                connection.execute(insert, row)

    def withdraw(self, attempts: Iterable[Delivery]) -> None:
        with self._database.transaction() as connection:
            for attempt in attempts:
                connection.execute(_DROP_ATTEMPTS, {"key": attempt.key, "sink": attempt.sink})

    def record_failures(self, failures: Iterable[FailedDelivery]) -> None:
        """The last is kept for each incident and sink."""
        self._replace(failed_deliveries, failures)

    def failures(self, incident: Incident) -> list[FailedDelivery]:
        return self._failures(failed_deliveries, failed_deliveries.c.incident_id == incident.id)

    def mark_failing(self, failure: FailedDelivery) -> None:
        self._replace(failing_sinks, [failure])

    def mark_working(self, sink: str) -> None:
        with self._database.transaction() as connection:
            connection.execute(failing_sinks.delete().where(failing_sinks.c.sink == sink))

    def failing_sinks(self) -> dict[str, FailedDelivery]:
        """The last failure of each sink that has taken nothing since."""
        return {failure.sink: failure for failure in self._failures(failing_sinks, sa.true())}

    def silences(self, active_at: datetime | None = None) -> list[Silence]:
        query = silences.select().where(silences.c.expires_at > active_at if active_at else sa.true())
        return [decode(Silence, row._asdict()) for row in self._database.rows(query.order_by(silences.c.id))]

    def add_silence(self, silence: Silence) -> Silence:
        row = to_row(replace(silence, id=None))
        with self._database.transaction() as connection:
            return replace(silence, id=connection.scalar(silences.insert().values(row).returning(silences.c.id)))

    def expire_silence(self, silence_id: int, now: datetime) -> bool:
        active = (silences.c.id == silence_id) & (silences.c.expires_at > now)
        with self._database.transaction() as connection:
            return bool(connection.execute(silences.update().where(active).values(expires_at=now)).rowcount)

    def _deliveries(self, conditions: Iterable[sa.ColumnElement[bool]]) -> dict[tuple[str, str], list[Delivery]]:
        found: dict[tuple[str, str], list[Delivery]] = {}
        for condition in conditions:
            for row in self._database.rows(deliveries.select().where(condition).order_by(deliveries.c.id)):
                found.setdefault((row.key, row.sink), []).append(decode(Delivery, row._asdict()))
        return found

    def _failures(self, table: sa.Table, condition: sa.ColumnElement[bool]) -> list[FailedDelivery]:
        rows = self._database.rows(table.select().where(condition).order_by(table.c.at, table.c.sink))
        return [decode(FailedDelivery, row._asdict()) for row in rows]

    def _replace(self, table: sa.Table, failures: Iterable[FailedDelivery]) -> None:
        """The caller holds the sink's lock."""
        key = [column.name for column in table.primary_key]
        if rows := [*{tuple(row[name] for name in key): row for row in map(to_row, failures)}.values()]:
            with self._database.transaction() as connection:
                connection.execute(table.delete().where(*(table.c[name] == sa.bindparam(name) for name in key)), rows)
                connection.execute(table.insert(), rows)

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> Sequence[tuple[int, str]]:
        """Newest first."""
        query = sa.select(incidents.c.id, incidents.c.data).where(condition).order_by(incidents.c.id.desc())
        return self._database.rows(query.limit(limit))


def _incident(id_: int, data: str) -> Incident:
    return replace(decode(Incident, data), id=id_)
