"""Alembic's entry point. `database.py` supplies the connection, already in a transaction."""

from alembic import context

from reconciler.store.tables import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
with context.begin_transaction():
    context.run_migrations()
