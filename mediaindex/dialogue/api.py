"""Read, search, export and correct a movie's lines, and edit the word lists."""

from typing import Any

from django.http import Http404, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ModelSerializer
from rest_framework.views import APIView
from rest_framework.viewsets import ModelViewSet

from mediaindex.accounts.access import (
    CanReview,
    IsAdmin,
    get_movie_or_404,
    get_request_user,
    is_visible_to,
)
from mediaindex.core.api.negotiation import IgnoreAcceptNegotiation
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import check_json_types, validate_request
from mediaindex.dialogue import corrections, matching, serializers
from mediaindex.dialogue.summary import DialogueSummary, list_lines
from mediaindex.exports import download, subtitles
from mediaindex.models import Line, Subtitles
from mediaindex.models.dialogue import WordList


class WordListSerializer(ModelSerializer):
    class Meta:
        model = WordList
        fields = ["id", "name", "label", "language", "terms"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if type(self.initial_data) is dict:  # a JSON body, not form data
            check_json_types(self, self.initial_data)
        stored = {name: getattr(self.instance, name, "") for name in ("name", "terms")}
        WordList(**stored | attrs).clean()
        return attrs


class DialogueView(APIView):
    @extend_schema(responses=serializers.DialogueSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """A film's subtitles and transcript, and the lines that the word lists mark."""
        summary = DialogueSummary(get_movie_or_404(request, pk))
        return Response(serializers.DialogueSerializer(summary).data)


class LinesView(APIView):
    @extend_schema(
        parameters=[serializers.LineQuerySerializer],
        responses=serializers.LineSerializer(many=True),
    )
    def get(self, request: Request, pk: int) -> Response:
        """All lines of one track in time order, or those that match `dialogue`."""
        lines = _get_subtitles_or_404(request, pk).lines.all()
        if text := validate_request(serializers.LineQuerySerializer, request)["dialogue"]:
            lines = lines.filter(matching.match_query(text))
        return Response(serializers.LineSerializer(list_lines(lines), many=True).data)


class SubtitlesExportView(APIView):
    content_negotiation_class = IgnoreAcceptNegotiation

    @extend_schema(
        parameters=[OpenApiParameter("name", str, "path", enum=list(subtitles.WRITERS))],
        responses={(200, "*/*"): OpenApiTypes.BINARY},
    )
    def get(self, request: Request, pk: int, name: str) -> StreamingHttpResponse:
        """One track with its corrections, timed from the film's first frame."""
        if name not in subtitles.WRITERS:
            raise Http404
        track = _get_subtitles_or_404(request, pk)
        return download.build_response(subtitles.export_subtitles(track, name))


class CorrectionView(APIView):
    permission_classes = [CanReview]

    @extend_schema(
        request=serializers.CorrectLineSerializer,
        responses={200: serializers.LineSerializer, 409: ProblemSerializer},
    )
    def post(self, request: Request, pk: int) -> Response:
        """Correct a line. Its original text undoes the correction."""
        lines = list_lines(Line.objects.filter(is_visible_to(request, "movie"), id=pk))
        line = get_object_or_404(lines)
        fields = validate_request(serializers.CorrectLineSerializer, request)
        corrections.correct_line(line, reviewer=get_request_user(request), **fields)
        return Response(serializers.LineSerializer(get_object_or_404(lines)).data)


class WordListViewSet(ModelViewSet):
    """Words and phrases that mark lines. A change applies to every film at once."""

    permission_classes = [IsAdmin]
    serializer_class = WordListSerializer
    queryset = WordList.objects.all()


def _get_subtitles_or_404(request: Request, pk: int) -> Subtitles:
    return get_object_or_404(Subtitles, is_visible_to(request, "movie"), pk=pk)
