"""API endpoints for a movie's timeline, stills and playback chunks."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpResponse, HttpResponseBase
from django.urls import reverse
from django.utils.cache import patch_cache_control
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.playback.plan import Excerpt, get_media_type
from mediaindex.accounts.access import get_movie_or_404
from mediaindex.catalogue import stills
from mediaindex.core.api.negotiation import IgnoreAcceptNegotiation
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Movie
from mediaindex.playback import chunks, timeline
from mediaindex.playback.protocol import PoolBusyError, UnplayableError

MAX_TIME_MS = 2**31
MAX_EXCERPT_CHUNKS = 4
_CHUNK_RESPONSES: dict[Any, Any] = {
    (200, "video/mp4"): OpenApiTypes.BINARY,
    409: ProblemSerializer,
    503: ProblemSerializer,
}


class TimelineTrackSerializer(serializers.Serializer):
    name = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    peak = serializers.FloatField(allow_null=True)
    values = serializers.CharField(
        help_text=f"Base64 of a byte a score: hundredths, or {timeline.NOT_ANALYSED}: not analysed."
    )
    thousandths = serializers.CharField(
        help_text="Base64 of a little-endian uint16 for each score, "
        f"or {timeline.NOT_ANALYSED_THOUSANDTHS}: not analysed."
    )


class TimelineSerializer(serializers.Serializer):
    duration_s = serializers.FloatField()
    frames = serializers.IntegerField()
    rate = serializers.ListField(
        child=serializers.IntegerField(), help_text="Frames a second: numerator, denominator."
    )
    start_frame = serializers.IntegerField(help_text="The first frame's timecode, in frames.")
    drop_frame = serializers.BooleanField()
    shots_s = serializers.ListField(child=serializers.FloatField(), help_text="Where each begins.")
    stills_ms = serializers.ListField(child=serializers.IntegerField())
    not_analysed = serializers.DictField(
        child=serializers.ListField(child=serializers.ListField(child=serializers.FloatField())),
        help_text="For `picture` and `sound`, a list of [start_s, end_s].",
    )
    rate_hz = serializers.FloatField(help_text="Of the tracks.")
    tracks = TimelineTrackSerializer(many=True)


class TimelineView(APIView):
    """A film's shots, stills and scores over time."""

    @extend_schema(responses=TimelineSerializer)
    def get(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        result = movie.results.defer("loudness_db").get(is_current=True)
        return Response(timeline.serialize_timeline(movie, result))


class PlaybackSerializer(serializers.Serializer):
    media_type = serializers.CharField(help_text="For `MediaSource.addSourceBuffer`.")
    chunks = serializers.IntegerField(help_text="How many there are. They count from 0.")
    chunk_frames = serializers.IntegerField(help_text="The length of each but the last.")
    url = serializers.CharField(help_text="Of a chunk, with `{number}` to fill in.")
    excerpt_url = serializers.CharField(help_text="Of an excerpt, with its parameters to append.")
    max_excerpt_frames = serializers.IntegerField()


def serialize_playback(movie: Movie) -> dict[str, Any]:
    plan = chunks.get_plan(movie)
    base_url, edition = reverse("api:playback", args=[movie.id]), chunks.get_edition(movie)
    return {
        "media_type": get_media_type(movie.kind != "sound", movie.has_sound),
        "chunks": plan.chunk_count,
        "chunk_frames": plan.chunk_frames,
        "url": f"{base_url}{{number}}.mp4?edition={edition}",
        "excerpt_url": f"{base_url}excerpt.mp4?edition={edition}",
        "max_excerpt_frames": MAX_EXCERPT_CHUNKS * plan.chunk_frames,
    }


class PlaybackView(APIView):
    """How to play a film through Media Source Extensions."""

    @extend_schema(responses=PlaybackSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return Response(serialize_playback(get_movie_or_404(request, pk)))


class _MediaView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    def build_response(self, content: bytes, content_type: str) -> HttpResponse:
        response = HttpResponse(content, content_type=content_type)
        patch_cache_control(response, private=True, max_age=3600)
        return response


class _ChunkView(_MediaView):
    def send_chunk(self, get_chunk: Callable[[], bytes]) -> HttpResponseBase:
        try:
            return self.build_response(get_chunk(), "video/mp4")
        except UnplayableError as error:
            return Response({"detail": str(error)}, status=409)
        except PoolBusyError:
            body = {"detail": "Too many films are being played at once."}
            return Response(body, status=503, headers={"Retry-After": "1"})


class ChunkView(_ChunkView):
    """Up to two seconds of a film, as fragmented MP4. 409 says why its master can't be played."""

    @extend_schema(operation_id="movies_playback_chunk_retrieve", responses=_CHUNK_RESPONSES)
    def get(self, request: Request, pk: int, number: int) -> HttpResponseBase:
        movie = get_movie_or_404(request, pk)
        if number >= chunks.get_plan(movie).chunk_count:
            raise Http404("The film ends before this chunk.")
        return self.send_chunk(lambda: chunks.get_chunk(movie, number))


class ExcerptQuerySerializer(serializers.Serializer):
    frames = serializers.RegexField(
        r"^[0-9]{1,9}-[0-9]{1,9}(,[0-9]{1,9}-[0-9]{1,9})*$",
        max_length=5000,
        help_text="Ranges such as `0-40,90-100`. Frames count from 0, and ends are exclusive.",
    )
    at = serializers.IntegerField(
        min_value=0, max_value=10**9, default=0, help_text="The output frame at which they begin."
    )
    size = serializers.ChoiceField(["small"], required=False, help_text="Up to 480×270.")

    def validate_frames(self, text: str) -> tuple[range, ...]:
        return tuple(range(*map(int, pair.split("-"))) for pair in text.split(","))


class ExcerptView(_ChunkView):
    """Ranges of a film's frames end to end, as one chunk: for previews of cuts, and for triage."""

    @extend_schema(
        operation_id="movies_playback_excerpt_retrieve",
        parameters=[ExcerptQuerySerializer],
        responses=_CHUNK_RESPONSES,
    )
    def get(self, request: Request, pk: int) -> HttpResponseBase:
        movie = get_movie_or_404(request, pk)
        query, plan = validate_request(ExcerptQuerySerializer, request), chunks.get_plan(movie)
        excerpt = Excerpt(query["frames"], query["at"])
        if not all(frames and frames.stop <= plan.frame_count for frames in excerpt.ranges):
            message = f"Each range must end after it starts, and by frame {plan.frame_count}."
            raise serializers.ValidationError({"frames": [message]})
        if sum(map(len, excerpt.ranges)) > (limit := MAX_EXCERPT_CHUNKS * plan.chunk_frames):
            raise serializers.ValidationError({"frames": [f"Ask for at most {limit} frames."]})
        return self.send_chunk(lambda: chunks.get_excerpt(movie, excerpt, is_small="size" in query))


class StillView(_MediaView):
    """The picture at a moment that a hit, a scene or the timeline names."""

    @extend_schema(
        parameters=[OpenApiParameter("size", enum=["small"], description="Never the full size.")],
        responses={(200, "image/jpeg"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, pk: int, time_ms: int) -> HttpResponse:
        movie = get_movie_or_404(request, pk)
        is_small = request.query_params.get("size") == "small"
        jpeg = (
            stills.read_still(movie.checksum, time_ms, small=is_small)
            if time_ms < MAX_TIME_MS
            else None
        )
        if jpeg is None:
            raise Http404("No picture was kept for this moment.")
        return self.build_response(jpeg, "image/jpeg")
