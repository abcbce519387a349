"""Inspect and apply database migrations."""

import logging
from collections.abc import Iterable

from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from mediaindex.core.errors import SetupError

logger = logging.getLogger(__name__)

NEEDS_PGVECTOR = (
    "An outside database needs pgvector, which its administrator adds with "
    "`CREATE EXTENSION vector`."
)

type MigrationKey = tuple[str, str]


def list_applied_migrations() -> list[MigrationKey]:
    return sorted(MigrationExecutor(connection).loader.applied_migrations)


def has_unknown_migrations(
    migrations: Iterable[MigrationKey], executor: MigrationExecutor | None = None
) -> bool:
    """Return whether `migrations` includes one that only a later release has."""
    on_disk = (executor or MigrationExecutor(connection)).loader.disk_migrations
    squashed = (key for migration in on_disk.values() for key in migration.replaces)
    return not set(migrations) <= {*on_disk, *squashed}


def create_schema(migrations: Iterable[MigrationKey]) -> None:
    """Migrate an empty database to exactly the state after `migrations`."""
    last_of_each_app = dict(sorted(migrations))
    MigrationExecutor(connection).migrate(list(last_of_each_app.items()))


def migrate_schema() -> None:
    executor = MigrationExecutor(connection)
    if has_unknown_migrations(executor.loader.applied_migrations, executor):
        raise SetupError("A later release of mediaindex has used this database. Upgrade this one.")
    if not executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return
    logger.info("Updating the database's tables")
    try:
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    except DatabaseError as error:
        raise SetupError(f"The tables could not be set up: {error}\n{NEEDS_PGVECTOR}") from error
