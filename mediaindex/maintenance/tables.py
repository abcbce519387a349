"""Dump and load tables with COPY.

pg_dump must be at least as new as the server, and its output may not load on an older one.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import Any

from django.apps import apps
from django.db import connection
from psycopg.sql import SQL, Identifier

CHUNK_BYTES = 1 << 20
# Not backed up: these rows are specific to one installation, process or browser session.
TRANSIENT_TABLES = {
    "django_session",
    "mediaindex_restorepause",
    "mediaindex_signinattempt",
    "mediaindex_storagetoken",
    "mediaindex_upload",
    "mediaindex_worker",
}
_OWNED_NAME_PATTERN = "^(mediaindex|django|auth)_"


def list_tables() -> list[str]:
    models = apps.get_models(include_auto_created=True)
    return sorted(
        {model._meta.db_table for model in models if model._meta.managed} - TRANSIENT_TABLES
    )


def list_columns(table: str) -> list[str]:
    return _fetch_column(
        "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0"
        " AND NOT attisdropped AND attgenerated = '' ORDER BY attnum",
        table,
    )


def export_table(table: str, file: BufferedIOBase) -> None:
    """Write in binary, since formatting embeddings as text takes ten times as long."""
    statement = "COPY {} ({}) TO STDOUT (FORMAT binary)"
    with _open_copy_stream(statement, table, list_columns(table)) as stream:
        pending = bytearray()
        for row in stream:
            pending += row
            if len(pending) > CHUNK_BYTES:
                file.write(pending)
                pending.clear()
        file.write(pending)


def load_table(
    table: str, column_names: list[str], file: BufferedIOBase, *, is_binary: bool
) -> None:
    statement = "COPY {} ({}) FROM STDIN" + " (FORMAT binary)" * is_binary
    with _open_copy_stream(statement, table, column_names) as stream:
        while chunk := file.read(CHUNK_BYTES):
            stream.write(chunk)


def drop_all() -> None:
    """Drop this application's objects. Other tables and extensions are left in place."""
    _execute_statements(
        "DROP SCHEMA IF EXISTS dramatiq CASCADE",
        *_fetch_column(
            """
            SELECT format('DROP %%s IF EXISTS %%s CASCADE', type, identity)
            FROM pg_depend, pg_identify_object(classid, objid, 0)
            WHERE refclassid = 'pg_namespace'::regclass AND deptype = 'n' AND type <> 'sequence'
              AND refobjid = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
              AND regexp_replace(identity, '^[^.]*[.]', '') ~ %s
            """,
            _OWNED_NAME_PATTERN,
        ),
    )


@contextmanager
def prepare_bulk_load(tables: list[str]) -> Iterator[None]:
    """Truncate `tables`, and suspend their indexes, foreign keys and triggers in the block."""
    keys = _fetch_rows(
        """
        SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
               format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname,
                      pg_get_constraintdef(oid))
        FROM pg_constraint WHERE contype = 'f' AND confrelid = ANY(%s::regclass[])
        """,
        tables,
    )
    indexes = _fetch_rows(
        """
        SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
        FROM pg_index WHERE NOT indisunique AND NOT indisexclusion
          AND indrelid = ANY(%s::regclass[])
        """,
        tables,
    )
    quoted = [connection.ops.quote_name(table) for table in tables]
    triggers = [
        (f"ALTER TABLE {name} DISABLE TRIGGER USER", f"ALTER TABLE {name} ENABLE TRIGGER USER")
        for name in quoted
    ]
    steps = [*keys, *indexes, *triggers]
    _execute_statements(
        "SET CONSTRAINTS ALL IMMEDIATE",
        *(undo for undo, _ in steps),
        f"TRUNCATE {', '.join(quoted)}",
    )
    yield
    _execute_statements(*(redo for _, redo in reversed(steps)))
    _execute_statements(
        *_fetch_column(
            """
            SELECT format('SELECT setval(%%L, max(%%I)) FROM %%s', sequence, attname,
                          attrelid::regclass)
            FROM pg_attribute, pg_get_serial_sequence(attrelid::regclass::text, attname) AS sequence
            WHERE attrelid = ANY(%s::regclass[]) AND attidentity <> ''
            """,
            tables,
        ),
        f"ANALYZE {', '.join(quoted)}",
    )


@contextmanager
def _open_copy_stream(statement: str, table: str, column_names: list[str]) -> Iterator[Any]:
    query = SQL(statement).format(Identifier(table), SQL(", ").join(map(Identifier, column_names)))
    with connection.wrap_database_errors, connection.cursor() as cursor:  # noqa: SIM117
        with cursor.copy(query) as stream:
            yield stream


def _fetch_rows(query: str, parameter: Any) -> list[tuple[str, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(query, [parameter])
        return cursor.fetchall()


def _fetch_column(query: str, parameter: Any) -> list[str]:
    return [value for (value,) in _fetch_rows(query, parameter)]


def _execute_statements(*statements: str) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
