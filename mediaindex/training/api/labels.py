"""API endpoints for imported labels. Admin-only, because requests name server paths."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from analysis.training.labels import LabelError
from mediaindex.core.api.validation import validate_request
from mediaindex.libraries.api.previews import (
    PREVIEW_HELP,
    ImportOptionsSerializer,
    LayoutSerializer,
)
from mediaindex.libraries.import_preview import serialize_layout
from mediaindex.models import Label, LabelSource
from mediaindex.training.api.versions import get_username
from mediaindex.training.labels import importing, statistics


class LabelSourceSerializer(serializers.ModelSerializer):
    label_count = serializers.IntegerField()
    film_count = serializers.IntegerField()

    class Meta:
        model = LabelSource
        fields = ["id", "name", "format", "label_count", "film_count", "by", "created_at"]


class LabelSerializer(serializers.ModelSerializer):
    path = serializers.CharField(
        source="training_file.path",
        default=None,
        allow_null=True,
        help_text="If it is not of a movie.",
    )

    class Meta:
        model = Label
        fields = [
            *("id", "movie", "path", "start_s", "end_s", "concept", "tag", "present"),
            *("is_background", "group"),
        ]


class _ImportSerializer(ImportOptionsSerializer):
    keep_times = serializers.BooleanField(
        default=False, help_text="Don't map MediaEval times from PAL speed."
    )
    replaces = serializers.ListField(
        child=serializers.IntegerField(min_value=0, max_value=2**63 - 1),
        required=False,
        help_text="The ids of the imports to remove, or 0 for none. "
        "Default: earlier uploads of this name that label one of the same films.",
    )


class LabelPathSerializer(_ImportSerializer):
    path = serializers.CharField(max_length=2000, help_text="A file or folder on the server.")

    def validate_path(self, text: str) -> Path:
        if not Path(text).is_absolute():
            raise serializers.ValidationError("Give the whole path, starting with /.")
        return Path(text)


class LabelFileSerializer(_ImportSerializer):
    file = serializers.FileField(allow_empty_file=True)


class EarlierImportSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    label_count = serializers.IntegerField()
    contradiction_count = serializers.IntegerField(help_text="Its labels that say the opposite.")
    is_replaced = serializers.BooleanField()
    is_same_path = serializers.BooleanField(help_text="If so, it is always replaced.")


class LabelLayoutSerializer(LayoutSerializer):
    name = serializers.CharField()


class PreviewLabelSerializer(serializers.ModelSerializer):
    film = serializers.CharField(help_text="A movie's title, or a file's path.")

    class Meta:
        model = Label
        fields = ["film", "start_s", "end_s", "concept", "tag", "present", "is_background", "group"]


class ImportedLabelsSerializer(serializers.Serializer):
    labels = serializers.IntegerField()
    films = serializers.IntegerField()
    unchanged = serializers.IntegerField(help_text="Labels that were here already.")
    notes = serializers.ListField(child=serializers.CharField())
    earlier_imports = EarlierImportSerializer(
        many=True, help_text="Those with the same name, or with labels of the same films."
    )
    files = LabelLayoutSerializer(many=True, help_text="How each file was read.")
    rows = PreviewLabelSerializer(many=True, help_text=PREVIEW_HELP)


_IMPORT_RESPONSES = {200: ImportedLabelsSerializer, 201: ImportedLabelsSerializer}  # 200: dry run


class ConceptCountsSerializer(serializers.Serializer):
    name = serializers.CharField()
    present = serializers.IntegerField()
    absent = serializers.IntegerField()
    exhaustive = serializers.IntegerField(help_text="Films in which the rest is absent.")


class UnreadableSerializer(serializers.Serializer):
    path = serializers.CharField()
    problem = serializers.CharField()


class LabelCountsSerializer(serializers.Serializer):
    imported = serializers.IntegerField()
    decisions = serializers.IntegerField()
    signed_off = serializers.IntegerField()
    unread = serializers.IntegerField(help_text="Labelled files that are still to be read.")
    unreadable_count = serializers.IntegerField()
    unreadable = UnreadableSerializer(many=True, help_text="The first of them.")
    concepts = ConceptCountsSerializer(many=True)


class LabelCountsView(APIView):
    permission_classes = [IsAdminUser]

    @extend_schema(responses=LabelCountsSerializer)
    def get(self, request: Request) -> Response:
        """How many labels there are, from imports and from review."""
        return Response(LabelCountsSerializer(statistics.count_labels()).data)


class LabelSourceViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet):
    """Files and folders of labels. An import is all or nothing, and a repeat replaces it."""

    permission_classes = [IsAdminUser]
    serializer_class = LabelSourceSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[LabelSource]:
        return statistics.list_sources()

    def perform_destroy(self, instance: LabelSource) -> None:
        importing.remove_source(instance)

    @extend_schema(request=LabelPathSerializer, responses=_IMPORT_RESPONSES)
    def create(self, request: Request) -> Response:
        """Import a file or folder that is on the server."""
        data = validate_request(LabelPathSerializer, request)
        return _run_import(
            importing.import_paths, [data.pop("path")], get_username(request), **data
        )

    @extend_schema(request=LabelFileSerializer, responses=_IMPORT_RESPONSES)
    @action(["post"], detail=False, parser_classes=[MultiPartParser])
    def upload(self, request: Request) -> Response:
        """Import a table or a MediaEval file. It names films of the catalogue, or whole paths."""
        data = validate_request(LabelFileSerializer, request)
        file = data.pop("file")
        return _run_import(importing.import_upload, file, file.name, get_username(request), **data)

    @extend_schema(responses=LabelSerializer(many=True))
    @action(["get"], detail=True)
    def labels(self, request: Request, **kwargs: Any) -> Response:
        """Its labels, with their times in seconds."""
        page = self.paginate_queryset(self.get_object().labels.select_related("training_file"))
        return self.get_paginated_response(LabelSerializer(page, many=True).data)


def _run_import(
    import_function: Callable[..., importing.LabelImportResult], *args: Any, **options: Any
) -> Response:
    try:
        result = import_function(*args, **options)
    except LabelError as error:
        raise serializers.ValidationError({"detail": f"Nothing was imported.\n{error}"}) from error
    files = [serialize_layout(layout) | {"name": name} for name, layout in result.layouts.items()]
    body = ImportedLabelsSerializer(vars(result) | {"files": files, "rows": result.preview_rows})
    return Response(body.data, 200 if options["dry_run"] else 201)
