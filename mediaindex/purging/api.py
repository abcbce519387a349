"""Admin-only API endpoints to purge movies and files, and to list the audit records."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from mediaindex.accounts.access import get_request_user
from mediaindex.core.api.pagination import DescendingIdCursorPagination
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.core.errors import ConflictError
from mediaindex.libraries import exclusion
from mediaindex.models import Location, Movie, Purge
from mediaindex.purging import erasure
from mediaindex.purging.targets import PurgeTarget


class PurgeReasonSerializer(serializers.Serializer):
    reason = serializers.CharField(
        max_length=erasure.MAX_REASON_LENGTH, allow_blank=True, default=""
    )


class PurgeSerializer(serializers.ModelSerializer):
    paths = serializers.SerializerMethodField()

    class Meta:
        model = Purge
        fields = [
            *("id", "title", "movie_id", "checksum", "paths", "decision_count", "was_signed_off"),
            *("blocks_scans", "reason", "by", "created_at", "readmitted_by", "readmitted_at"),
        ]

    def get_paths(self, purge: Purge) -> list[str]:
        return [str(file.path) for file in purge.files.all()]


_purge_schema = extend_schema(
    request=PurgeReasonSerializer, responses={201: PurgeSerializer, 409: ProblemSerializer}
)


class MoviePurgeView(APIView):
    """Erase a film with its reviews, labels and stored files. A library's media is untouched."""

    permission_classes = [IsAdminUser]

    @_purge_schema
    def post(self, request: Request, pk: int) -> Response:
        return _purge_target(request, PurgeTarget.from_movie(get_object_or_404(Movie, pk=pk)))


class FilePurgeView(APIView):
    """Erase a file's film, or a file that has none. An upload is deleted."""

    permission_classes = [IsAdminUser]

    @_purge_schema
    def post(self, request: Request, pk: int) -> Response:
        return _purge_target(request, PurgeTarget.from_location(get_object_or_404(Location, pk=pk)))


class PurgeViewSet(ReadOnlyModelViewSet):
    """The audit records of purges, latest first."""

    permission_classes = [IsAdminUser]
    queryset = Purge.objects.prefetch_related("files")
    serializer_class = PurgeSerializer
    pagination_class = DescendingIdCursorPagination
    lookup_value_regex = "[0-9]+"

    @extend_schema(request=None, responses={200: PurgeSerializer, 409: ProblemSerializer})
    @action(["post"], detail=True)
    def readmit(self, request: Request, **kwargs: Any) -> Response:
        """Let scans index the content again, as a new film."""
        purges = Purge.objects.filter(id=self.get_object().id)
        if not exclusion.mark_readmitted(purges, get_request_user(request).get_username()):
            raise ConflictError("This purge keeps nothing out of scans.")
        return self.retrieve(request)


def _purge_target(request: Request, target: PurgeTarget) -> Response:
    reason = validate_request(PurgeReasonSerializer, request)["reason"]
    purge = erasure.purge_target(target, get_request_user(request).get_username(), reason)
    return Response(PurgeSerializer(purge).data, 201)
