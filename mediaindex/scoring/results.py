"""Store a model version's result for a movie. Shots are only read here."""

from bisect import bisect
from collections.abc import Sequence

from django.db import transaction

from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from analysis.core.tracks import get_peak
from analysis.decoding.filmstrip import Filmstrip
from analysis.features.record import Features
from analysis.models import scoring
from analysis.models.scoring import ScoredSpan
from mediaindex.catalogue import stills
from mediaindex.catalogue.movies import lock_movie
from mediaindex.core import bulk
from mediaindex.models import ModelVersion, Movie, Result, Segment, ShotScore, Track
from mediaindex.review import scenes

_PEAK_FIELDS = ("peak_s", "violence", "picture", "sound")


@transaction.atomic
def store_result(
    movie: Movie,
    version: ModelVersion,
    features: Features,
    scored: scoring.ScoringResult,
    filmstrip: Filmstrip,
    segment_stills_s: Sequence[float | None] | None = None,
) -> Result:
    """Store `scored` as the movie's current result, and retain those of other versions.

    `segment_stills_s` has the time of each segment's full-size still, or None to use the filmstrip.
    """
    lock_movie(movie)
    movie.results.filter(version=version).delete()
    movie.results.filter(is_current=True).update(is_current=False)
    result = Result.objects.create(
        movie=movie,
        version=version,
        is_current=True,
        violence=scored.violence,
        picture=get_peak(scored.tracks.video),
        sound=get_peak(scored.tracks.audio),
        picture_spans=features.video_spans,
        sound_spans=features.audio_spans,
        rate_hz=scored.tracks.rate_hz,
        loudness_db=scored.tracks.loudness_db,
    )
    peaks = scored.concepts | {VIOLENCE: scored.violence}
    Track.objects.bulk_create(
        Track(result=result, concept_id=name, peak=peaks[name], values=values)
        for name, values in scored.tracks.values.items()
    )
    stills_s = segment_stills_s or [None] * len(scored.segments)
    Segment.objects.bulk_create(
        Segment(
            result=result,
            start_s=span.start_s,
            end_s=span.end_s,
            scores=span.concepts,
            still_ms=_choose_still_ms(span, scored.shots, still_s, filmstrip),
            **_get_peaks(span),
        )
        for span, still_s in zip(scored.segments, stills_s, strict=True)
    )
    shot_ids = list(movie.shots.order_by("number").values_list("id", flat=True))
    bulk.copy_rows(
        ShotScore,
        ("result_id", "shot_id", *_PEAK_FIELDS),
        (
            (result.id, shot_id, *_get_peaks(span).values())
            for shot_id, span in zip(shot_ids, scored.shots, strict=True)
        ),
    )
    scenes.rebuild_scenes(movie)
    return result


def _get_peaks(span: ScoredSpan) -> dict[str, float | None]:
    return {name: getattr(span, name) for name in _PEAK_FIELDS}


def _choose_still_ms(
    span: ScoredSpan, shots: Sequence[ScoredSpan], still_s: float | None, filmstrip: Filmstrip
) -> int | None:
    def get_shot_span(time_s: float) -> Span:
        return shots[bisect(shots, time_s, key=lambda shot: shot.start_s) - 1].span

    full_size_s = () if still_s is None else (still_s,)
    return stills.choose_ms(filmstrip, span.span, span.peak_s, get_shot_span, full_size_s)
