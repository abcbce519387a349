"""Optimistic locking for rows that have no revision column."""

import hashlib

from mediaindex.core.errors import ConflictError


def compute_revision(*values: object) -> str:
    """Return a digest that changes with any of `values`, which need a stable `repr`."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


def check_revision(current: object, expected: object, subject: str) -> None:
    """Raise `ConflictError`, naming `subject`, unless the two revisions are equal."""
    if current != expected:
        raise ConflictError(
            f"Someone changed {subject} after you loaded it, so your change was not saved."
        )
