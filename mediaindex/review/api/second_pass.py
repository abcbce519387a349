"""API endpoints for second passes, and the recall that they measure."""

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from mediaindex.accounts.access import CanReview, get_movie_or_404, get_request_user, is_visible_to
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Movie, Stretch
from mediaindex.review import recall, second_pass


class StretchSerializer(serializers.ModelSerializer):
    kind = serializers.CharField(help_text="`highest` or `random`.")
    checked_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Stretch
        fields = ["id", "kind", "start_s", "end_s", "checked_by", "checked_at"]


class SecondPassSerializer(serializers.Serializer):
    is_started = serializers.BooleanField()
    stretches = StretchSerializer(many=True)


class CheckSerializer(serializers.Serializer):
    is_checked = serializers.BooleanField(default=True, help_text="False takes it back.")


class RecallSerializer(serializers.Serializer):
    model = serializers.CharField()
    films = serializers.IntegerField(source="movie_count", help_text="With a completed pass.")
    random_stretches = serializers.IntegerField(source="sample_count")
    found_s = serializers.FloatField(help_text="Violent time that the model flagged.")
    missed_s = serializers.FloatField(help_text="Violent time that only reviewers found.")
    recall = serializers.FloatField(allow_null=True, help_text="Null while no violence is known.")
    low = serializers.FloatField(allow_null=True, help_text="Of the 95% interval.")
    high = serializers.FloatField(allow_null=True)


class SecondPassView(APIView):
    """The unflagged stretches to watch before a film is signed off."""

    permission_classes = [CanReview]

    @extend_schema(responses=SecondPassSerializer)
    def get(self, request: Request, pk: int) -> Response:
        return _create_pass_response(get_movie_or_404(request, pk))

    @extend_schema(request=None, responses={200: SecondPassSerializer, 409: ProblemSerializer})
    def post(self, request: Request, pk: int) -> Response:
        """Draw the stretches, once every scene has a verdict. They are drawn only once."""
        movie = get_movie_or_404(request, pk)
        second_pass.start_pass(movie)
        return _create_pass_response(movie)


class CheckView(APIView):
    """Say that you have watched a stretch. First add any violence in it as a scene."""

    permission_classes = [CanReview]

    @extend_schema(
        request=CheckSerializer, responses={200: SecondPassSerializer, 409: ProblemSerializer}
    )
    def post(self, request: Request, pk: int) -> Response:
        stretch = get_object_or_404(Stretch, is_visible_to(request, "second_pass__movie"), pk=pk)
        data = validate_request(CheckSerializer, request)
        second_pass.check_stretch(stretch, get_request_user(request), **data)
        return _create_pass_response(stretch.second_pass.movie)


class RecallView(APIView):
    """The share of violent time that each model version flagged, by the second passes."""

    @extend_schema(responses=RecallSerializer(many=True))
    def get(self, request: Request) -> Response:
        return Response(RecallSerializer(recall.estimate_recall(), many=True).data)


def _create_pass_response(movie: Movie) -> Response:
    body = {
        "is_started": second_pass.find_current_pass(movie) is not None,
        "stretches": second_pass.list_stretches(movie),
    }
    return Response(SecondPassSerializer(body).data)
