"""Re-score movies with the production version and the custom concepts.

The job stores no work list: each batch queries for outdated results. It therefore resumes after an
interruption, and follows a newer promotion.
"""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from django.core.exceptions import ObjectDoesNotExist
from django.db import IntegrityError, transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from mediaindex.catalogue.movies import lock_movie
from mediaindex.jobs import lifecycle
from mediaindex.jobs.lifecycle import Lease
from mediaindex.models import (
    Concept,
    CustomConcept,
    Decision,
    Job,
    ModelVersion,
    Movie,
    RescoreFailure,
    Result,
    Slot,
    Track,
)
from mediaindex.models.catalogue import has_location
from mediaindex.models.jobs import Failure, JobKind, JobState
from mediaindex.scoring import registry
from mediaindex.scoring.features import (
    FeatureRequirements,
    FeaturesUnavailableError,
    MovieFeatureStore,
)
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.training import applying, time_slice

logger = logging.getLogger(__name__)

BATCH_SIZE = 200
SYNCHRONOUS_ROLLBACK_LIMIT_S = 2


@dataclass(frozen=True)
class RescoreStatus:
    production: ModelVersion
    films: int
    behind: int
    holdouts: QuerySet[RescoreFailure]
    error: str

    @property
    def progress(self) -> float:
        return 1 - self.behind / max(self.films, self.behind, 1)


def get_status() -> RescoreStatus:
    failures = RescoreFailure.objects.filter(has_location("movie"))
    failed = Job.objects.filter(kind=JobKind.RESCORE, state=JobState.FAILED).first()
    return RescoreStatus(
        registry.get_production_version(),
        Movie.objects.listed().count(),
        find_outdated_results().filter(has_location("movie")).count(),
        failures.select_related("movie").order_by("movie"),
        failed.error if failed else "",
    )


def find_outdated_results() -> QuerySet[Result]:
    """Return the current results with another version or another set of custom concepts."""
    failures = Exists(RescoreFailure.objects.filter(movie=OuterRef("movie")))
    is_outdated = ~Q(version=registry.get_production_version()) & ~failures
    for concept, is_removed in CustomConcept.objects.values_list("concept", "is_removed"):
        has_track = Exists(Track.objects.filter(result=OuterRef("pk"), concept=concept))
        is_outdated |= has_track if is_removed else ~has_track
    return Result.objects.filter(is_outdated, is_current=True)


def enqueue_if_outdated(movie: Movie | None = None) -> None:
    """Enqueue the rescore job if any result, or that of `movie`, is outdated.

    Call after committing a movie's result, because a promotion may have run concurrently.
    """
    if movie:
        RescoreFailure.objects.filter(movie=movie).delete()
    # A job that crashed its workers is restarted only by `retry_failures`.
    has_crashed = Job.objects.filter(kind=JobKind.RESCORE, failure=Failure.CRASH).exists()
    if (
        not has_crashed
        and (
            find_outdated_results().filter(movie=movie) if movie else find_outdated_results()
        ).exists()
    ):
        time_slice.enqueue_singleton_job(JobKind.RESCORE)


def retry_failures(*, include_permanent: bool = False) -> None:
    RescoreFailure.objects.filter(Q() if include_permanent else Q(is_retryable=True)).delete()
    if include_permanent:
        lifecycle.restart_jobs(Job.objects.filter(kind=JobKind.RESCORE, state=JobState.FAILED))
    enqueue_if_outdated()


def restore_retained_results() -> None:
    """Switch movies to their retained production results, for `SYNCHRONOUS_ROLLBACK_LIMIT_S`.

    The rescore job handles the remaining movies.
    """
    version, deadline = (
        registry.get_production_version(),
        time.monotonic() + SYNCHRONOUS_ROLLBACK_LIMIT_S,
    )
    movies = Movie.objects.filter(results__version=version, results__is_current=False)
    for movie in movies.order_by("id")[:BATCH_SIZE]:
        if time.monotonic() > deadline:
            return
        with suppress(FeaturesUnavailableError, ObjectDoesNotExist):
            applying.apply_version(movie, version)


def rescore_catalogue(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    current_slice = time_slice.TimeSlice()
    while batch := _get_next_batch():
        status = get_status()
        for index, movie in enumerate(batch):
            current_slice.yield_if_expired()
            report_progress(status.progress + index / max(status.films, 1))
            try:
                _rescore_movie(
                    movie,
                    status.production,
                    analysis_client,
                    lambda fraction: report_progress(None),
                )
            except ObjectDoesNotExist, IntegrityError:
                if Movie.objects.filter(id=movie.id).exists():  # else it was purged
                    raise
    with transaction.atomic():
        registry.lock_registry()
        lease.finish()
        _delete_removed_concepts()
    enqueue_if_outdated()  # for movies committed after the last batch, while this job ran
    lifecycle.dispatch_jobs()


def _get_next_batch() -> list[Movie]:
    """Return outdated movies, those with stored features before those that need decoding."""
    requirements, outdated = (
        FeatureRequirements.from_model(registry.load_version(registry.get_production_version())),
        find_outdated_results().order_by("movie"),
    )
    for results in (outdated.filter(requirements.build_filter("movie")), outdated):
        if ids := list(results.values_list("movie", flat=True)[:BATCH_SIZE]):
            return list(Movie.objects.filter(id__in=ids).order_by("id"))
    return []


def _rescore_movie(
    movie: Movie,
    version: ModelVersion,
    analysis_client: AnalysisClient,
    report_progress: ProgressCallback,
) -> None:
    requirements, store = (
        FeatureRequirements.from_model(registry.load_version(version)),
        MovieFeatureStore(movie),
    )
    try:
        if RescoreFailure.objects.filter(movie=movie).exists():
            return applying.apply_version(movie, None)
        if not (store.has_features(requirements) or movie.results.filter(version=version).exists()):
            store.extract_missing(requirements, analysis_client, report_progress)
        applying.apply_version(movie, version)
    except FeaturesUnavailableError as error:
        registry.check_storage()
        logger.warning("%s keeps its earlier results: %s", movie, error)
        with transaction.atomic():
            registry.lock_registry()
            lock_movie(movie)
            if version == registry.get_production_version():
                RescoreFailure(
                    movie=movie, cause=str(error), is_retryable=error.is_retryable
                ).save()
    return None


def _delete_removed_concepts() -> None:
    for custom_concept in CustomConcept.objects.filter(is_removed=True):
        name = custom_concept.concept_id
        tracks = Track.objects.filter(concept=name)
        if tracks.filter(result__is_current=True).exists():
            continue  # removed after the last batch
        tracks.delete()
        custom_concept.delete()
        # Keep the concept searchable while a reviewer's decision lists it.
        if not Decision.objects.filter(concepts__contains=[name]).exists():
            Slot.objects.filter(concept=name).delete()
            Concept.objects.filter(name=name).delete()
