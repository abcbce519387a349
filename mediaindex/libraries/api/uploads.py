"""API endpoints for single-request and chunked uploads."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import mixins, serializers
from rest_framework.exceptions import ParseError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from mediaindex.accounts.access import CanIngest, get_request_user
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.libraries import file_filter, uploads
from mediaindex.libraries.api.files import FileSerializer
from mediaindex.models import Upload

_ERROR_RESPONSES = {409: ProblemSerializer, 413: ProblemSerializer}


@extend_schema_field(OpenApiTypes.BINARY)
class BinaryField(serializers.FileField):
    pass


class UploadSerializer(serializers.ModelSerializer):
    name = serializers.CharField(max_length=1000)
    size_bytes = serializers.IntegerField(min_value=1, max_value=2**62)
    file = serializers.IntegerField(
        source="location_id",
        read_only=True,
        allow_null=True,
        help_text="The queued file's id, after the last piece.",
    )

    class Meta:
        model = Upload
        fields = ["id", "name", "size_bytes", "received_bytes", "file"]
        read_only_fields = ["received_bytes"]


class OffsetSerializer(serializers.Serializer):
    offset = serializers.IntegerField(min_value=0, help_text="Where this piece begins.")


class WholeFileSerializer(serializers.Serializer):
    file = BinaryField()


class _UploadView(APIView):
    permission_classes = [CanIngest]

    def handle_exception(self, exc: Exception) -> Response:
        if isinstance(exc, uploads.TooLargeError | uploads.UploadConflictError):
            status = 413 if isinstance(exc, uploads.TooLargeError) else 409
            return Response({"detail": str(exc)}, status)
        return super().handle_exception(exc)


class UploadViewSet(
    _UploadView, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, GenericViewSet
):
    """Your uploads. After a break, `received_bytes` says where to carry on, or `file` is set."""

    serializer_class = UploadSerializer
    queryset = Upload.objects.all()
    lookup_value_regex = "[0-9a-fA-F-]{36}"

    def get_queryset(self) -> QuerySet[Upload]:
        return super().get_queryset().filter(user=self.request.user.pk)

    @extend_schema(responses={201: UploadSerializer, **_ERROR_RESPONSES})
    def create(self, request: Request) -> Response:
        """Begin an upload in pieces."""
        params = validate_request(UploadSerializer, request)
        upload = uploads.start_upload(**params, user=get_request_user(request))
        return Response(UploadSerializer(upload).data, 201)

    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        parameters=[OffsetSerializer],
        responses={200: UploadSerializer, **_ERROR_RESPONSES},
    )
    def update(self, request: Request, **kwargs: Any) -> Response:
        """Send the next piece. The last one queues the file."""
        upload, params = self.get_object(), OffsetSerializer(data=request.query_params)
        params.is_valid(raise_exception=True)
        if request.stream is None:
            raise ParseError("The piece is empty.")
        length = int(request.META["CONTENT_LENGTH"])
        uploads.append_chunk(upload, params.validated_data["offset"], request.stream, length)
        return Response(UploadSerializer(upload).data)

    def perform_destroy(self, instance: Upload) -> None:
        uploads.discard_upload(instance)


class WholeUploadView(_UploadView):
    parser_classes = [MultiPartParser]

    @extend_schema(request=WholeFileSerializer, responses={202: FileSerializer, **_ERROR_RESPONSES})
    def post(self, request: Request) -> Response:
        """Upload a file in one request, and queue it. One over 250 MB must come in pieces."""
        params = validate_request(WholeFileSerializer, request)
        file = params["file"]
        location = uploads.upload_file(file.name, file, file.size, get_request_user(request))
        return Response(FileSerializer(file_filter.get_files().get(id=location.id)).data, 202)
