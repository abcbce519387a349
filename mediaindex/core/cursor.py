"""The keyset cursor of lists that are ordered by a score and then by id."""

from typing import NamedTuple, Self

# Scores are in [-1, 1], apart from the rounding error of half-precision embeddings.
_MAX_ABSOLUTE_SCORE = 2


class Cursor(NamedTuple):
    """The sort key of a page's last row. Unlike an offset, it is stable under inserts."""

    score: float
    id: int

    def __str__(self) -> str:
        return f"{self.score!r}_{self.id}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """Invert `str`. Raise `ValueError` if `text` is malformed or out of range."""
        score, id_ = text.split("_")
        cursor = cls(float(score), int(id_))
        if not (abs(cursor.score) <= _MAX_ABSOLUTE_SCORE and 0 <= cursor.id < 2**63):
            raise ValueError(f"cursor {text!r} is out of range")
        return cursor
