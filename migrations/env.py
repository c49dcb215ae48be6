"""Alembic runs inside the transaction that `skillratchet.archive.migrate` has opened."""

from alembic import context

from skillratchet.archive.tables import Table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Table.metadata,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
