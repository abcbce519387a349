"""The API root, which links to the main endpoints."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.views import APIView

LINKS = {
    "search": "search",
    "movies": "movie-list",
    "files": "file-list",
    "libraries": "library-list",
    "queue": "queue",
    "webhooks": "webhook-list",
    "review": "worklist",
    "ratings": "rating-list",
    "assignments": "assignment-list",
    "workload": "workload",
    "triage": "triage",
    "searches": "search-list",
    "clips": "clip-list",
    "collections": "collection-list",
    "models": "version-list",
    "labels": "labels",
    "concepts": "concept-list",
    "word_lists": "word-list-list",
    "account": "account",
    "schema": "schema",
}


class RootView(APIView):
    @extend_schema(exclude=True)
    def get(self, request: Request) -> Response:
        return Response(
            {key: reverse(f"api:{view_name}", request=request) for key, view_name in LINKS.items()}
        )
