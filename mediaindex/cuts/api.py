"""API endpoints for cut versions."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from analysis.core.spans import Span
from mediaindex.accounts.access import CanReview, get_movie_or_404, get_request_user
from mediaindex.catalogue import frames
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.cuts import editing, proposal
from mediaindex.cuts.description import describe_cut
from mediaindex.models import Movie
from mediaindex.ratings.api import RatingField


class CutSpanSerializer(serializers.Serializer):
    start_s = serializers.FloatField(min_value=0, help_text="Moved to the start of its frame.")
    end_s = serializers.FloatField(min_value=0, help_text="Exclusive, and moved likewise.")


class CutRangeSerializer(CutSpanSerializer):
    first_frame = serializers.IntegerField(help_text="Counts from 0.")
    end_frame = serializers.IntegerField(help_text="Exclusive.")
    timecode_in = serializers.CharField()
    timecode_out = serializers.CharField()


class CutSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="Of the saved cut. 0 if this one is not saved.")
    rating = serializers.CharField(allow_null=True, help_text="The target.")
    saved_by = serializers.CharField(allow_null=True)
    saved_at = serializers.DateTimeField(allow_null=True)
    removed = CutRangeSerializer(many=True)
    kept = CutRangeSerializer(many=True)
    duration_s = serializers.FloatField(help_text="The new running time.")
    achieved_rating = serializers.CharField(allow_null=True, help_text="Of what it keeps.")
    advisory = serializers.CharField(allow_blank=True)
    problems = serializers.ListField(
        child=serializers.CharField(), help_text="Why it is not cleared for its target."
    )
    warnings = serializers.ListField(child=serializers.CharField())


class CutDraftSerializer(serializers.Serializer):
    rating = RatingField(allow_null=True, default=None, help_text="The target's name.")
    removed = serializers.ListField(child=CutSpanSerializer(), max_length=editing.MAX_REMOVALS)


class CutRevisionSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The saved cut's as you last saw it, or 0.")


class CutSaveSerializer(CutRevisionSerializer, CutDraftSerializer):
    pass


class CutProposalQuerySerializer(serializers.Serializer):
    rating = RatingField(default=None, help_text="Default: remove every confirmed scene.")
    handle_s = serializers.FloatField(
        min_value=0,
        max_value=proposal.MAX_HANDLE_S,
        default=proposal.DEFAULT_HANDLE_S,
        help_text="To remove before and after each scene.",
    )
    snap = serializers.ChoiceField(
        ["yes", "no"], default="yes", help_text="Whether ends move to nearby shot changes."
    )


class CutView(APIView):
    permission_classes = [CanReview]

    @extend_schema(responses=CutSerializer)
    def get(self, request: Request, pk: int) -> Response:
        """The saved cut version or, without one, the cut that removes every confirmed scene."""
        return _create_response(editing.load_cut(get_movie_or_404(request, pk)))

    @extend_schema(
        request=CutSaveSerializer, responses={200: CutSerializer, 409: ProblemSerializer}
    )
    def put(self, request: Request, pk: int) -> Response:
        """Save the cut version."""
        movie = get_movie_or_404(request, pk)
        data = validate_request(CutSaveSerializer, request)
        cut = _build_cut(movie, data)
        return _create_response(editing.save_cut(cut, data["revision"], get_request_user(request)))


class DiscardView(APIView):
    """Discard the saved cut version. The film's history keeps its timecodes."""

    permission_classes = [CanReview]

    @extend_schema(
        request=CutRevisionSerializer, responses={200: CutSerializer, 409: ProblemSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        data = validate_request(CutRevisionSerializer, request)
        editing.discard_cut(movie, data["revision"], get_request_user(request))
        return _create_response(editing.load_cut(movie))


class ProposalView(APIView):
    """Propose a cut for a rating. Nothing is saved."""

    @extend_schema(parameters=[CutProposalQuerySerializer], responses=CutSerializer)
    def get(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        query = validate_request(CutProposalQuerySerializer, request)
        return _create_response(
            proposal.propose_cut(
                movie, query["rating"], query["handle_s"], snaps=query["snap"] == "yes"
            )
        )


class CheckView(APIView):
    """Give a cut's running time, and judge what it keeps. Nothing is saved."""

    @extend_schema(request=CutDraftSerializer, responses=CutSerializer)
    def post(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        return _create_response(_build_cut(movie, validate_request(CutDraftSerializer, request)))


def _build_cut(movie: Movie, data: dict[str, Any]) -> editing.Cut:
    spans = [Span(**fields) for fields in data["removed"]]
    for span in spans:
        frames.check_span(movie, span, "removal")
    return editing.build_cut(movie, spans, data["rating"])


def _create_response(cut: editing.Cut) -> Response:
    return Response(describe_cut(cut))
