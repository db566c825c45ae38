"""Incidents, deliveries and silences."""

from collections.abc import Iterable
from dataclasses import asdict, fields, replace
from datetime import datetime

import sqlalchemy as sa

from reconciler.incidents import Delivery, Incident, Silence
from reconciler.store.database import Database, dump, load
from reconciler.store.history import in_batches
from reconciler.store.tables import deliveries, incidents, silences

_DELIVERY = [deliveries.c[field.name] for field in fields(Delivery)]


class IncidentLog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self, resolved_since: datetime | None = None) -> dict[str, Incident]:
        """Each key's newest incident, if it is unfinished or resolved since then."""
        condition: sa.ColumnElement[bool] = incidents.c.finished == sa.false()
        if resolved_since:
            condition |= incidents.c.resolved_at >= resolved_since
        return {incident.key: incident for incident in reversed(self._select(condition))}

    def recent(self, limit: int | None = None, key: str | None = None) -> list[Incident]:
        return self._select(incidents.c.key == key if key else sa.true(), limit)

    def save(self, changed: Iterable[Incident]) -> None:
        with self._database.transaction() as connection:
            for incident in changed:
                row = {
                    "key": incident.key,
                    "resolved_at": incident.resolved_at,
                    "data": dump(replace(incident, id=None)),
                }
                if incident.id is not None:
                    connection.execute(incidents.update().where(incidents.c.id == incident.id).values(row))
                    continue
                # The new incident takes over whatever its key still owes.
                connection.execute(incidents.update().where(incidents.c.key == incident.key).values(finished=True))
                connection.execute(incidents.insert().values(finished=False, **row))

    def finish(self, ids: Iterable[int]) -> None:
        for batch in in_batches(ids):
            with self._database.transaction() as connection:
                connection.execute(incidents.update().where(incidents.c.id.in_(batch)).values(finished=True))

    def deliveries(self, keys: Iterable[str]) -> dict[tuple[str, str], list[Delivery]]:
        """By key and sink, oldest first."""
        found: dict[tuple[str, str], list[Delivery]] = {}
        for batch in in_batches(keys):
            with self._database.transaction() as connection:
                query = sa.select(*_DELIVERY).where(deliveries.c.key.in_(batch)).order_by(deliveries.c.id)
                for row in connection.execute(query).mappings():
                    found.setdefault((row["key"], row["sink"]), []).append(Delivery(**row))
        return found

    def record(self, sent: Iterable[Delivery]) -> None:
        """Each replaces the unconfirmed attempt before it, if there is one."""
        with self._database.transaction() as connection:
            for delivery in sent:
                connection.execute(_attempts(delivery))
                connection.execute(deliveries.insert().values(asdict(delivery)))

    def withdraw(self, attempts: Iterable[Delivery]) -> None:
        with self._database.transaction() as connection:
            for attempt in attempts:
                connection.execute(_attempts(attempt))

    def silences(self, active_at: datetime | None = None) -> list[Silence]:
        query = silences.select().where(silences.c.expires_at > active_at if active_at else sa.true())
        with self._database.transaction() as connection:
            return [Silence(**row) for row in connection.execute(query.order_by(silences.c.id)).mappings()]

    def add_silence(self, silence: Silence) -> Silence:
        row = {name: value for name, value in asdict(silence).items() if name != "id"}
        with self._database.transaction() as connection:
            return replace(silence, id=connection.scalar(silences.insert().values(row).returning(silences.c.id)))

    def expire_silence(self, silence_id: int, now: datetime) -> bool:
        active = (silences.c.id == silence_id) & (silences.c.expires_at > now)
        with self._database.transaction() as connection:
            return bool(connection.execute(silences.update().where(active).values(expires_at=now)).rowcount)

    def _select(self, condition: sa.ColumnElement[bool], limit: int | None = None) -> list[Incident]:
        """Newest first."""
        query = sa.select(incidents.c.id, incidents.c.data).where(condition).order_by(incidents.c.id.desc())
        with self._database.transaction() as connection:
            rows = connection.execute(query.limit(limit)).all()
        return [replace(load(Incident, data), id=id_) for id_, data in rows]


def _attempts(delivery: Delivery) -> sa.Delete:
    same = (deliveries.c.key == delivery.key) & (deliveries.c.sink == delivery.sink)
    return deliveries.delete().where(same & (deliveries.c.confirmed == sa.false()))
