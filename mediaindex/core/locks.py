"""PostgreSQL advisory locks. They work across hosts, and are released with their connection."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from django.db import connection


class Lock(IntEnum):
    SCHEMA = 0x6D690001
    WORKER = 0x6D690002  # key: the worker's id
    FIRST_ADMIN = 0x6D690003
    INGEST = 0x6D690004
    CONTENT = 0x6D690005  # key: a prefix of the checksum
    SCAN = 0x6D690006  # key: the library's id
    WEBHOOK = 0x6D690007  # key: the webhook's id
    COMMAND = 0x6D690008  # shared by every command that uses the database
    DESCRIPTIONS = 0x6D690009
    STORAGE_TOKEN = 0x6D69000A
    ADMINS = 0x6D69000B
    NEW_WEBHOOK = 0x6D69000C
    SIGN_IN = 0x6D690020  # key: a hash of the submitted username


def acquire_lock(lock: Lock, key: int = 0) -> None:
    _enable_keepalives()
    _call_lock_function("pg_advisory_lock", lock, key)


def acquire_transaction_lock(lock: Lock, key: int = 0) -> None:
    _call_lock_function("pg_advisory_xact_lock", lock, key)


@contextmanager
def hold_lock(lock: Lock, key: int = 0) -> Iterator[None]:
    acquire_lock(lock, key)
    try:
        yield
    finally:
        _call_lock_function("pg_advisory_unlock", lock, key)


@contextmanager
def try_lock(lock: Lock, key: int = 0) -> Iterator[bool]:
    """Try to acquire `lock` without blocking, and yield whether it was acquired."""
    _enable_keepalives()
    is_acquired = _call_lock_function("pg_try_advisory_lock", lock, key)
    try:
        yield bool(is_acquired)
    finally:
        if is_acquired:
            _call_lock_function("pg_advisory_unlock", lock, key)


def acquire_shared_lock(lock: Lock) -> None:
    _enable_keepalives()
    _call_lock_function("pg_advisory_lock_shared", lock, 0)


def acquire_shared_transaction_lock(lock: Lock) -> None:
    _call_lock_function("pg_advisory_xact_lock_shared", lock, 0)


def list_held_keys(lock: Lock) -> list[int]:
    with connection.cursor() as cursor:
        cursor.execute(
            """
            SELECT objid FROM pg_locks
            WHERE locktype = 'advisory' AND granted AND classid = %s
              AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
            """,
            [int(lock)],
        )
        return [key for (key,) in cursor.fetchall()]


def _enable_keepalives() -> None:
    """Shorten TCP keepalives: by default a dead host would hold its locks for two hours."""
    with connection.cursor() as cursor:
        cursor.execute("SET tcp_keepalives_idle = 60; SET tcp_keepalives_interval = 10")


def _call_lock_function(function: str, lock: Lock, key: int) -> object:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(%s, %s)", [int(lock), key])
        return cursor.fetchone()[0]


def get_content_key(checksum: str) -> int:
    """Return the key of `Lock.CONTENT`, which guards a movie's stored files and rows."""
    return int(checksum[:7], 16)
