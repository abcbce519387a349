"""Verify that the database and the storage directory belong to the same installation.

Both hold one random token, which is replaced at each write of features or weights. An older copy of
the database therefore has an outdated token, and a database with another token deletes the
directory's, since the directory is then shared. A pair without a token gets one only when the
database references everything in the directory.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from django.db import connection, transaction

from mediaindex.core import locks, storage
from mediaindex.core.errors import SetupError
from mediaindex.models import FeatureSet, ModelVersion, Movie, StorageToken, TrainingFile

TOKEN_NAME = ".database-token"  # hidden, so that backups omit it
MOVIE_DIRECTORIES, TRAINING_FILE_DIRECTORIES = "movies/*/*", "training/*/*"
FEATURE_FILES, WEIGHTS_FILES = "movies/*/*/features-*", "models/*.safetensors"


@transaction.atomic
def is_paired() -> bool:
    locks.acquire_transaction_lock(locks.Lock.STORAGE_TOKEN)
    with suppress(OSError):
        token = storage.get_path(TOKEN_NAME).read_bytes()
        return any(token == row.value.encode() for row in StorageToken.objects.all())
    return False


@transaction.atomic
def renew_token() -> None:
    locks.acquire_transaction_lock(locks.Lock.STORAGE_TOKEN)
    token = secrets.token_hex(16)
    StorageToken.objects.update_or_create(defaults={"value": token})
    storage.save_file(TOKEN_NAME, token.encode())


def delete_token() -> None:
    try:
        storage.get_storage().delete_tree(TOKEN_NAME)
    except OSError as error:
        raise SetupError(
            f"Can't write {storage.get_path(TOKEN_NAME)}: {error.strerror}."
        ) from error


@transaction.atomic
def register_write() -> None:
    """Call when features or weights are added, outside any transaction that may roll back."""
    if is_paired():
        renew_token()
    else:
        delete_token()


def pair_if_consistent() -> None:
    """Create a token if every stored path has a row, unless movies exist but none is in storage."""
    if is_paired() or (Movie.objects.exists() and not _has_match(MOVIE_DIRECTORIES)):
        return
    if not find_unreferenced_names():
        renew_token()


def is_replaceable() -> bool:
    """Return whether the directory holds nothing of another database. Works without tables."""
    has_table = StorageToken._meta.db_table in connection.introspection.table_names()
    if has_table and is_paired():
        return True
    is_claimed = storage.get_size_bytes(TOKEN_NAME) is not None
    return not (
        is_claimed or _has_match(MOVIE_DIRECTORIES) or _has_match(TRAINING_FILE_DIRECTORIES)
    )


def find_unreferenced_names() -> list[str]:
    """Return the stored directories and files that no row refers to, none inside another."""
    # A job writes its files before its rows, so list the files first.
    movie_directories, training_file_directories, feature_files, weights_files = (
        sorted(storage.get_storage().iter_matches(pattern))
        for pattern in (MOVIE_DIRECTORIES, TRAINING_FILE_DIRECTORIES, FEATURE_FILES, WEIGHTS_FILES)
    )
    movies, training_files, versions = (
        set(model.objects.values_list("checksum", flat=True))
        for model in (Movie, TrainingFile, ModelVersion)
    )
    features = set(FeatureSet.objects.values_list("file", flat=True))
    return [
        *(name for name in movie_directories if name.split("/")[2] not in movies),
        *(name for name in training_file_directories if name.split("/")[2] not in training_files),
        *(name for name in feature_files if name.split("/")[2] in movies and name not in features),
        *(name for name in weights_files if Path(name).stem not in versions),
    ]


def _has_match(pattern: str) -> bool:
    return any(storage.get_storage().iter_matches(pattern))
