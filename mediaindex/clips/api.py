"""API endpoints for clips and reels."""

from typing import Any

from django.db.models import QuerySet
from django.http import FileResponse, HttpResponseBase
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.exceptions import PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.viewsets import ReadOnlyModelViewSet

from analysis.core.spans import Span
from mediaindex.accounts.access import get_movie_or_404, get_request_user, is_visible_to
from mediaindex.clips import files, orders
from mediaindex.core.api.negotiation import IgnoreAcceptNegotiation
from mediaindex.core.api.pagination import DescendingIdCursorPagination
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.core.errors import ConflictError
from mediaindex.cuts.editing import load_cut
from mediaindex.models import Clip, Scene
from mediaindex.models.jobs import JobState
from mediaindex.search import Search
from mediaindex.search.api import QueryStringField
from mediaindex.search.selection import parse_query

# The sets of fields that say what to render.
_SOURCES = ({"scene"}, {"movie", "start_s", "end_s"}, {"cut"}, {"search"}, {"search", "limit"})


class ClipSerializer(serializers.ModelSerializer):
    state = serializers.CharField(source="job.state", help_text=", ".join(JobState.values))
    progress = serializers.FloatField(source="job.progress")
    error = serializers.CharField(source="job.error", allow_blank=True)
    timecode = serializers.BooleanField(source="burns_timecode")
    url = serializers.SerializerMethodField(help_text="Of the MP4, once it is rendered.")

    class Meta:
        model = Clip
        fields = [
            *("id", "name", "state", "progress", "error", "timecode", "duration_s"),
            *("size_bytes", "url", "created_at"),
        ]

    def get_url(self, clip: Clip) -> str | None:
        if clip.job.state != JobState.DONE:
            return None
        return reverse("api:clip-file", [clip.id], request=self.context["request"])


class NewClipSerializer(serializers.Serializer):
    """Give `scene`; or `movie` with `start_s` and `end_s`; or `cut`; or `search`."""

    scene = serializers.IntegerField(min_value=1, required=False)
    movie = serializers.IntegerField(min_value=1, required=False)
    start_s = serializers.FloatField(min_value=0, required=False)
    end_s = serializers.FloatField(min_value=0, required=False, help_text="Exclusive.")
    cut = serializers.IntegerField(min_value=1, required=False, help_text="A movie's id.")
    search = QueryStringField(required=False)
    limit = serializers.IntegerField(
        min_value=1, max_value=orders.MAX_REEL_HITS, required=False, help_text="The best hits."
    )
    timecode = serializers.BooleanField(default=False, help_text="Burn the source timecode in.")

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if data.keys() - {"timecode"} not in _SOURCES:
            raise serializers.ValidationError(
                "Give scene; or movie with start_s and end_s; or cut; or search."
            )
        return data


class ClipViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet):
    """Your clips, newest first. Anyone who is signed in can download a clip by its address."""

    queryset = Clip.objects.select_related("job")
    serializer_class = ClipSerializer
    pagination_class = DescendingIdCursorPagination
    content_negotiation_class = IgnoreAcceptNegotiation
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Clip]:
        user = get_request_user(self.request)
        clips = files.list_clips(with_removed_movies=user.is_superuser)
        return clips.filter(user=user) if self.action == "list" else clips

    @extend_schema(request=NewClipSerializer, responses={202: ClipSerializer})
    def create(self, request: Request) -> Response:
        """Queue a clip. Poll it until its `state` is `done` or `failed`."""
        data = validate_request(NewClipSerializer, request)
        clip = orders.enqueue_clip(
            _plan_clip(request, data), get_request_user(request), burns_timecode=data["timecode"]
        )
        return Response(self.get_serializer(clip).data, 202)

    def perform_destroy(self, instance: Clip) -> None:
        self._check_owner(instance)
        files.delete_clips(Clip.objects.filter(id=instance.id))

    @extend_schema(request=None, responses={202: ClipSerializer})
    @action(["post"], detail=True)
    def retry(self, request: Request, **kwargs: Any) -> Response:
        """Render a clip again."""
        self._check_owner(self.get_object())
        files.requeue_clip(self.get_object())
        return Response(self.get_serializer(self.get_object()).data, 202)

    @extend_schema(responses={(200, "video/mp4"): OpenApiTypes.BINARY, 409: ProblemSerializer})
    @action(["get"], detail=True, url_path="file", url_name="file")
    def download_file(self, request: Request, **kwargs: Any) -> HttpResponseBase:
        """The MP4."""
        clip = self.get_object()
        if clip.job.state != JobState.DONE:
            raise ConflictError(f"The clip is {clip.job.state}. {clip.job.error}".strip())
        try:
            file = files.get_path(clip).open("rb")
        except FileNotFoundError:
            raise ConflictError("The clip's file is missing. Render it again.") from None
        return FileResponse(file, as_attachment=True, filename=files.get_download_name(clip))

    def _check_owner(self, clip: Clip) -> None:
        user = get_request_user(self.request)
        if clip.user_id != user.id and not user.is_superuser:
            raise PermissionDenied("Only its owner or an admin can change a clip.")


def _plan_clip(request: Request, data: dict[str, Any]) -> orders.ClipOrder:
    if "scene" in data:
        scene = get_object_or_404(Scene, is_visible_to(request, "movie"), pk=data["scene"])
        return orders.plan_span(scene.movie, scene.span)
    if "movie" in data:
        span = Span(data["start_s"], data["end_s"])
        return orders.plan_span(get_movie_or_404(request, data["movie"]), span)
    if "cut" in data:
        return orders.plan_cut(load_cut(get_movie_or_404(request, data["cut"])))
    return orders.plan_reel(Search(parse_query(data["search"])), data.get("limit"))
