"""Verify the movies that were indexed with an earlier `DECODER_REVISION`."""

import logging

from django.db import transaction

from analysis.core.media import DECODER_REVISION
from analysis.core.selection import StreamSelection
from analysis.sources.source import Source
from mediaindex.catalogue import dialogue, sidecars
from mediaindex.dialogue import transcription_queue
from mediaindex.indexing.optional_steps import read_embedded_subtitles
from mediaindex.jobs.lifecycle import JobFailedError, Lease
from mediaindex.libraries import sources
from mediaindex.models import Movie
from mediaindex.scoring.features import MovieFeatureStore
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.subprocesses.stored_features import StoredFeatures

logger = logging.getLogger(__name__)


def verify_outdated(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> bool:
    """Verify the job's movie if it is outdated, and return whether that finished the job.

    If the stored result may be wrong, set `job.force_decode` and return False.
    """
    job, location = lease.job, lease.job.location
    movie = location.movie if location else None
    if job.force_decode or not (location and movie) or movie.decoder_revision >= DECODER_REVISION:
        return False
    try:
        with sources.open_source(location, report_progress) as inspected:
            source = inspected.source
            selection = _verify_features(movie, source, analysis_client, report_progress)
            if selection:
                tracks = read_embedded_subtitles(source, analysis_client, report_progress)
    except JobFailedError as error:
        logger.warning("%s keeps its unverified result for now: %s", location, error)
        lease.finish()
        return True
    if selection is None:
        logger.info("%s may have been read wrongly, and is indexed again", location)
        job.force_decode = True
        return False
    # Earlier revisions read fewer subtitle formats, and recorded no language to stem by.
    subtitle_files = sidecars.read_sidecars(location.path)
    with transaction.atomic():
        lease.finish()
        Movie.objects.filter(id=movie.id, decoder_revision__lt=DECODER_REVISION).update(
            streams=selection.to_report(), decoder_revision=DECODER_REVISION
        )
        dialogue.store_embedded(movie, tracks)
        sidecars.store_all(movie, subtitle_files)
        transcription_queue.reset_job(location)
    return True


def _verify_features(
    movie: Movie,
    source: Source,
    analysis_client: AnalysisClient,
    report_progress: ProgressCallback,
) -> StreamSelection | None:
    # The shots and the first result were computed from the earliest feature set.
    key = movie.feature_sets.exclude(picture_encoder="").earliest("id").settings_key
    stored = StoredFeatures(MovieFeatureStore(movie).get_file(key))
    return analysis_client.verify_features(source, stored, movie.sound_tracks, report_progress)
