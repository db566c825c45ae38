"""The first schema."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, DateTime, Integer, Text

revision = "0001"
down_revision = None

_NUMBERED: dict[str, dict[str, Any]] = {
    "contentions": {"target": Text, "since": DateTime},
    "incidents": {"key": Text, "resolved_at": DateTime, "finished": Boolean, "data": Text},
    "deliveries": {
        "key": Text,
        "incident_id": Integer,
        **dict.fromkeys(("sink", "event", "severity"), Text),
        "at": DateTime,
        "confirmed": Boolean,
        "facts": Text,
        "receipt": Text,
    },
    "silences": {
        **dict.fromkeys(("target", "address", "reason", "author"), Text),
        **dict.fromkeys(("created_at", "expires_at"), DateTime),
    },
    "refreshes": {"target": Text, "at": DateTime, "data": Text},
    "holdings": {
        **dict.fromkeys(("target", "value", "lineage", "attribute", "resource", "resource_id"), Text),
        **dict.fromkeys(("type", "account", "region"), Text),
        **dict.fromkeys(("first_seen", "released_at"), DateTime),
    },
}
_OPTIONAL = ("resolved_at", "receipt", "released_at")
_INDEXES = (
    ("incidents", "key"),
    ("incidents", "finished"),
    ("deliveries", "key"),
    ("refreshes", "target"),
    ("holdings", "target"),
    ("holdings", "value"),
)


def upgrade() -> None:
    op.create_table("targets", Column("name", Text, primary_key=True), Column("data", Text, nullable=False))
    texts = (Column(name, Text, nullable=False) for name in ("edition", "data"))
    op.create_table("shares", Column("target", Text, primary_key=True), *texts)
    for table, kinds in _NUMBERED.items():
        columns = [Column(name, kind, nullable=name in _OPTIONAL) for name, kind in kinds.items()]
        op.create_table(table, Column("id", Integer, primary_key=True), *columns, sqlite_autoincrement=True)
    for table, column in _INDEXES:
        op.create_index(f"ix_{table}_{column}", table, [column])
