"""The minimum label counts for training each model kind."""

from collections.abc import Sequence

from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.errors import TrainingError
from analysis.training.movies import TrainingMovie

MIN_LABELS = 10
MIN_LABELS_PER_CLASS = 5
MIN_GROUPS = 2


def check_label_counts(kind: str, movies: Sequence[TrainingMovie]) -> None:
    """Raise `TrainingError` unless `movies` have enough labels for `kind`. No features are read."""
    labels = [label for movie in movies for label in movie.labels]
    if kind == "fusion":
        # It starts from the production version, so labels of a single class are enough.
        count = sum(label.concept in (VIOLENCE, *CONCEPTS) for label in labels)
        count += sum(len(movie.exhaustive) for movie in movies)
        if count < MIN_LABELS:
            raise TrainingError(
                f"Retraining needs at least {MIN_LABELS} labels, and there are {count} to learn "
                "from. Review some scenes, or import labels."
            )
        return
    for present, class_name in ((True, "violent"), (False, "not violent")):
        count = sum(label.concept == VIOLENCE and label.present == present for label in labels)
        groups = {movie.group for movie in movies if movie.has_label(VIOLENCE, present)}
        is_implied = not present and any(VIOLENCE in movie.exhaustive for movie in movies)
        if (count < MIN_LABELS_PER_CLASS and not is_implied) or len(groups) < MIN_GROUPS:
            raise TrainingError(
                f"`{kind}` needs at least {MIN_LABELS_PER_CLASS} spans labelled {class_name}, in "
                f"{MIN_GROUPS} films or groups, besides those kept for the test. "
                f"There are {count} in {len(groups)}."
            )
