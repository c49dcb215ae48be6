from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from skillratchet.archive.migrate import migrate
from skillratchet.archive.tables import Table
from tests.support import on_both_databases


@on_both_databases
def test_the_migrations_build_the_tables_of_the_code(archive):
    migrate(archive)
    with archive.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []
