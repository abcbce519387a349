"""Bulk inserts and updates that bypass the ORM."""

import json
from collections.abc import Iterable, Mapping, Sequence

from django.db import connection, models
from psycopg import sql


def copy_rows(
    model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[object]]
) -> None:
    """Insert `rows` with COPY: faster than `bulk_create`, but it returns no ids."""
    statement = sql.SQL("COPY {} ({}) FROM STDIN").format(
        sql.Identifier(model._meta.db_table), sql.SQL(", ").join(map(sql.Identifier, columns))
    )
    with connection.wrap_database_errors, connection.cursor() as cursor:  # noqa: SIM117
        with cursor.copy(statement) as stream:
            for row in rows:
                stream.write_row(row)


def update_rows(model: type[models.Model], rows: Sequence[Mapping[str, object]]) -> None:
    """Update the same columns of `rows`, matched by `id`. Much faster than `bulk_update`."""
    if not rows:
        return
    columns = [sql.Identifier(name) for name in rows[0] if name != "id"]
    statement = sql.SQL(
        "UPDATE {0} AS known SET {1} FROM jsonb_populate_recordset(NULL::{0}, %s::jsonb) AS given"
        " WHERE known.id = given.id"
    ).format(
        sql.Identifier(model._meta.db_table),
        sql.SQL(", ").join(sql.SQL("{0} = given.{0}").format(column) for column in columns),
    )
    with connection.cursor() as cursor:
        cursor.execute(statement.as_string(), [json.dumps(rows)])
