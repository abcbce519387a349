"""Saved searches: their owners, their tracked hits, and what is new to each user."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import F, Func, IntegerField, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Lower, Now
from django.http import QueryDict

from mediaindex.core.errors import ConflictError, SetupError
from mediaindex.core.text import to_printable
from mediaindex.models import Change, Result, SavedSearch, SavedSearchHit, SavedSearchVisit, User
from mediaindex.models.catalogue import is_hidden
from mediaindex.models.visibility import allow_all_libraries
from mediaindex.models.webhooks import Event
from mediaindex.search import Query, Search, selection
from mediaindex.search.scope import is_in_array
from mediaindex.webhooks import delivery

MAX_PER_USER = 50
MAX_TRACKED_HITS = 10_000
MAX_ANNOUNCED_HITS = 100
REFRESH_INTERVAL_S = 60
# Metadata and assignments don't move the watermark, so every search is refreshed this often.
MAX_REFRESH_AGE = timedelta(hours=1)


def list_visible(user: User) -> QuerySet[Any]:
    """Return the user's own and the shared searches, with the counts that the user may see."""
    visits = SavedSearchVisit.objects.filter(search=OuterRef("pk"), user=user)
    hits = SavedSearchHit.objects.filter(search=OuterRef("pk"))
    new_hits = hits.filter(~is_hidden("movie"), generation__gt=OuterRef("seen_generation"))
    hidden_hits = hits.filter(is_hidden("movie")).values(n=Func("id", function="count"))
    return (
        SavedSearch.objects.filter(Q(owner=user) | Q(is_shared=True))
        .select_related("owner")
        .annotate(seen_generation=Coalesce(Subquery(visits.values("generation")), 0))
        .annotate(new_count=Subquery(new_hits.values(n=Func("id", function="count"))))
        .annotate(
            visible_count=F("hit_count")
            - Coalesce(Subquery(hidden_hits), 0, output_field=IntegerField())
        )
        .order_by(Lower("name"), "id")
    )


@transaction.atomic
def save_search(owner: User, name: str, query_string: str, **options: bool) -> SavedSearch:
    """Save a search. Its present hits are generation 0, and so are new to nobody."""
    if owner.saved_searches.count() >= MAX_PER_USER:
        raise ValidationError(f"You can save at most {MAX_PER_USER} searches. Remove one first.")
    parameters = selection.parse_parameters(query_string)
    for parameter in ("saved", "since"):
        parameters.pop(parameter, None)
    query = selection.parse_query(parameters.urlencode())
    with allow_all_libraries():  # users with other groups may share it
        search = Search(query)
    parameters["unit"] = search.query.unit.label  # the default unit depends on the hits
    saved = SavedSearch(owner=owner, parameters=parameters.urlencode(), watermark=_read_watermark())
    update_search(saved, owner, name=name, **options)
    with allow_all_libraries():
        _store_hits(saved, search, 0)
    saved.save()
    return saved


def update_search(saved: SavedSearch, user: User, **fields: Any) -> None:
    """Set any of `name`, `is_shared` and `notifies`."""
    if fields.get("notifies") and not user.can_review:
        raise ValidationError({"notifies": "This needs the reviewer or admin role."})
    for name, value in fields.items():
        setattr(saved, name, to_printable(value) if name == "name" else value)
    try:
        with transaction.atomic():
            saved.save(update_fields=list(fields) if saved.pk else None)
    except IntegrityError:
        raise ValidationError({"name": f"A search is saved as “{saved.name}” already."}) from None


@transaction.atomic
def record_visit(saved: SavedSearch, user: User) -> QueryDict:
    """Mark every hit as seen. Return the parameters of the search for those that were new."""
    saved = refresh_search(saved)
    visit, _ = saved.visits.get_or_create(user=user, defaults={"generation": 0})
    parameters = selection.parse_parameters(saved.parameters)
    parameters.update({"saved": str(saved.id), "since": str(visit.generation)})
    visit.generation = saved.generation
    visit.save()
    return parameters


def refresh_outdated(heartbeat: Callable[[], None]) -> None:
    """Refresh the searches that may have new hits. Workers call this periodically."""
    is_outdated = ~Q(watermark=_read_watermark()) | Q(refreshed_at__lt=Now() - MAX_REFRESH_AGE)
    outdated = SavedSearch.objects.filter(is_outdated)
    for search_id in list(outdated.order_by("refreshed_at").values_list("id", flat=True)):
        heartbeat()
        with transaction.atomic():
            # Another worker may be refreshing it, or have done so meanwhile.
            if saved := outdated.select_for_update(skip_locked=True).filter(id=search_id).first():
                refresh_search(saved)


@transaction.atomic
@allow_all_libraries()
def refresh_search(saved: SavedSearch) -> SavedSearch:
    """Run the search, track its new hits and announce them. Return its updated row."""
    if not (locked := SavedSearch.objects.select_for_update().filter(id=saved.id).first()):
        raise ConflictError(f"Someone has removed the saved search “{saved.name}”.")
    locked.watermark, locked.refreshed_at, locked.problem = _read_watermark(), Now(), ""
    try:
        search = Search(selection.parse_query(locked.parameters))
    except ValidationError as error:  # such as a concept that was removed
        locked.problem = " ".join(error.messages)
    except SetupError as error:
        locked.problem = str(error)
    else:
        if new_count := _store_hits(locked, search, locked.generation + 1):
            locked.generation += 1
            if locked.notifies:
                _enqueue_hits_event(locked, search.query, new_count)
    locked.save()
    return locked


def _store_hits(saved: SavedSearch, search: Search, generation: int) -> int:
    """Replace the tracked hits by the present ones. Return how many are new."""
    rows = list(search.iter_rows(MAX_TRACKED_HITS + 1))
    movies_by_item = {row.item: row.movie for row in rows[:MAX_TRACKED_HITS]}
    tracked = set(saved.hits.values_list("item", flat=True))
    saved.hits.filter(is_in_array("item", tracked - movies_by_item.keys())).delete()
    new_hits = SavedSearchHit.objects.bulk_create(
        SavedSearchHit(search=saved, item=item, movie_id=movie_id, generation=generation)
        for item, movie_id in movies_by_item.items()
        if item not in tracked
    )
    saved.hit_count, saved.is_truncated = len(movies_by_item), len(rows) > MAX_TRACKED_HITS
    return len(new_hits)


def _enqueue_hits_event(saved: SavedSearch, query: Query, new_count: int) -> None:
    def build_data() -> dict[str, Any]:
        search = Search(replace(query, saved=saved.id, since=saved.generation - 1))
        return {
            "search": {"id": saved.id, "name": saved.name, "parameters": saved.parameters},
            "generation": saved.generation,
            "new": new_count,
            "hits": [
                hit.as_json() | {"checksum": hit.movie.checksum}
                for hit in search.get_page(limit=MAX_ANNOUNCED_HITS).hits
            ],
        }

    delivery.enqueue_event(Event.NEW_HITS, build_data)


def _read_watermark() -> str:
    """Return a text that changes with every new result and every change to a review."""
    return ".".join(
        str(model.objects.aggregate(last=Max("id", default=0))["last"])
        for model in (Result, Change)
    )
