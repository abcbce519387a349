"""Synthetic movies with realistic score distributions, stored through the services."""

import hashlib
import io
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from statistics import NormalDist
from typing import Any, ClassVar

import numpy as np
from django.db import transaction
from django.utils import timezone
from PIL import Image

from analysis.core.concepts import VIOLENCE
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from analysis.core.tracks import Tracks, count_cells, get_cell_centres_s
from analysis.decoding.filmstrip import Filmstrip, FilmstripWriter
from analysis.decoding.subtitles import Cue, SubtitleTrack
from analysis.features.record import Features, Series
from analysis.models import scoring
from analysis.models.base import Model
from analysis.shots import Shot
from mediaindex.catalogue import dialogue, movies
from mediaindex.catalogue.discovery import File
from mediaindex.core import storage
from mediaindex.models import Decision, Location, Movie, SignOff, User
from mediaindex.review import scenes
from mediaindex.scoring import registry, results

# The fraction of shots that contain each concept. Concepts are sampled independently.
PREVALENCE = {
    VIOLENCE: 0.1,
    "screams": 0.1,
    "fights": 0.08,
    "firearms": 0.06,
    "fire": 0.04,
    "blood": 0.03,
    "explosions": 0.02,
    "gunshots": 0.02,
    "coldarms": 0.01,
    "carchase": 0.005,
    "gore": 0.0005,
}
_AUDIO_CONCEPTS = ("screams", "gunshots")
_VOCABULARY_SIZE = 20_000


@dataclass(frozen=True)
class _FixedTracksModel:
    """A stub model that returns fixed tracks."""

    fixed_tracks: Tracks
    details: ClassVar[dict[str, Any]] = {}
    find_segments = Model.find_segments

    def compute_tracks(self, features: Features) -> Tracks:
        return self.fixed_tracks


@transaction.atomic
def add_synthetic_movie(number: int, shot_count: int, reviewer: User) -> Movie:
    """By `number`, 10% have no audio, 10% are reviewed, 30% have subtitles and 2% are partial."""
    rng = np.random.default_rng(number)
    file = File(Path(f"/films/{number}.mxf"), 1, 0)
    checksum = hashlib.sha256(bytes(file.path)).hexdigest()
    features = _generate_features(
        rng, shot_count, silent=number % 10 == 3, partial=number % 50 == 7
    )
    movie = movies.add_movie(file, checksum, features, 0)
    Location.objects.create(movie=movie, **file._asdict())
    model = _FixedTracksModel(_generate_tracks(rng, features))
    scored = scoring.score_features(model, features)  # type: ignore[arg-type]
    results.store_result(
        movie,
        registry.get_production_version(),
        features,
        scored,
        _write_filmstrip(checksum, features),
    )
    if number % 10 == 1:
        _add_review(rng, movie, reviewer)
    if number % 10 in (0, 4, 8):
        dialogue.store_embedded(movie, [_generate_transcript(rng, features.duration_s)])
    return movie


def _generate_features(
    rng: np.random.Generator, count: int, *, silent: bool, partial: bool
) -> Features:
    lengths_s = np.ceil(rng.lognormal(1.1, 0.8, count) * 25 + 10) / 25
    edges_s = [0.0, *lengths_s.cumsum().round(2).tolist()]
    timecode = Timecode(Fraction(25), 10 * 3600 * 25)
    sound = None if silent else "pcm_s24le"
    info = MediaInfo("video", "mxf", "mpeg2video", sound, 1920, 1080, 0, timecode, True, 0.0, None)
    decoded_spans = [Span(0.0, edges_s[-1] * (0.9 if partial else 1))]
    empty_series = Series(np.zeros(0), np.zeros(0))
    return Features(
        FeatureSettings(),
        info,
        edges_s[-1],
        "the file is cut short" if partial else None,
        [Shot(edges_s[i], edges_s[i + 1], "cut" if i else "start") for i in range(count)],
        decoded_spans,
        [] if silent else decoded_spans,
        video=empty_series,
        audio=empty_series,
        loudness_db=empty_series,
    )


def _generate_tracks(rng: np.random.Generator, features: Features) -> Tracks:
    centres_s = get_cell_centres_s(count_cells(features.duration_s))
    shot_indices = (
        np.searchsorted([shot.start_s for shot in features.shots], centres_s, "right") - 1
    )
    values = {}
    for name, prevalence in PREVALENCE.items():
        # Scores are correlated between adjacent shots, and have a per-movie offset.
        noise = np.convolve(rng.normal(size=len(features.shots) + 3), np.full(4, 0.5), "valid")
        level = 0.9 * noise + 0.44 * rng.normal() + NormalDist().inv_cdf(prevalence)
        values[name] = (1 / (1 + np.exp(-2.5 * level)))[shot_indices].round(3).astype(np.float32)
        decoded_spans = features.audio_spans if name in _AUDIO_CONCEPTS else features.video_spans
        values[name][centres_s > (decoded_spans[0].end_s + 1 if decoded_spans else 0)] = np.nan
    violence = values[VIOLENCE]
    sound = violence / 2 if features.audio_spans else violence * np.nan
    return Tracks(values, violence, sound, violence * 40 - 50)


def _write_filmstrip(checksum: str, features: Features) -> Filmstrip:
    file, image = io.BytesIO(), Image.new("L", (16, 9), 90)
    with FilmstripWriter(file) as writer:
        for shot in features.shots:
            writer.add(round(shot.start_s + 0.2, 2), image)
    storage.save_file(storage.get_filmstrip_name(checksum), file.getvalue())
    return Filmstrip(file)


def _add_review(rng: np.random.Generator, movie: Movie, reviewer: User) -> None:
    Decision.objects.bulk_create(
        Decision(
            movie=movie,
            start_s=scene.start_s,
            end_s=scene.end_s,
            proposed_start_s=scene.start_s,
            proposed_end_s=scene.end_s,
            verdict=rng.choice(["confirmed", "rejected", "acceptable"], p=[0.6, 0.35, 0.05]),
            reviewer=reviewer,
            stands=True,
        )
        for scene in movie.scenes.all()
    )
    scenes.rebuild_scenes(movie)
    SignOff.objects.create(
        movie=movie,
        state="signed",
        reviewer=reviewer,
        signed_at=timezone.now(),
        version=registry.get_production_version(),
        not_analysed=[],
    )


def _generate_transcript(rng: np.random.Generator, duration_s: float) -> SubtitleTrack:
    """Generate cues of the words w1, w2, ..., with a Zipf distribution."""
    starts_s = np.arange(0, duration_s - 3, 5.0).tolist()
    ranks = (_VOCABULARY_SIZE ** rng.random((len(starts_s), 7))).astype(int).tolist()
    texts = (" ".join(f"w{rank}" for rank in line) for line in ranks)
    return SubtitleTrack(
        "en", [Cue(t, t + 3, text) for t, text in zip(starts_s, texts, strict=True)]
    )
