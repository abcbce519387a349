"""Bulk transfer of shot vectors in the binary format of pgvector's `halfvec`."""

import struct
from collections.abc import Sequence

import numpy as np
from django.db import connection
from psycopg import sql

_HEADER = struct.Struct(">HH")  # the dimension count, and a reserved field


def copy_vectors(table: str, keys: Sequence[tuple[int, int]], vectors: np.ndarray) -> None:
    """Insert a row for each of `keys`, which are pairs of a shot id and a feature set id."""
    statement = sql.SQL("COPY {} (shot_id, feature_set_id, vector) FROM STDIN (FORMAT binary)")
    header = _HEADER.pack(vectors.shape[1], 0)
    with connection.wrap_database_errors, connection.cursor() as cursor:  # noqa: SIM117
        with cursor.copy(statement.format(sql.Identifier(table))) as stream:
            stream.set_types(["bigint", "bigint", "bytea"])
            for key, vector in zip(keys, vectors.astype(">f2"), strict=True):
                stream.write_row((*key, header + vector.tobytes()))


def parse_vectors(values: Sequence[bytes]) -> np.ndarray:
    """Return a row for each of `values`, which are results of SQL's `halfvec_send`."""
    return np.array([np.frombuffer(value, ">f2", offset=_HEADER.size) for value in values])
