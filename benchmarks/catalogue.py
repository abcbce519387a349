"""Builds a large catalogue: a few movies through the services, and the rest as SQL copies.

Call `build_catalogue` with Django set up in a dedicated home. A complete catalogue is reused.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
from django.db import connection, transaction

from benchmarks.movies import add_synthetic_movie
from mediaindex import models
from mediaindex.catalogue import embeddings
from mediaindex.core import config

MAX_ORIGINAL_COUNT = 100
USERNAME = "benchmark"

_ID_STRIDE = 1_000_000  # between the ids of one copy and the next
_COPIED_MODELS: list[Any] = [
    *(models.Movie, models.Location, models.FeatureSet, models.Shot, models.Result, models.Track),
    *(models.Segment, models.ShotScore, models.Decision, models.Scene, models.SignOff),
    *(
        models.Subtitles,
        models.Line,
        models.SearchIndexEntry,
        models.ShotEmbedding,
        models.ShotCode,
    ),
]
_ITEM_ID_SQL = f"item + copy * {_ID_STRIDE}"
_SAMPLE_KEY_SQL = f"(hashint8({_ITEM_ID_SQL}) & 1048575) / 1048576.0"
_IS_SAMPLED_SQL = f"{_SAMPLE_KEY_SQL} < {models.SearchIndexEntry.SAMPLED}"
_SHOT_IDS_SQL = f"(SELECT array_agg(shot + copy * {_ID_STRIDE}) FROM unnest(shots) shot)"
# SQL for the columns that differ in a copy. Track values are dropped: no search reads them.
_COLUMN_OVERRIDES = {
    "movie.checksum": "encode(sha256((checksum || copy)::bytea), 'hex')",
    "location.path": "('/' || copy)::bytea || path",
    "track.values": "''",
    "result.loudness_db": "''",
    "searchindexentry.item": _ITEM_ID_SQL,
    "searchindexentry.sample_key": f"CASE WHEN {_IS_SAMPLED_SQL} THEN {_SAMPLE_KEY_SQL} END",
    "searchindexentry.shots": _SHOT_IDS_SQL,
}
_SET_METADATA_SQL = """
UPDATE mediaindex_movie SET
    title = (ARRAY['The', 'Café', 'Último', 'Night', 'Red'])[1 + n % 5] || ' '
        || (ARRAY['River', 'Élan', 'Harbour', 'Winter', 'Road', 'Story', 'House'])[1 + n % 7]
        || ' ' || n,
    identifier = 'PRG-' || n,
    collection = CASE WHEN n % 3 = 0 THEN 'Drama' ELSE 'Séries ' || n % 47 END,
    year = 1950 + n % 73
FROM (SELECT id AS numbered, row_number() OVER (ORDER BY id) AS n FROM mediaindex_movie) numbers
WHERE id = numbered
"""


def build_catalogue(
    shot_count: int,
    vectors: np.ndarray | None = None,
    shots_per_movie: int = 1000,
    prepare: Callable[[], None] = lambda: None,
    add_movie: Callable[[int, int, models.User], object] = add_synthetic_movie,
) -> None:
    """With `vectors`, give every shot an embedding: first `vectors`, then random blends of them.

    `prepare` may change the original movies before they are copied.
    """
    home = config.get_home_dir()
    marker_path = home / f"catalogue-of-{shot_count}"
    if marker_path.exists():
        return
    if models.Movie.objects.exists():
        sys.exit(f"{home} holds another catalogue, or an unfinished one. Choose another.")
    user = models.User.objects.create_superuser(USERNAME)
    movie_count = shot_count // shots_per_movie
    original_count = next(
        count for count in range(MAX_ORIGINAL_COUNT, 0, -1) if movie_count % count == 0
    )
    print(f"Building {movie_count:,} films in {home}", file=sys.stderr)
    for index in range(original_count):
        add_movie(index, shots_per_movie, user)
    prepare()
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # no checks of foreign keys
        for model in _COPIED_MODELS:
            with _drop_indexes_temporarily(cursor, model._meta.db_table):
                _copy_rows(cursor, model, movie_count // original_count)
        cursor.execute(_SET_METADATA_SQL)
        if vectors is not None:
            _insert_embeddings(vectors)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    marker_path.touch()


def generate_embeddings(real_vectors: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """Yield `count` embeddings in blocks, in the order of the catalogue's shots."""
    rng = np.random.default_rng(0)
    yield real_vectors[:count].astype(np.float16)
    for start in range(len(real_vectors), count, 10_000):
        size = min(10_000, count - start)
        indices = rng.integers(len(real_vectors), size=(2, size))
        first, second = real_vectors[indices].astype(np.float32)
        blend = first + rng.random((size, 1), np.float32) * second
        blend += rng.standard_normal(blend.shape, np.float32) * 0.01
        yield (blend / np.linalg.norm(blend, axis=1, keepdims=True)).astype(np.float16)


def _copy_rows(cursor: Any, model: Any, copies: int) -> None:
    table, values = model._meta.db_table, {}
    for field in model._meta.concrete_fields:
        column = f'"{field.column}"'
        if field.primary_key or field.related_model in _COPIED_MODELS:
            values[column] = f"{column} + copy * {_ID_STRIDE}"
        elif not field.generated:
            values[column] = _COLUMN_OVERRIDES.get(
                f"{model._meta.model_name}.{field.column}", column
            )
    cursor.execute(f"CREATE TEMPORARY TABLE originals AS TABLE {table}")
    for copy in range(1, copies):
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(values)}) SELECT {', '.join(values.values())} "
            f"FROM originals, (SELECT {copy}::bigint AS copy) copies"
        )
    cursor.execute("DROP TABLE originals")
    cursor.execute(
        "SELECT setval(pg_get_serial_sequence(%s, %s), %s)",
        [table, model._meta.pk.column, copies * _ID_STRIDE],
    )


@contextmanager
def _drop_indexes_temporarily(cursor: Any, table: str) -> Iterator[None]:
    cursor.execute(
        "SELECT indexrelid::regclass, pg_get_indexdef(indexrelid) FROM pg_index "
        "WHERE indrelid = %s::regclass AND NOT indisunique",
        [table],
    )
    indexes = cursor.fetchall()
    for name, _ in indexes:
        cursor.execute(f"DROP INDEX {name}")
    yield
    for _, definition in indexes:
        cursor.execute(definition)


def _insert_embeddings(real_vectors: np.ndarray) -> None:
    shots = list(models.Shot.objects.order_by("id").values_list("id", "movie__feature_sets"))
    keys, encoder = iter(shots), embeddings.get_production_encoder()
    for block in generate_embeddings(real_vectors, len(shots)):
        embeddings.store_embeddings(list(islice(keys, len(block))), block, encoder)
