"""The display format of scores."""


def format_score(score: float | None) -> str:
    """Return `score` with three decimals, or "not analysed" for None.

    Scores are stored, thresholded and filtered in thousandths. With fewer decimals, a displayed
    score could fail a minimum or maximum that equals it.
    """
    return "not analysed" if score is None else f"{score:.3f}"
