"""Count the files and movies that a search could not cover."""

from dataclasses import dataclass
from typing import NamedTuple

from django.db.models import Count, Exists, OuterRef, Q

from mediaindex.catalogue.embeddings import get_production_encoder, list_embedded_feature_sets
from mediaindex.models import Concept, Job, Movie, SearchIndexEntry, Slot, Subtitles
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.models.search import Unit
from mediaindex.search.dialogue_filters import list_checked_subtitles
from mediaindex.search.query_builder import QueryBuilder
from mediaindex.search.scope import MovieScope


class CoverageGap(NamedTuple):
    kind: str
    message: str
    concept: str | None = None


@dataclass(frozen=True)
class SearchCoverage:
    """File counts are global, since any unindexed file may match. Movie counts are scoped."""

    waiting: int
    failed: int
    partial: int
    not_analysed: dict[str, int]
    """For each queried concept, the number of movies that lack its score in whole or in part."""
    no_picture: int
    no_subtitles: int = 0
    unreadable_subtitles: int = 0
    awaiting_transcript: int = 0
    failed_transcripts: int = 0

    def list_gaps(self, labels: dict[str, str]) -> list[CoverageGap]:
        phrases = {
            "waiting": ("file", "is", "are", "still to be indexed"),
            "failed": ("file", "could", "could", "not be read"),
            "partial": ("film", "was", "were", "read only in part"),
            "no_picture": ("film", "has", "have", "no picture to compare"),
            "no_subtitles": ("film", "has", "have", "no subtitles to search"),
            "unreadable_subtitles": ("subtitle track", "could", "could", "not be read"),
            "awaiting_transcript": ("film", "is", "are", "still to be transcribed"),
            "failed_transcripts": ("film", "could", "could", "not be transcribed"),
        }
        gaps = [
            CoverageGap(kind, _format_count(count, *words))
            for kind, words in phrases.items()
            if (count := getattr(self, kind))
        ]
        for name, count in self.not_analysed.items():
            predicate = f"not fully analysed for {labels.get(name, name).lower()}"
            gaps.append(
                CoverageGap(
                    "not_analysed", _format_count(count, "film", "was", "were", predicate), name
                )
            )
        return gaps

    def describe(self) -> list[str]:
        labels = dict(Concept.objects.values_list("name", "label")) if self.not_analysed else {}
        return [gap.message for gap in self.list_gaps(labels)]


def measure_coverage(builder: QueryBuilder) -> SearchCoverage:
    query, scope = builder.query, builder.scope
    movies = Movie.objects.filter(scope.build_filter("id"))
    waiting, failed = count_unindexed_files() if query.film is None else (0, 0)
    no_picture = 0
    if query.by_picture:
        # Includes movies whose embeddings are still to be rewritten with production's encoder.
        feature_sets = list_embedded_feature_sets(get_production_encoder())
        no_picture = movies.exclude(Exists(feature_sets.filter(movie=OuterRef("pk")))).count()
    concepts = [name for name in query.concepts if name not in builder.dialogue.word_lists]
    entries = SearchIndexEntry.objects.filter(
        scope.build_filter(), unit=Unit.FILM, slot=Slot.VIOLENCE
    )
    unscored_counts = entries.exclude(movie__in=Movie.objects.filter(problem__gt="")).aggregate(
        **{
            f"n{i}": Count("item", filter=builder.build_not_analysed_filter(c))
            for i, c in enumerate(concepts)
        }
    )
    not_analysed = dict(zip(concepts, unscored_counts.values(), strict=True))
    for name, word_list in builder.dialogue.word_lists.items():
        checked = list_checked_subtitles(word_list).filter(movie=OuterRef("pk"))
        not_analysed[name] = movies.filter(~Exists(checked)).count()
    return SearchCoverage(
        waiting=waiting,
        failed=failed,
        partial=movies.filter(problem__gt="").count(),
        not_analysed={name: count for name, count in not_analysed.items() if count},
        no_picture=no_picture,
        **(_count_dialogue_gaps(scope) if builder.dialogue.is_used else {}),
    )


def _count_dialogue_gaps(scope: MovieScope) -> dict[str, int]:
    """`no_subtitles` counts only the movies that none of the other causes explains."""
    subtitles = Subtitles.objects.filter(scope.build_filter())
    jobs = Job.objects.filter_transcriptions().filter(scope.build_filter("location__movie"))
    jobs = jobs.exclude(state=JobState.DONE)
    unreadable = subtitles.filter(problem__gt="")
    unexplained = Movie.objects.filter(scope.build_filter("id"))
    for explained in (
        subtitles.filter_covering().filter(movie=OuterRef("pk")),
        unreadable.filter(movie=OuterRef("pk")),
        jobs.filter(location__movie=OuterRef("pk")),
    ):
        unexplained = unexplained.filter(~Exists(explained))
    is_failed = Q(state=JobState.FAILED)
    return jobs.aggregate(
        awaiting_transcript=Count("location__movie", filter=~is_failed, distinct=True),
        failed_transcripts=Count("location__movie", filter=is_failed, distinct=True),
    ) | {"no_subtitles": unexplained.count(), "unreadable_subtitles": unreadable.count()}


def count_unindexed_files() -> tuple[int, int]:
    """Return the numbers of waiting and of failed files."""
    unfinished = Job.objects.exclude(state=JobState.DONE).filter(kind=JobKind.INDEX)
    counts = dict(unfinished.values_list("state").annotate(Count("id")).order_by())
    waiting = counts.pop(JobState.QUEUED, 0) + counts.pop(JobState.RUNNING, 0)
    return waiting, sum(counts.values())


def _format_count(
    count: int, noun: str, singular_verb: str, plural_verb: str, predicate: str
) -> str:
    return (
        f"1 {noun} {singular_verb} {predicate}."
        if count == 1
        else f"{count:,} {noun}s {plural_verb} {predicate}."
    )
