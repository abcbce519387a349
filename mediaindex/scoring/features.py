"""Access the stored features of movies and training files, and extract missing ones."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from django.db import transaction
from django.db.models import Exists, OuterRef, Q

from analysis.core.errors import FormatError, MediaError, ReadError
from analysis.core.feature_settings import FeatureSettings
from analysis.features.record import Features
from analysis.models import Model
from analysis.sources.source import Source
from mediaindex.catalogue import discovery, pairing
from mediaindex.catalogue.embeddings import get_encoder_name
from mediaindex.core import scratch, storage
from mediaindex.core.text import to_printable
from mediaindex.core.timeout import call_with_timeout
from mediaindex.jobs.lifecycle import JobFailedError, JobPostponedError
from mediaindex.libraries import sources
from mediaindex.models import FeatureSet, Movie, TrainingFile
from mediaindex.models.catalogue import sort_by_preference
from mediaindex.models.jobs import Failure
from mediaindex.subprocesses.analysis_client import (
    AnalysisClient,
    ProgressCallback,
    SubprocessLostError,
)
from mediaindex.subprocesses.stored_features import StoredFeatures, StoredFile


class FeaturesUnavailableError(Exception):
    """The required features are neither readable from storage nor extractable from a file."""

    def __init__(self, cause: object, *, is_retryable: bool = False) -> None:
        super().__init__(to_printable(cause))
        self.is_retryable = is_retryable


class FeatureRequirements:
    """The feature files that a model reads: embeddings, and optionally handcrafted features."""

    def __init__(self, settings: FeatureSettings, handcrafted_key: str | None = None) -> None:
        self.settings = settings
        self.handcrafted_keys = [handcrafted_key] if handcrafted_key else []
        self.keys = [settings.key, *self.handcrafted_keys]

    @classmethod
    def from_model(cls, model: Model) -> FeatureRequirements:
        return cls(model.settings, model.handcrafted_key)

    def build_filter(self, movie_field: str = "pk") -> Q:
        feature_sets = FeatureSet.objects.filter(movie=OuterRef(movie_field))
        return Q(*(Exists(feature_sets.filter(settings_key=key)) for key in self.keys))


class FeatureStore(ABC):
    """The feature files of one movie or training file."""

    keys: set[str]
    feature_checksums: dict[str, str]
    """By feature key, for the files that have a recorded checksum."""

    @property
    @abstractmethod
    def checksum(self) -> str: ...

    @property
    @abstractmethod
    def path(self) -> Path | None: ...

    def has_features(self, requirements: FeatureRequirements) -> bool:
        return self.keys.issuperset(requirements.keys)

    def get_loader(self, requirements: FeatureRequirements) -> StoredFeatures:
        features, *handcrafted = map(self.get_file, requirements.keys)
        return StoredFeatures(features, tuple(handcrafted))

    def get_file(self, key: str) -> StoredFile:
        path = storage.get_path(self._get_storage_name(key))
        return StoredFile(path, self.feature_checksums.get(key, ""))

    def load_features(self, requirements: FeatureRequirements) -> Features:
        try:
            return self.get_loader(requirements)()
        except (FormatError, ReadError) as error:
            raise FeaturesUnavailableError(
                error, is_retryable=isinstance(error, ReadError)
            ) from error

    @abstractmethod
    def record_checksum(self, key: str, checksum: str) -> None:
        """Store the checksum of a file that had none."""

    def extract_missing(
        self,
        requirements: FeatureRequirements,
        analysis_client: AnalysisClient,
        report_progress: ProgressCallback,
    ) -> None:
        """Decode the file for the missing features, or raise `FeaturesUnavailableError`."""
        with scratch.create_scratch_directory() as output_directory:
            self._extract_missing(requirements, analysis_client, output_directory, report_progress)

    @abstractmethod
    def _extract_missing(
        self,
        requirements: FeatureRequirements,
        analysis_client: AnalysisClient,
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> None: ...

    @abstractmethod
    def _get_storage_name(self, key: str) -> str: ...

    def _decode(
        self,
        source: Source,
        tracks: list[int],
        requirements: FeatureRequirements,
        analysis_client: AnalysisClient,
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> tuple[str, dict[str, Path]]:
        """Return the content checksum, and the path of each extracted file by feature key."""
        handcrafted = [key for key in requirements.handcrafted_keys if key not in self.keys]
        if requirements.settings.key not in self.keys:
            checksum, files, _ = analysis_client.extract(
                source, tracks, handcrafted, output_directory, report_progress
            )
            return checksum, files
        info = self.load_features(FeatureRequirements(requirements.settings)).info
        return self.checksum, {
            key: analysis_client.measure(source, info, key, output_directory, report_progress)
            for key in handcrafted
        }


class MovieFeatureStore(FeatureStore):
    def __init__(self, movie: Movie) -> None:
        """Prefetch `feature_sets` when creating stores for many movies."""
        self.movie = movie
        self._rows = list(movie.feature_sets.all())
        self.keys = {row.settings_key for row in self._rows}
        self.feature_checksums = {
            row.settings_key: row.checksum for row in self._rows if row.checksum
        }

    @property
    def checksum(self) -> str:
        return self.movie.checksum

    @property
    def path(self) -> Path | None:
        return self.movie.path

    def get_shots_key(self) -> str | None:
        """Return the key of the features that the movie's shots were taken from."""
        return min(self._rows, key=lambda row: row.id).settings_key if self._rows else None

    def record_checksum(self, key: str, checksum: str) -> None:
        self.movie.feature_sets.filter(settings_key=key, checksum="").update(checksum=checksum)
        self.feature_checksums[key] = checksum

    def _extract_missing(
        self,
        requirements: FeatureRequirements,
        analysis_client: AnalysisClient,
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> None:
        last_error = FeaturesUnavailableError("its file is missing", is_retryable=True)
        for location in sort_by_preference(self.movie.locations.filter(missing_since=None)):
            analysis_client.load(requirements.settings, report_progress)
            try:
                with sources.open_source(location, report_progress) as inspected:
                    tracks = self.movie.sound_tracks
                    _, files = self._decode(
                        inspected.source,
                        tracks,
                        requirements,
                        analysis_client,
                        output_directory,
                        report_progress,
                    )
            except JobPostponedError as error:
                last_error = FeaturesUnavailableError(error, is_retryable=True)
            except SubprocessLostError as error:
                last_error = FeaturesUnavailableError(error)
            except JobFailedError as error:
                is_retryable = error.failure in (Failure.MISSING, Failure.READ)
                last_error = FeaturesUnavailableError(error, is_retryable=is_retryable)
            else:
                save_features(self.checksum, files)
                register_features(self.movie, requirements.settings, files)
                self.feature_checksums |= _compute_checksums(files)
                self.keys.update(files)
                return
        raise last_error

    def _get_storage_name(self, key: str) -> str:
        return storage.get_features_name(self.checksum, key)


class TrainingFileFeatureStore(FeatureStore):
    def __init__(self, training_file: TrainingFile) -> None:
        self.training_file = training_file
        self.keys = set(training_file.keys)
        self.feature_checksums = dict(training_file.feature_checksums)

    @property
    def checksum(self) -> str:
        return self.training_file.checksum

    @property
    def path(self) -> Path:
        return self.training_file.path

    def _extract_missing(
        self,
        requirements: FeatureRequirements,
        analysis_client: AnalysisClient,
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> None:
        training_file = self.training_file
        analysis_client.load(requirements.settings, report_progress)
        with self._wrap_read(report_progress):
            training_file.checksum, files = self._decode(
                Source(training_file.path),
                [],
                requirements,
                analysis_client,
                output_directory,
                report_progress,
            )
        pairing.register_write()
        for key, file in files.items():
            storage.save_file(self._get_storage_name(key), file)
        checksums = _compute_checksums(files)
        self.keys.update(files)
        self.feature_checksums |= checksums
        training_file.duration_s = (
            training_file.duration_s or self.load_features(requirements).duration_s
        )
        with transaction.atomic():
            # Reload the row: another worker may have added keys, or an admin deleted it.
            if row := TrainingFile.objects.select_for_update().filter(id=training_file.id).first():
                training_file.keys, training_file.problem = sorted({*row.keys, *files}), ""
                training_file.save(update_fields=["checksum", "duration_s", "keys", "problem"])
            self._store_checksums(checksums)

    def record_checksum(self, key: str, checksum: str) -> None:
        self._store_checksums({key: checksum}, overwrite=False)
        self.feature_checksums[key] = checksum

    @transaction.atomic
    def _store_checksums(self, checksums: dict[str, str], *, overwrite: bool = True) -> None:
        """Update every copy of this content, since copies share their feature files."""
        copies = TrainingFile.objects.filter(checksum=self.checksum).order_by("id")
        for row in copies.select_for_update():
            recorded = row.feature_checksums
            row.feature_checksums = recorded | checksums if overwrite else checksums | recorded
            row.save(update_fields=["feature_checksums"])

    @contextmanager
    def _wrap_read(self, report_progress: ProgressCallback) -> Iterator[None]:
        try:
            self._check_unchanged(report_progress)
            yield
            self._check_unchanged(report_progress)
        except (TimeoutError, MediaError, SubprocessLostError) as error:
            TrainingFile.objects.filter(id=self.training_file.id).update(
                problem=to_printable(error)
            )
            is_retryable = isinstance(error, TimeoutError | ReadError)
            raise FeaturesUnavailableError(error, is_retryable=is_retryable) from error

    def _check_unchanged(self, report_progress: ProgressCallback) -> None:
        path, expected = (
            self.training_file.path,
            (self.training_file.size_bytes, self.training_file.modified_ns),
        )
        status = call_with_timeout(
            path,
            lambda heartbeat: discovery.get_file_status(str(path)),
            lambda: report_progress(None),
        )
        if status.refusal:
            raise ReadError(f"the file can't be read: {status.refusal}")
        if status[:2] != expected:
            raise MediaError("the file has changed since its labels were imported")

    def _get_storage_name(self, key: str) -> str:
        return storage.get_training_features_name(self.checksum, key)


def save_features(checksum: str, files: dict[str, Path]) -> None:
    pairing.register_write()
    for key, file in files.items():
        storage.save_file(storage.get_features_name(checksum, key), file)


def register_features(movie: Movie, settings: FeatureSettings, files: dict[str, Path]) -> None:
    """Upsert a `FeatureSet` for each saved file. Shots and their embeddings are unchanged."""
    FeatureSet.objects.bulk_create(
        _build_feature_sets(movie, settings, files),
        update_conflicts=True,
        unique_fields=["movie", "settings_key"],
        update_fields=["checksum", "size_bytes"],
    )


def _compute_checksums(files: dict[str, Path]) -> dict[str, str]:
    return {key: storage.compute_checksum(file) for key, file in files.items()}


def _build_feature_sets(
    movie: Movie, settings: FeatureSettings, files: dict[str, Path]
) -> Iterable[FeatureSet]:
    encoder_name = get_encoder_name(settings.picture_encoder)
    for key, file in files.items():
        yield FeatureSet(
            movie=movie,
            settings_key=key,
            picture_encoder=encoder_name if key == settings.key else "",
            file=storage.get_features_name(movie.checksum, key),
            checksum=storage.compute_checksum(file),
            size_bytes=file.stat().st_size,
        )
