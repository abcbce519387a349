"""Start an installation: home directory, database, Django, schema and starter model."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import django
from django.db import OperationalError, connections

from mediaindex.core import config, home, locks, oidc_config, periodic, schema
from mediaindex.core.errors import SetupError
from mediaindex.core.postgres import server

RESTART_INTERVAL_S = 2


@contextmanager
def connect_database() -> Iterator[None]:
    """Set up Django during the block, starting the embedded PostgreSQL if it is used."""
    config.validate_environment()
    oidc_config.get_oidc_config()
    oidc_config.get_token_days()
    home.prepare_home()
    os.environ["DJANGO_SETTINGS_MODULE"] = "mediaindex.settings"
    with nullcontext() if config.get_database_url() else server.run_server():
        django.setup()
        try:
            yield
        except OperationalError as error:
            raise SetupError(f"The database is not available: {error}") from error
        finally:
            connections.close_all()


@contextmanager
def open_installation() -> Iterator[None]:
    """Like `connect_database`, and also migrate the schema and install the starter model."""
    with connect_database():
        locks.acquire_shared_lock(locks.Lock.COMMAND)  # mutually exclusive with a restore
        update_installation()
        yield


def update_installation() -> None:
    from mediaindex.review import upgrade
    from mediaindex.scoring import registry

    with locks.hold_lock(locks.Lock.SCHEMA):
        schema.migrate_schema()
        registry.install_starter()
        upgrade.rebuild_pending_movies()


def watch_postgres() -> AbstractContextManager[None]:
    """Return a context that restarts the embedded PostgreSQL whenever it exits."""
    if config.get_database_url():
        return nullcontext()
    return periodic.run_periodically(
        "Starting PostgreSQL", lambda check: server.restart_if_stopped(), RESTART_INTERVAL_S
    )
