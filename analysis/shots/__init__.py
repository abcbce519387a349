"""Detection of shots: the spans between cuts, dissolves and fades."""

from typing import Literal, NamedTuple

type Transition = Literal["start", "cut", "gradual"]


class Shot(NamedTuple):
    start_s: float
    end_s: float
    transition: Transition
    """How the shot begins. A dissolve or a fade is split at its middle."""
