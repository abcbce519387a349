"""An inconsistency found by `mediaindex verify`."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    subject: str
    problem: str
    remedy: str
    """A description of `repair`, or of the manual fix if `repair` is None."""
    repair: Callable[[], object] | None = None
