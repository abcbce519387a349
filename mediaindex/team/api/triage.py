"""API endpoints for triage: scenes of many movies, decided in batches."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from mediaindex.accounts.access import CanReview, get_request_user
from mediaindex.catalogue import frames
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Scene
from mediaindex.models.review import Severity, Verdict
from mediaindex.playback.api import PlaybackSerializer, serialize_playback
from mediaindex.review.api.serializers import SceneSerializer
from mediaindex.search.api import list_schema_parameters, validate_search
from mediaindex.team import triage


class TriageSceneSerializer(SceneSerializer):
    title = serializers.CharField(source="movie.title")
    kind = serializers.CharField(source="movie.kind", help_text="video, sound or still.")
    rate = serializers.SerializerMethodField(help_text="Frames a second.")
    frames = serializers.SerializerMethodField(help_text="Its first frame, and the one after it.")
    playback = serializers.SerializerMethodField()

    class Meta(SceneSerializer.Meta):
        fields = [*SceneSerializer.Meta.fields, "title", "kind", "rate", "frames", "playback"]

    def get_rate(self, scene: Scene) -> float:
        return float(scene.movie.timecode.rate)

    def get_frames(self, scene: Scene) -> list[int]:
        indices = frames.to_frames(scene.movie, scene.span)
        return [indices.start, indices.stop]

    @extend_schema_field(PlaybackSerializer)
    def get_playback(self, scene: Scene) -> dict[str, Any]:
        return serialize_playback(scene.movie)


class TriagePageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    total = serializers.IntegerField(help_text="Scenes that match and have no verdict.")
    exact = serializers.BooleanField(help_text="False where `total` is estimated.")
    results = TriageSceneSerializer(many=True)


class SceneReferenceSerializer(serializers.Serializer):
    id = serializers.IntegerField(min_value=1, max_value=2**53)
    revision = serializers.IntegerField(help_text="As you last saw it.")


class BatchDecisionSerializer(serializers.Serializer):
    scenes = serializers.ListField(
        child=SceneReferenceSerializer(), min_length=1, max_length=triage.MAX_BATCH_SIZE
    )
    verdict = serializers.ChoiceField(Verdict.choices)
    severity = serializers.ChoiceField(Severity.choices, default="", allow_blank=True)


class BatchSerializer(serializers.Serializer):
    changes = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        min_length=1,
        max_length=triage.MAX_BATCH_SIZE,
        help_text="The ids of the batch's changes.",
    )


class TriageView(APIView):
    """The scenes with no verdict that match a search, best first, with what is needed to play."""

    @extend_schema(
        parameters=list_schema_parameters("unit", "review"), responses=TriagePageSerializer
    )
    def get(self, request: Request) -> Response:
        form = validate_search(request.query_params)
        page = triage.get_page(form.to_query(), *form.get_paging())
        url = request.build_absolute_uri()
        body = {
            "next": replace_query_param(url, "after", str(page.next)) if page.next else None,
            "total": page.total,
            "exact": page.is_total_exact,
            "results": page.scenes,
        }
        return Response(TriagePageSerializer(body).data)


class DecideBatchView(APIView):
    """Give scenes their first verdict. If any has changed, none is decided."""

    permission_classes = [CanReview]

    @extend_schema(
        request=BatchDecisionSerializer, responses={200: BatchSerializer, 409: ProblemSerializer}
    )
    def post(self, request: Request) -> Response:
        data = validate_request(BatchDecisionSerializer, request)
        revisions = {scene["id"]: scene["revision"] for scene in data.pop("scenes")}
        changes = triage.decide_scenes(revisions, get_request_user(request), **data)
        return Response({"changes": sorted(change.id for change in changes)})


class UndoBatchView(APIView):
    """Undo a batch of your own. If any of it has been superseded, none is undone."""

    permission_classes = [CanReview]

    @extend_schema(request=BatchSerializer, responses={204: None, 409: ProblemSerializer})
    def post(self, request: Request) -> Response:
        change_ids = validate_request(BatchSerializer, request)["changes"]
        triage.undo_changes(change_ids, get_request_user(request))
        return Response(status=204)
