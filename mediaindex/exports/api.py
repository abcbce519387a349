"""Downloads of a search's hits, and of one movie's scenes."""

from typing import Any

from django.http import Http404, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.views import APIView

from mediaindex.core.api.negotiation import IgnoreAcceptNegotiation
from mediaindex.exports import download, formats
from mediaindex.exports.registry import FORMATS
from mediaindex.search import scope
from mediaindex.search.api import UNAVAILABLE_RESPONSE, list_schema_parameters, start_search


def _build_export_schema(*excluded: str) -> Any:
    types = {format_.content_type for format_ in FORMATS.values()} | {formats.ZIP_CONTENT_TYPE}
    kind = OpenApiParameter("kind", str, OpenApiParameter.PATH, enum=list(FORMATS))
    files = {
        (200, name): OpenApiTypes.OBJECT if name == "application/json" else OpenApiTypes.BINARY
        for name in sorted(types)
    }
    return extend_schema(
        parameters=[kind, *list_schema_parameters("limit", "after", *excluded)],
        responses={**files, **UNAVAILABLE_RESPONSE},
    )


class _ExportView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    def download(self, parameters: QueryDict, kind: str) -> HttpResponseBase:
        if kind not in FORMATS:
            raise Http404(f"The formats are {', '.join(FORMATS)}.")
        return download.build_response(formats.export_search(start_search(parameters)[1], kind))


class SearchExportView(_ExportView):
    """Every hit of a search. Formats that hold one film come as a zip if there are several."""

    @_build_export_schema()
    def get(self, request: Request, kind: str) -> HttpResponseBase:
        return self.download(request.query_params, kind)


class MovieExportView(_ExportView):
    """A film's scenes, less those that were rejected. A search's filters apply."""

    @_build_export_schema("film")
    def get(self, request: Request, pk: int, kind: str) -> HttpResponseBase:
        parameters = request.query_params.copy()
        parameters.appendlist(
            "film", str(get_object_or_404(scope.list_searchable_movies(), pk=pk).pk)
        )
        return self.download(parameters, kind)
