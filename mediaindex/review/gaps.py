"""Find and describe the parts of a movie that were not analysed."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from analysis.core import spans
from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from mediaindex.models import Movie, Result, Track

_MAX_LISTED_GAPS = 5


def find_gaps_by_modality(movie: Movie, result: Result) -> dict[str, list[Span]]:
    movie_span = Span(0.0, movie.duration_s)
    analysed = {"picture": result.picture_spans, "sound": result.sound_spans}
    return {
        modality: spans.find_gaps((Span(*s) for s in covered), movie_span)
        for modality, covered in analysed.items()
    }


def describe_gaps(movie: Movie, result: Result) -> list[str]:
    """Return a sentence for each decoding error, missing modality, gap and unscored concept."""
    unscored = _select_unscored_tracks().filter(result=result)
    return _list_sentences(movie, result, list(unscored.values_list("concept__label", flat=True)))


def describe_gaps_in_bulk(movies: Sequence[Movie]) -> dict[int, tuple[list[str], bool]]:
    """Return, by movie id, `describe_gaps` and whether any part has a violence score."""
    current = Result.objects.filter(movie__in=movies, is_current=True)
    results = {row.movie_id: row for row in current.defer("loudness_db")}
    labels = defaultdict(list)
    unscored = _select_unscored_tracks().filter(result__in=results.values())
    for movie_id, label in unscored.values_list("result__movie", "concept__label"):
        labels[movie_id].append(label)
    return {
        movie.id: (_list_sentences(movie, result, labels[movie.id]), result.violence is not None)
        for movie in movies
        if (result := results.get(movie.id))  # otherwise it was purged meanwhile
    }


def _list_sentences(movie: Movie, result: Result, unscored_labels: list[str]) -> list[str]:
    is_absent = {"picture": movie.kind == "sound", "sound": not movie.has_sound}
    lines = [f"{movie.problem[0].upper()}{movie.problem[1:]}."] if movie.problem else []
    for modality, gaps in find_gaps_by_modality(movie, result).items():
        if is_absent[modality]:
            lines.append(f"The file has no {modality}.")
        elif modality == "sound" and movie.streams and not result.sound_spans:
            lines.append("The file has no programme sound that could be analysed.")
        elif gaps:
            ranges = [
                "–".join(map(movie.timecode.format_time, gap)) for gap in gaps[:_MAX_LISTED_GAPS]
            ]
            more = (
                f" and {len(gaps) - _MAX_LISTED_GAPS} more places"
                if len(gaps) > _MAX_LISTED_GAPS
                else ""
            )
            lines.append(f"The {modality} was not analysed at {', '.join(ranges)}{more}.")
    if unscored_labels:
        lines.append(f"Not analysed for {', '.join(unscored_labels).lower()}.")
    return lines


def _select_unscored_tracks() -> QuerySet[Track]:
    return Track.objects.filter(peak=None).exclude(concept=VIOLENCE).order_by("concept__label")
