"""The index job: analyse one file and store its movie, features and results."""

import logging
from dataclasses import dataclass
from pathlib import Path

from django.db import transaction

from analysis.decoding.filmstrip import Filmstrip, Still
from analysis.decoding.subtitles import SubtitleTrack
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.record import Features
from analysis.models import scoring
from analysis.sources.source import Source
from mediaindex.catalogue import dialogue, movies, sidecars, stills
from mediaindex.core import locks, scratch, storage
from mediaindex.core.text import to_printable
from mediaindex.dialogue import transcription_queue
from mediaindex.indexing import recheck
from mediaindex.indexing.optional_steps import read_embedded_subtitles, skip_on_failure
from mediaindex.jobs.lifecycle import JobPostponedError, Lease
from mediaindex.libraries import exclusion, file_sync, sources
from mediaindex.libraries.metadata_import import matching
from mediaindex.libraries.outdated import enqueue_outdated
from mediaindex.libraries.sources import InspectedSource
from mediaindex.models import Location, ModelVersion, Movie, Purge
from mediaindex.scoring import registry, results
from mediaindex.scoring.features import FeatureRequirements, register_features, save_features
from mediaindex.subprocesses.analysis_client import (
    AnalysisClient,
    ProgressCallback,
)
from mediaindex.training import rescoring
from mediaindex.webhooks import delivery

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AnalysedFile:
    checksum: str
    sound_tracks: list[int]
    version: ModelVersion
    features: Features
    files: dict[str, Path]
    filmstrip: Path
    scores: scoring.ScoringResult
    stills: list[Still | None]
    subtitle_tracks: list[SubtitleTrack]


def index_file(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    """Index the job's file with the production version. Known content is not decoded again."""
    with scratch.create_scratch_directory() as scratch_directory:
        _run_pipeline(lease, analysis_client, scratch_directory, report_progress)


def _run_pipeline(
    lease: Lease,
    analysis_client: AnalysisClient,
    scratch_directory: Path,
    report_progress: ProgressCallback,
) -> None:
    location = lease.job.location
    assert location
    tracks = location.library.sound_tracks if location.library else []
    version = registry.get_production_version()
    analysis_client.load(registry.load_version(version).settings, report_progress)
    if recheck.verify_outdated(lease, analysis_client, report_progress):
        return

    with sources.open_source(location, report_progress) as inspected:
        if not inspected.partial_hash:
            partial_hash = analysis_client.compute_partial_hash(inspected.source, report_progress)
            inspected = inspected._replace(partial_hash=partial_hash)  # noqa: PLW2901
        checksum = (
            None
            if lease.job.force_decode
            else _hash_if_known(inspected, analysis_client, report_progress)
        )
        movie = Movie.objects.filter(checksum=checksum).first()
        is_reusable = movie and (not tracks or not movie.has_sound or tracks == movie.sound_tracks)
        is_purged = not movie and checksum and exclusion.find_purge(location.path, checksum)
        analysed = None
        if not (is_reusable or is_purged):
            analysed = _analyse_file(
                inspected.source,
                tracks,
                version,
                analysis_client,
                scratch_directory,
                report_progress,
            )
            checksum = analysed.checksum
    assert checksum
    moved_from = sources.find_former_locations(movie, location, report_progress) if movie else []
    subtitle_files = sidecars.read_sidecars(location.path)
    lease.allow_next_job()

    # Serialise with workers that index a copy of the same content, and with purges.
    with locks.hold_lock(locks.Lock.CONTENT, locks.get_content_key(checksum)):
        movie = Movie.objects.filter(checksum=checksum).first()
        if not movie and (purge := exclusion.find_purge(location.path, checksum)):
            _skip_purged_file(lease, inspected, purge)
            return
        if movie and analysed and not lease.job.force_decode and tracks == movie.sound_tracks:
            analysed = None
        if analysed:
            _save_files(analysed, report_progress)
        with transaction.atomic():
            matching.lock_out_imports()
            lease.finish()
            movie = _store_movie(inspected, analysed, movie) if analysed else movie
            if movie is None:
                raise JobPostponedError("its film was purged while the file was read")
            _link_location(movie, location, moved_from)
            sidecars.store_all(movie, subtitle_files)
            delivery.enqueue_file_event(location)
            enqueue_outdated(movie)  # the content may be known under another path
            transcription_queue.reset_job(location)
    rescoring.enqueue_if_outdated(movie)


def _hash_if_known(
    inspected: InspectedSource, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> str | None:
    """Return the full checksum if the partial hash is known, and otherwise None."""
    path = inspected.file.path
    is_known = Movie.objects.filter(partial_hash=inspected.partial_hash).exists()
    if is_known or exclusion.matches_purged_partial_hash(path, inspected.partial_hash):
        return analysis_client.compute_checksum(inspected.source, report_progress)
    return None


@transaction.atomic
def _skip_purged_file(lease: Lease, inspected: InspectedSource, purge: Purge) -> None:
    assert lease.job.location_id
    lease.finish()
    exclusion.exclude_file(purge, inspected.file)
    file_sync.delete_locations([lease.job.location_id])
    logger.warning("Skipped %s: %s", inspected.file.path, exclusion.describe_exclusion(purge))


def _analyse_file(
    source: Source,
    tracks: list[int],
    version: ModelVersion,
    analysis_client: AnalysisClient,
    scratch_directory: Path,
    report_progress: ProgressCallback,
) -> AnalysedFile:
    model = registry.load_version(version)
    handcrafted_keys = FeatureRequirements.from_model(model).handcrafted_keys
    checksum, files, filmstrip = analysis_client.extract(
        source, tracks, handcrafted_keys, scratch_directory, report_progress
    )
    # Score the serialised values, so that re-scoring later gives identical results.
    handcrafted = (
        HandcraftedFeatures.from_bytes(files[key].read_bytes()) for key in handcrafted_keys
    )
    features = Features.from_bytes(files[version.settings_key].read_bytes()).with_handcrafted(
        *handcrafted
    )
    scores = scoring.score_features(
        model, features, custom_concepts=registry.load_custom_concepts()
    )

    subtitles = read_embedded_subtitles(source, analysis_client, report_progress)
    segment_stills: list[Still | None] = [None] * len(scores.segments)
    if scores.segments and features.info.kind != "sound":
        with skip_on_failure(source.path, "full-size stills"):
            # Reading the subtitles may have crashed the subprocess.
            analysis_client.load(features.settings, report_progress)
            peaks_s = [segment.peak_s for segment in scores.segments]
            segment_stills = analysis_client.extract_stills(
                source, files[version.settings_key], peaks_s, filmstrip, report_progress
            )
    return AnalysedFile(
        checksum, tracks, version, features, files, filmstrip, scores, segment_stills, subtitles
    )


def _save_files(analysed: AnalysedFile, report_progress: ProgressCallback) -> None:
    """Store the files before the rows are committed, so no row refers to a missing file."""
    checksum = analysed.checksum
    save_features(checksum, analysed.files)
    storage.save_file(storage.get_filmstrip_name(checksum), analysed.filmstrip)
    for still in filter(None, analysed.stills):
        report_progress(None)
        stills.save_still(checksum, *still)


def _store_movie(inspected: InspectedSource, analysed: AnalysedFile, movie: Movie | None) -> Movie:
    checksum, features = analysed.checksum, analysed.features
    size_bytes = analysed.files[features.settings.key].stat().st_size
    if movie is None:
        movie = movies.add_movie(
            inspected.file, checksum, features, size_bytes, inspected.source.title
        )
    else:
        movies.replace_decoded_data(movie, features, size_bytes)
    register_features(movie, features.settings, analysed.files)
    movie.partial_hash, movie.sound_tracks = inspected.partial_hash, analysed.sound_tracks
    movie.save(update_fields=["partial_hash", "sound_tracks"])
    dialogue.store_embedded(movie, analysed.subtitle_tracks)
    stills_s = [still[0] if still else None for still in analysed.stills]
    with analysed.filmstrip.open("rb") as file:
        results.store_result(
            movie, analysed.version, features, analysed.scores, Filmstrip(file), stills_s
        )
    return movie


def _link_location(movie: Movie, location: Location, moved_from: list[Location]) -> None:
    Location.objects.filter(id=location.id).update(movie=movie, missing_since=None)
    if moved_from:
        file_sync.delete_locations(former.id for former in moved_from)
        # A title that was derived from the old file name is derived from the new one.
        old_names = [to_printable(former.path.stem) for former in moved_from]
        untitled = Movie.objects.filter(id=movie.id, title__in=old_names)
        untitled.update(title=to_printable(location.path.stem))
        movie.refresh_from_db()
    matching.apply_metadata(movie, location)
    Movie.objects.filter(id=movie.id).update(last_path=location.path)
    sidecars.delete_orphans([movie.id])
