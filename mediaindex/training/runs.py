"""Code shared by training and comparison jobs: feature preparation and trainer calls."""

from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from analysis.core.errors import TrainingError
from mediaindex.jobs import control, lifecycle
from mediaindex.jobs.lifecycle import JobFailedError, Lease
from mediaindex.models import Job, TrainingRun
from mediaindex.models.jobs import Failure, JobKind, JobState
from mediaindex.scoring import integrity, registry
from mediaindex.scoring.features import FeatureRequirements, FeaturesUnavailableError
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.subprocesses.rpc_client import RpcClient
from mediaindex.subprocesses.stored_features import DamagedFeaturesError
from mediaindex.training.labels import dataset
from mediaindex.training.labels.dataset import LabelledMovie
from mediaindex.training.time_slice import TimeSlice


def list_runs() -> QuerySet[TrainingRun]:
    return TrainingRun.objects.select_related("job").order_by("-job")


def list_unfinished_runs() -> QuerySet[TrainingRun]:
    return list_runs().filter(job__state__in=(JobState.QUEUED, JobState.RUNNING))


def enqueue_run(job_kind: JobKind, name: str, kind: str, by: str) -> TrainingRun:
    job = Job.objects.create(kind=job_kind, priority=control.INTERACTIVE_PRIORITY)
    transaction.on_commit(lambda: lifecycle.dispatch_jobs(reset_sent=True))
    return TrainingRun.objects.create(job=job, name=name, kind=kind, by=by)


class RunContext:
    def __init__(
        self, lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
    ) -> None:
        self.run = TrainingRun.objects.get(job=lease.job)
        self._analysis_client, self._report_progress = analysis_client, report_progress
        self._extraction_fraction = 0.0

    def prepare_movies(
        self,
        *requirements: FeatureRequirements,
        select: Callable[[list[LabelledMovie]], list[LabelledMovie]] = list,
    ) -> list[LabelledMovie]:
        """Return the selected movies whose features pass verification, extracting missing ones."""
        time_slice, movies = TimeSlice(), select(dataset.load_labelled_movies())
        for index, movie in enumerate(movies):
            for missing in (
                requirement for requirement in requirements if not movie.find_store(requirement)
            ):
                if movie.display_key not in self.run.left_out:
                    time_slice.yield_if_expired()
                    self._extraction_fraction = 0.5
                    self._report_step(index / len(movies) / 2, "Reading labelled files")
                    self._extract_features(movie, missing)
        # Reload after an extraction, since new checksums may identify duplicate files.
        movies = select(dataset.load_labelled_movies()) if self._extraction_fraction else movies
        return [
            movie
            for movie in movies
            if all(self._verify_features(movie, requirement) for requirement in requirements)
        ]

    def call_trainer(self, method: str, *args: object) -> Any:
        def handle_progress(progress: tuple[float, str] | None) -> None:
            if progress is None:
                self._report_progress(None)
            else:
                self._report_step(
                    self._extraction_fraction + progress[0] * (1 - self._extraction_fraction),
                    progress[1],
                )

        self._report_step(self._extraction_fraction, "Starting")
        with closing(RpcClient("mediaindex.subprocesses.training_server")) as child:
            try:
                return child.call(handle_progress, method, *args)
            except DamagedFeaturesError as error:  # or purged; the retry skips that movie
                raise JobFailedError(Failure.READ, error, retry_in=timedelta()) from error
            except TrainingError as error:
                raise JobFailedError(Failure.REFUSED, error) from error

    def _extract_features(self, movie: LabelledMovie, requirements: FeatureRequirements) -> None:
        for store in movie.stores:
            try:
                return store.extract_missing(
                    requirements,
                    self._analysis_client,
                    lambda fraction: self._report_progress(None),
                )
            except FeaturesUnavailableError as error:
                error_message = str(error)
        return self._skip_movie(movie, error_message)

    def _verify_features(self, movie: LabelledMovie, requirements: FeatureRequirements) -> bool:
        """Return whether `movie` has intact features. Discard corrupt keys from its stores."""
        error_message = None
        while store := movie.find_store(requirements):
            self._report_progress(None)
            try:
                for key in requirements.keys:
                    integrity.verify_file(store, key)
            except FeaturesUnavailableError as error:
                registry.check_storage()
                store.keys.discard(key)
                error_message = str(error)
            else:
                return True
        if error_message:
            self._skip_movie(movie, error_message)
        return False

    def _skip_movie(self, movie: LabelledMovie, cause: str) -> None:
        self.run.left_out[movie.display_key] = cause
        self.run.save(update_fields=["left_out"])

    def _report_step(self, fraction: float, step: str) -> None:
        self._report_progress(fraction)
        if step != self.run.step:
            self.run.step = step
            self.run.save(update_fields=["step"])
