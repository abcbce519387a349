"""Grouped train/test splits and cross-validation folds."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from analysis.core.concepts import VIOLENCE
from analysis.models import Model
from analysis.training.movies import TrainingMovie

TEST_FRACTION = 0.25
FOLD_COUNT = 3


class TrainTestSplit(NamedTuple):
    training: list[TrainingMovie]
    test: list[TrainingMovie]


def shuffle_groups(groups: Iterable[str]) -> list[str]:
    """Return the distinct `groups` in a pseudo-random order that depends only on their names."""
    return sorted(set(groups), key=lambda group: hashlib.sha256(group.encode()).digest())


def filter_unseen(movies: Sequence[TrainingMovie], *models: Model) -> list[TrainingMovie]:
    """Return the movies of the groups that none of `models` was trained on."""
    seen = {movie.group for movie in movies if any(m.has_seen(movie.checksum) for m in models)}
    return [movie for movie in movies if movie.group not in seen]


def split_train_test(movies: Sequence[TrainingMovie], production: Model) -> TrainTestSplit:
    """Hold out `TEST_FRACTION` of each class's groups, among those that `production` never saw.

    Only groups with a completely labelled movie are held out, since evaluation uses no others.
    """
    complete = [movie for movie in movies if movie.is_complete(VIOLENCE)]
    unseen = {movie.group for movie in filter_unseen(movies, production)}
    held_out: set[str] = set()
    for groups in _group_by_class(complete):
        group_count = max(round(len(groups) * TEST_FRACTION), len(groups) > 1)
        held_out.update([group for group in groups if group in unseen][:group_count])
    return TrainTestSplit(
        [movie for movie in movies if movie.group not in held_out],
        [movie for movie in movies if movie.group in held_out],
    )


def assign_folds(
    movies: Sequence[TrainingMovie], count: int = FOLD_COUNT
) -> list[list[TrainingMovie]]:
    """Return up to `count` folds, stratified by class and grouped by `group`."""
    groups = [group for groups in _group_by_class(movies) for group in groups]
    fold_of = {group: index % count for index, group in enumerate(groups)}
    folds = [[movie for movie in movies if fold_of[movie.group] == fold] for fold in range(count)]
    return [fold for fold in folds if fold]


def exclude_fold[Member](folds: Sequence[Sequence[Member]], fold: Sequence[Member]) -> list[Member]:
    return [member for other in folds if other is not fold for member in other]


def _group_by_class(movies: Sequence[TrainingMovie]) -> list[list[str]]:
    """Return the groups with positives, those with only negatives, and the unlabelled ones."""
    violent, negative = (
        {f.group for f in movies if f.has_label(VIOLENCE, is_present)}
        for is_present in (True, False)
    )
    rest = {movie.group for movie in movies} - violent - negative
    return [shuffle_groups(groups) for groups in (violent, negative - violent, rest)]
