"""Movies with given scores, stored through the catalogue and scoring services."""

import hashlib
import io
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from analysis.core.concepts import CONCEPTS, THRESHOLD
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from analysis.core.tracks import RATE_HZ, Tracks
from analysis.decoding.filmstrip import Filmstrip, FilmstripWriter
from analysis.features.record import Features, Series, Shot
from analysis.models import scoring
from mediaindex.catalogue import movies
from mediaindex.catalogue.discovery import File
from mediaindex.core import storage
from mediaindex.models import Job, Location, ModelVersion
from mediaindex.scoring import results

SHOT_S = 2.0
DEFAULT_TIMECODE = Timecode(Fraction(25), 10 * 3600 * 25)


def add_movie(name, version, shots, timecode=DEFAULT_TIMECODE, error_message=None, vectors=None):
    """Add a movie with one 2 s shot for each dict of scores in `shots`. Scores default to 0.01."""
    file = File(Path("/films") / name, 1000, 0)
    checksum = hashlib.sha256(bytes(file.path)).hexdigest()
    features = build_features(len(shots), timecode, error_message, vectors)
    movie = movies.add_movie(file, checksum, features, 1)
    Job.objects.create(
        location=Location.objects.create(movie=movie, **file._asdict()), state="done"
    )
    score_movie(movie, version, shots)
    return movie


def score_movie(movie, version, shots):
    shots = [dict.fromkeys(("violence", *CONCEPTS), 0.01) | shot for shot in shots]
    values = {
        name: np.repeat(np.array([shot[name] for shot in shots], np.float32), int(SHOT_S * RATE_HZ))
        for name in shots[0]
    }
    peaks = {name: max((s[name] for s in shots if s[name]), default=None) for name in values}
    spans = [_build_scored_span(index * SHOT_S, shot) for index, shot in enumerate(shots)]
    scored = scoring.ScoringResult(
        tracks=Tracks(values, *[values["violence"]] * 3),
        violence=peaks.pop("violence"),
        concepts=peaks,
        shots=spans,
        segments=[span for span in spans if (span.violence or 0) >= THRESHOLD],
    )
    file = io.BytesIO()
    with FilmstripWriter(file) as writer:
        for index, span in enumerate(spans):
            writer.add(span.start_s + 0.5, Image.new("L", (64, 36), index % 5 * 50))
    storage.save_file(storage.get_filmstrip_name(movie.checksum), file.getvalue())
    features = build_features(len(shots), movie.timecode)
    return results.store_result(movie, version, features, scored, Filmstrip(file))


def add_version(name, stage="candidate"):
    return ModelVersion.objects.create(name=name, kind="fusion", stage=stage)


def _build_scored_span(start_s, scores):
    return scoring.ScoredSpan(
        start_s=start_s,
        end_s=start_s + SHOT_S,
        peak_s=start_s + 1,
        violence=scores["violence"],
        concepts={name: scores[name] for name in scores if name != "violence"},
        picture=scores["violence"],
        sound=None,
    )


def build_features(shot_count, timecode=DEFAULT_TIMECODE, error_message=None, vectors=None):
    info = MediaInfo("video", "mxf", "mpeg2video", None, 64, 36, 0, timecode, True, 0.0, None)
    starts_s = np.arange(shot_count) * SHOT_S
    empty_series = Series(np.zeros(0), np.zeros(0))
    return Features(
        settings=FeatureSettings(),
        info=info,
        duration_s=shot_count * SHOT_S,
        error_message=error_message,
        shots=[Shot(start_s, start_s + SHOT_S, "cut") for start_s in starts_s.tolist()],
        video_spans=[Span(0.0, shot_count * SHOT_S)],
        audio_spans=[],
        video=Series(
            starts_s + 0.5, np.eye(768)[np.arange(shot_count) % 768] if vectors is None else vectors
        ),
        audio=empty_series,
        loudness_db=empty_series,
    )
