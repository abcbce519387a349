"""API endpoints for movies and collections."""

from typing import Any

from django.db.models import Prefetch, Q, QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from analysis.core.concepts import VIOLENCE
from mediaindex.accounts.access import CanDescribe, is_visible_to
from mediaindex.catalogue import editing
from mediaindex.catalogue.serializers import StreamsSerializer
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Movie, Result, Status, Track
from mediaindex.models.catalogue import has_location
from mediaindex.review.clearance import get_rating, sum_totals_by_collection
from mediaindex.search import SearchForm
from mediaindex.search.api import list_schema_parameters
from mediaindex.search.scope import build_metadata_filter
from mediaindex.search.selection import MOVIE_PARAMETERS, parse_query, select_movie_parameters


class ResultSerializer(serializers.ModelSerializer):
    model = serializers.CharField(source="version.name")
    concepts = serializers.SerializerMethodField(help_text="Peaks. Null means not analysed.")

    class Meta:
        model = Result
        fields = ["model", "violence", "concepts", "picture_spans", "sound_spans"]

    def get_concepts(self, result: Result) -> dict[str, float | None]:
        return {track.concept_id: track.peak for track in result.tracks.all()}


class MovieSerializer(serializers.ModelSerializer):
    path = serializers.CharField(allow_null=True)
    details = serializers.DictField(child=serializers.CharField(allow_blank=True))
    is_missing = serializers.SerializerMethodField(help_text="Whether none of its files is there.")
    status = serializers.ChoiceField(Status.choices)
    error = serializers.SerializerMethodField()
    start_timecode = serializers.SerializerMethodField()
    streams = StreamsSerializer(allow_null=True, help_text="Null until an upgrade has verified it.")
    result = ResultSerializer(source="current_result")
    revision = serializers.SerializerMethodField(help_text="Send this back to edit the film.")
    rating = serializers.SerializerMethodField(help_text="Null unless it is signed off with one.")
    assignee = serializers.CharField(source="assignment.assignee", allow_null=True, default=None)
    due_on = serializers.DateField(source="assignment.due_on", allow_null=True, default=None)

    class Meta:
        model = Movie
        fields = [
            *("id", "title", "identifier", "collection", "year", "details"),
            *("path", "is_missing", "checksum", "status", "error", "kind", "duration_s"),
            *("width", "height", "has_sound", "start_timecode", "streams", "result"),
            *("revision", "rating", "assignee", "due_on"),
        ]

    def get_revision(self, movie: Movie) -> str:
        return editing.get_revision(movie)

    def get_rating(self, movie: Movie) -> str | None:
        rating = get_rating(movie)
        return rating.name if rating else None

    def get_is_missing(self, movie: Movie) -> bool:
        return all(location.missing_since for location in movie.locations.all())

    def get_error(self, movie: Movie) -> str | None:
        return movie.problem or None

    def get_start_timecode(self, movie: Movie) -> str | None:
        return movie.timecode.format_time(0) if movie.has_timecode else None


class MovieQuerySerializer(serializers.Serializer):
    removed = serializers.ChoiceField(
        ["true", "false"], default="false", help_text="For admins: the films that no file holds."
    )


def _make_text_field(**options: Any) -> serializers.CharField:
    return serializers.CharField(max_length=editing.MAX_TEXT_LENGTH, **options)


class MovieEditSerializer(serializers.Serializer):
    revision = serializers.CharField(max_length=50, help_text="The film's, as you last saw it.")
    title = _make_text_field(required=False)
    identifier = _make_text_field(required=False, allow_blank=True)
    collection = _make_text_field(required=False, allow_blank=True)
    year = serializers.IntegerField(
        min_value=0, max_value=editing.MAX_YEAR, required=False, allow_null=True
    )
    details = serializers.DictField(
        child=_make_text_field(allow_blank=True),
        required=False,
        help_text="The imported columns to set. An empty text clears one.",
    )


def _list_filter_parameters() -> list[OpenApiParameter]:
    return list_schema_parameters(*(set(SearchForm.base_fields) - set(MOVIE_PARAMETERS)))


def _filter_movies(request: Request) -> Q:
    parameters = select_movie_parameters(request.query_params).urlencode()
    return build_metadata_filter(parse_query(parameters)) if parameters else Q()


@extend_schema_view(
    list=extend_schema(parameters=[MovieQuerySerializer, *_list_filter_parameters()])
)
class MovieViewSet(ReadOnlyModelViewSet):
    """Indexed films, each with its current result."""

    permission_classes = [CanDescribe]
    serializer_class = MovieSerializer
    queryset = Movie.objects.select_related(
        "sign_off__rating", "assignment__assignee"
    ).prefetch_related(
        "locations",
        Prefetch(
            "results",
            Result.objects.filter(is_current=True)
            .select_related("version")
            .defer("loudness_db", "version__evaluation"),
        ),
        Prefetch("results__tracks", Track.objects.exclude(concept=VIOLENCE).defer("values")),
    )

    def get_queryset(self) -> QuerySet[Movie]:
        movies = super().get_queryset().filter(is_visible_to(self.request))
        if self.action != "list":
            return movies
        is_removed = validate_request(MovieQuerySerializer, self.request)["removed"] == "true"
        is_listed = ~has_location() if is_removed else has_location()
        return movies.filter(is_listed, _filter_movies(self.request))

    @extend_schema(
        request=MovieEditSerializer, responses={200: MovieSerializer, 409: ProblemSerializer}
    )
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Edit a film's description. What is left out stays as it was."""
        movie = self.get_object()
        editing.update_movie(movie, **validate_request(MovieEditSerializer, request))
        return Response(MovieSerializer(movie).data)


class RatingCountSerializer(serializers.Serializer):
    name = serializers.CharField()
    films = serializers.IntegerField(source="movie_count")


class CollectionSerializer(serializers.Serializer):
    name = serializers.CharField(source="collection", allow_blank=True, help_text="Empty: none.")
    films = serializers.IntegerField(source="movie_count")
    hours = serializers.FloatField()
    cleared = serializers.IntegerField(
        source="cleared_count", help_text="Films that are signed off with a rating."
    )
    ratings = RatingCountSerializer(many=True)


class CollectionListView(APIView):
    """Each collection's films, hours and ratings. A search's film filters apply."""

    @extend_schema(parameters=_list_filter_parameters(), responses=CollectionSerializer(many=True))
    def get(self, request: Request) -> Response:
        movies = Movie.objects.listed().filter(_filter_movies(request))
        return Response(CollectionSerializer(sum_totals_by_collection(movies), many=True).data)


class CollectionRenameSerializer(serializers.Serializer):
    name = _make_text_field(write_only=True, trim_whitespace=False)
    new_name = _make_text_field(write_only=True)
    films = serializers.IntegerField(read_only=True, help_text="How many were changed.")


class CollectionRenameView(APIView):
    """Rename a collection. 409 if another has the new name."""

    permission_classes = [CanDescribe]

    @extend_schema(
        request=CollectionRenameSerializer,
        responses={200: CollectionRenameSerializer, 409: ProblemSerializer},
    )
    def post(self, request: Request) -> Response:
        names = validate_request(CollectionRenameSerializer, request)
        return Response({"films": editing.rename_collection(**names)})
