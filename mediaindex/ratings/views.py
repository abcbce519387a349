"""The page of house ratings. Its buttons call the API."""

from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from analysis.core.concepts import VIOLENCE
from mediaindex.models import Concept, Rating
from mediaindex.models.catalogue import has_location
from mediaindex.models.ratings import SeverityLimit
from mediaindex.models.review import SignOffState
from mediaindex.ratings.rules import NOT_CHECKED


@require_safe
@never_cache
def show_ratings(request: HttpRequest) -> HttpResponse:
    labels = dict(Concept.objects.exclude(name=VIOLENCE).values_list("name", "label"))
    is_cleared = Q(sign_offs__state=SignOffState.SIGNED) & has_location("sign_offs__movie")
    ratings = Rating.objects.annotate(movie_count=Count("sign_offs", filter=is_cleared))
    context = {
        "ratings": [
            (rating, [labels.get(name, name) for name in rating.forbidden_concepts])
            for rating in ratings.order_by("min_age")
        ],
        "concepts": labels,
        "severities": SeverityLimit.choices,
        "not_checked": NOT_CHECKED,
    }
    return render(request, "mediaindex/catalogue/ratings.html", context)
