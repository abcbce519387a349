"""API endpoints to list and ingest files, and to control their index jobs."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from analysis.backends import to_path
from mediaindex.accounts.access import CanIngest, get_request_user
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.jobs import control
from mediaindex.libraries import file_filter, file_sync, ingest, manage
from mediaindex.models import Job, Location, Status
from mediaindex.models.jobs import Failure, JobKind

MAX_LISTED_FILES = 1000


class HttpConflict(APIException):
    status_code = 409


class FileSerializer(serializers.ModelSerializer):
    path = serializers.CharField()
    status = serializers.ChoiceField(Status.choices)
    error = serializers.CharField(allow_null=True)
    failure = serializers.ChoiceField(Failure.choices, allow_blank=True)
    progress = serializers.FloatField()

    class Meta:
        model = Location
        fields = [
            *("id", "path", "library", "size_bytes", "status", "error", "failure", "progress"),
            *("movie", "missing_since"),
        ]


class PathSerializer(serializers.Serializer):
    path = serializers.CharField(trim_whitespace=False, help_text="A file or folder in a library.")


class RefusalSerializer(serializers.Serializer):
    path = serializers.CharField()
    cause = serializers.CharField()


class IngestedSerializer(serializers.Serializer):
    found = serializers.IntegerField()
    waiting = serializers.IntegerField(help_text="How many of them are to be indexed.")
    files = FileSerializer(many=True, help_text=f"The first {MAX_LISTED_FILES}.")
    refused = RefusalSerializer(many=True)


_job_action_schema = extend_schema(
    request=None, responses={200: FileSerializer, 409: ProblemSerializer}
)


class FileViewSet(ReadOnlyModelViewSet):
    """Every file that was found or named, and how far it has got."""

    permission_classes = [CanIngest]
    serializer_class = FileSerializer
    filter_backends = [DjangoFilterBackend]
    filterset_class = file_filter.FileFilter
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Location]:
        return file_filter.get_files()

    @extend_schema(request=PathSerializer, responses={202: IngestedSerializer})
    def create(self, request: Request) -> Response:
        """Queue a file or folder now, ahead of the backlog. It must lie inside a library."""
        params = validate_request(PathSerializer, request)
        path = manage.resolve_library_path(to_path(params["path"]))
        result = ingest.ingest_paths([path], priority=control.INTERACTIVE_PRIORITY)
        if not result.location_ids and (cause := result.rejected_paths.get(str(path))):
            raise serializers.ValidationError({"path": [f"Can't take that: {cause}."]})
        listed_ids = sorted(result.location_ids)[:MAX_LISTED_FILES]
        body = {
            "found": len(result.location_ids),
            "waiting": len(result.waiting_ids),
            "files": self.get_queryset().filter(id__in=listed_ids).order_by("id"),
            "refused": [
                {"path": rejected_path, "cause": cause}
                for rejected_path, cause in result.rejected_paths.items()
            ],
        }
        return Response(IngestedSerializer(body).data, 202)

    @extend_schema(responses={204: None, 409: ProblemSerializer})
    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Forget a missing file. Its film's results and reviews return if the content does."""
        location = self.get_object()
        if not location.missing_since:
            raise HttpConflict("Only a missing file can be forgotten.")
        file_sync.delete_locations([location.id])
        return Response(status=204)

    @_job_action_schema
    @action(["post"], detail=True)
    def retry(self, request: Request, **kwargs: Any) -> Response:
        """Queue a failed file again."""
        return self._update_job(
            control.retry_jobs, "This file has not failed, or is of an unsupported kind."
        )

    @_job_action_schema
    @action(["post"], detail=True)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop a queued or running file. It counts as failed until it is retried or changes."""
        name = get_request_user(request).get_username()
        return self._update_job(
            lambda job: control.cancel_jobs(job, name), "This file is already finished."
        )

    @_job_action_schema
    @action(["post"], detail=True, url_path="next", url_name="next")
    def do_next(self, request: Request, **kwargs: Any) -> Response:
        """Put a queued file first."""
        return self._update_job(control.move_to_front, "This file is not waiting in the queue.")

    def _update_job(
        self, update: Callable[[QuerySet[Job]], int], conflict_message: str
    ) -> Response:
        if not update(Job.objects.filter(kind=JobKind.INDEX, location=self.get_object())):
            raise HttpConflict(conflict_message)
        return Response(FileSerializer(self.get_object()).data)
