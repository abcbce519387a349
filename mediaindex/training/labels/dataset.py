"""Load labelled movies in the form that training and evaluation take."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from math import inf

from django.db.models import Q, QuerySet

from analysis.core import spans
from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.spans import Span
from analysis.training import movies as training_movies
from mediaindex.core.text import to_printable
from mediaindex.models import Decision, Label, LabelSource, Movie, SignOff, TrainingFile
from mediaindex.models.review import SignOffState, Verdict
from mediaindex.review import gaps
from mediaindex.scoring.features import (
    FeatureRequirements,
    FeatureStore,
    MovieFeatureStore,
    TrainingFileFeatureStore,
)

_WHOLE_MOVIE = Span(0.0, inf)


@dataclass
class LabelledMovie:
    """One checksum, with the labels of every file that has it."""

    title: str
    duration_s: float | None
    stores: list[FeatureStore] = field(default_factory=list)
    group: str = ""
    imported: dict[training_movies.SpanLabel, int] = field(default_factory=dict)
    """Maps each label to the latest source id that has it, or 0 if a sign-off implies it."""
    decided: list[training_movies.SpanLabel] = field(default_factory=list)
    exhaustive: set[str] = field(default_factory=set)

    @property
    def checksum(self) -> str:
        """The content checksum or, until the file is decoded, its path."""
        return self.stores[0].checksum or self.title

    @property
    def display_key(self) -> str:
        """A printable name that, unlike `title`, is unique."""
        return to_printable(self.stores[0].path or f"{self.title} ({self.checksum[:12]})")

    def find_store(self, requirements: FeatureRequirements) -> FeatureStore | None:
        return next((store for store in self.stores if store.has_features(requirements)), None)

    def to_training_movie(self, requirements: FeatureRequirements) -> training_movies.TrainingMovie:
        # Ascending precedence: whole-movie labels before spans, then by source id, then wider
        # before narrower spans. Decisions override all imported labels.
        imported = sorted(
            self.imported,
            key=lambda label: (
                label.span != _WHOLE_MOVIE,
                self.imported[label],
                -label.span.duration_s,
                label.present,
            ),
        )
        labels = [*imported, *self.decided]
        ends_s = (label.span.end_s + 1 for label in labels if label.span != _WHOLE_MOVIE)
        duration_s = self.duration_s or max(ends_s, default=1.0)
        return training_movies.TrainingMovie(
            self.checksum,
            self.group or self.checksum,
            duration_s,
            [
                label._replace(span=span)
                for label in labels
                for span in spans.clip_spans([label.span], Span(0.0, duration_s))
            ],
            (self.find_store(requirements) or self.stores[0]).get_loader(requirements),
            frozenset(self.exhaustive),
        )


def list_sign_offs() -> QuerySet[SignOff]:
    return SignOff.objects.filter(state=SignOffState.SIGNED)


def compute_labels_key() -> str:
    """Return a hash of the evaluation data: the label sources and the sign-offs."""
    imports = LabelSource.objects.order_by("id").values_list("fingerprint")
    sign_offs = list_sign_offs().order_by("movie_id").values_list("movie", "signed_at")
    return hashlib.sha256(repr([*imports, *sign_offs]).encode()).hexdigest()


def load_labelled_movies() -> list[LabelledMovie]:
    active_decisions = Decision.objects.filter(stands=True)
    movies = Movie.objects.filter(
        Q(id__in=Label.objects.values("movie"))
        | Q(id__in=active_decisions.values("movie"))
        | Q(id__in=list_sign_offs().values("movie"))
    )
    by_checksum: dict[str, LabelledMovie] = {}
    by_movie_id, of_training_file = {}, {}
    for movie in movies.prefetch_related("feature_sets").order_by("id"):
        labelled = LabelledMovie(movie.title, movie.duration_s, [MovieFeatureStore(movie)])
        by_checksum[movie.checksum] = by_movie_id[movie.id] = labelled
    for training_file in TrainingFile.objects.order_by("id"):
        labelled = LabelledMovie(to_printable(training_file.path), training_file.duration_s)
        labelled = of_training_file[training_file.id] = by_checksum.setdefault(
            training_file.checksum or labelled.title, labelled
        )
        labelled.stores.append(TrainingFileFeatureStore(training_file))

    for label in Label.objects.order_by("id").iterator(5000):
        # Skip labels that were imported after the queries above.
        if target := by_movie_id.get(label.movie_id or 0) or of_training_file.get(
            label.training_file_id or 0
        ):
            _add_imported_label(target, label)
    decisions = defaultdict(list)
    for decision in active_decisions.order_by("id"):
        decisions[decision.movie_id].append(decision)
    for movie_id in decisions.keys() & by_movie_id.keys():
        by_movie_id[movie_id].decided = list(
            chain(*map(_iter_decision_labels, decisions[movie_id]))
        )
    for sign_off in list_sign_offs().filter(movie__in=by_movie_id).select_related("movie"):
        _apply_sign_off(by_movie_id[sign_off.movie_id], sign_off.movie)
    return list(by_checksum.values())


def _add_imported_label(labelled: LabelledMovie, label: Label) -> None:
    labelled.group = labelled.group or label.group
    if label.is_background:
        labelled.exhaustive.add(label.concept)
    else:
        span = _WHOLE_MOVIE if label.end_s is None else Span(label.start_s or 0.0, label.end_s)
        labelled.imported[
            training_movies.SpanLabel(span, label.concept, label.present, label.tag)
        ] = label.source_id


def _iter_decision_labels(decision: Decision) -> Iterator[training_movies.SpanLabel]:
    """Yield a decision's labels. Unlisted concepts may be present, so they get no label."""
    is_violent = decision.verdict != Verdict.REJECTED
    yield training_movies.SpanLabel(decision.span, VIOLENCE, is_violent)
    if is_violent:
        listed = (name for name in decision.concepts or () if name in CONCEPTS)
        yield from (training_movies.SpanLabel(decision.span, name, True) for name in listed)


def _apply_sign_off(labelled: LabelledMovie, movie: Movie) -> None:
    """Label the rest of a signed-off movie non-violent, except the spans that failed to decode."""
    undecoded = []
    if movie.problem:
        gaps_by_modality = gaps.find_gaps_by_modality(movie, movie.current_result)
        has_modality = {"picture": movie.kind != "sound", "sound": movie.has_sound}
        undecoded = [
            gap
            for modality, modality_gaps in gaps_by_modality.items()
            if has_modality[modality]
            for gap in modality_gaps
        ]
    if undecoded:
        decoded = spans.find_gaps(undecoded, Span(0.0, movie.duration_s))
        implied = {training_movies.SpanLabel(span, VIOLENCE, False): 0 for span in decoded}
        labelled.imported = implied | labelled.imported
    else:
        labelled.exhaustive.add(VIOLENCE)
