"""The template tag that prepares a hit for the search page."""

from typing import Any, NamedTuple

from django import template

from analysis.core.concepts import THRESHOLD
from analysis.core.score_format import format_score
from mediaindex.models.review import SceneState
from mediaindex.search import Hit, Query
from mediaindex.web.template_tags import duration

register = template.Library()


class ConceptTag(NamedTuple):
    label: str
    score: str
    is_requested: bool


@register.simple_tag
def card(hit: Hit, query: Query, labels: dict[str, str]) -> dict[str, Any]:
    filters = (*query.all_of, *query.any_of)
    requested = [name for name, score in filters if (hit.scores.get(name) or 0) >= score]
    displayed = dict.fromkeys((*requested, *hit.concepts))
    confirmed = [ConceptTag(labels[name], "", name in requested) for name in hit.confirmed_concepts]
    suggested = [
        ConceptTag(labels[name], format_score(hit.scores[name]), name in requested)
        for name in displayed
        if name not in hit.confirmed_concepts
    ]
    length_s = hit.end_s - hit.start_s
    is_violent = (hit.violence or 0) >= THRESHOLD
    modalities = {"picture": hit.picture, "sound": hit.sound}
    unanalysed = [name for name, score in modalities.items() if score is None]
    movie = hit.movie
    return {
        # Unrounded to the millisecond, so that a length filter of the displayed value matches.
        "length": f"{round(length_s, 3):g} s" if length_s < 60 else duration(length_s),
        "opens_at": f"{hit.lines[0].start_s if hit.lines else hit.start_s:.3f}",
        "details": " · ".join(
            str(value) for value in (movie.identifier, movie.collection, movie.year) if value
        ),
        "violence": None if hit.violence is None else format_score(hit.violence),
        "violent": is_violent,
        # Blur for any concept too: blood or a weapon can disturb without violence.
        "blurred": is_violent or bool(hit.concepts) or bool(hit.state),
        "tag_groups": {"Confirmed": confirmed, "Model suggests": suggested},
        "state": SceneState(hit.state).label if hit.state else "",
        "not_analysed": unanalysed or [labels[name].lower() for name in hit.not_analysed],
    }
