"""API endpoints for libraries."""

from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from analysis.backends import to_path
from mediaindex.accounts.access import CanIngest, IsAdmin
from mediaindex.core.api.serializers import GroupNamesField
from mediaindex.core.api.validation import check_json_types, validate_request
from mediaindex.core.config import MAX_AUDIO_TRACK, MAX_SCAN_EVERY_MIN
from mediaindex.libraries import counts, manage
from mediaindex.models import Library
from mediaindex.models.libraries import LibraryState


class LibrarySerializer(serializers.ModelSerializer):
    name = serializers.CharField(max_length=100, required=False, help_text="Default: the folder's.")
    path = serializers.CharField(help_text="Changing it says that the same files have moved.")
    state = serializers.ChoiceField(LibraryState.choices, read_only=True)
    files = serializers.IntegerField(read_only=True)
    indexed = serializers.IntegerField(read_only=True)
    waiting = serializers.IntegerField(read_only=True)
    failed = serializers.IntegerField(read_only=True)
    missing = serializers.IntegerField(read_only=True)
    sound_tracks = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=MAX_AUDIO_TRACK),
        max_length=MAX_AUDIO_TRACK,
        required=False,
        help_text="The programme sound, counted from 1. A change indexes its films again.",
    )

    groups = GroupNamesField(help_text="Only admins and these groups see it. Empty: everyone.")

    class Meta:
        model = Library
        fields = [
            *("id", "name", "path", "scan_every_min", "sound_tracks", "transcribe", "is_paused"),
            *("groups", "takes_uploads", "state", "problem", "scanned_at", *counts.COUNTS),
        ]
        read_only_fields = ["problem", "scanned_at"]
        extra_kwargs = {"scan_every_min": {"max_value": MAX_SCAN_EVERY_MIN}}

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if type(self.initial_data) is dict:  # a JSON body, not form data
            check_json_types(self, self.initial_data)
        return attrs

    def validate_path(self, text: str) -> Path:
        return to_path(text)

    def create(self, validated_data: dict[str, Any]) -> Library:
        return counts.get_libraries_with_counts().get(id=manage.create_library(**validated_data).id)

    def update(self, instance: Library, validated_data: dict[str, Any]) -> Library:
        return counts.get_libraries_with_counts().get(
            id=manage.update_library(instance, **validated_data).id
        )


class ScanSerializer(serializers.Serializer):
    force = serializers.BooleanField(
        default=False, help_text="Believe the folder even if it looks like an absent share."
    )


class LibraryViewSet(ModelViewSet):
    """Folders that are scanned on a schedule. Removing one takes its films out of searches."""

    permission_classes = [IsAdmin]  # a library exposes its directory to every user
    serializer_class = LibrarySerializer
    http_method_names = ["get", "post", "patch", "delete", "head", "options"]
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Library]:
        return counts.get_libraries_with_counts()

    def perform_destroy(self, instance: Library) -> None:
        manage.delete_library(instance)

    @extend_schema(request=ScanSerializer, responses={202: None})
    @action(["post"], detail=True, permission_classes=[CanIngest])
    def scan(self, request: Request, **kwargs: Any) -> Response:
        """Have a worker scan the library now."""
        params = validate_request(ScanSerializer, request)
        manage.request_scan(self.get_object(), **params)
        return Response(status=202)
