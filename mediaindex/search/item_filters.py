"""Conditions on the search index that come from people's work: severities and saved searches."""

from django.db.models import F, Q

from mediaindex.models import SavedSearchHit, Scene, Shot
from mediaindex.models.search import Unit
from mediaindex.search.entries import EDGE_TOLERANCE_S
from mediaindex.search.query import Query


def build_item_filter(query: Query) -> Q:
    condition = _build_severity_filter(query) if query.severity else Q()
    if query.saved:
        new_hits = SavedSearchHit.objects.filter(
            search=query.saved,
            search__parameters__contains=f"unit={query.unit.label}",  # ids of other units overlap
            generation__gt=query.since,
        )
        condition &= Q(item__in=new_hits.values("item"))
    return condition


def _build_severity_filter(query: Query) -> Q:
    if query.unit == Unit.SHOT:
        shots = Shot.objects.filter(
            movie__scenes__severity__in=query.severity,
            movie__scenes__start_s__lt=F("end_s") - EDGE_TOLERANCE_S,
            movie__scenes__end_s__gt=F("start_s") + EDGE_TOLERANCE_S,
        )
        return Q(item__in=shots.values("id"))
    scenes = Scene.objects.filter(severity__in=query.severity)
    return Q(item__in=scenes.values("movie" if query.unit == Unit.FILM else "id"))
