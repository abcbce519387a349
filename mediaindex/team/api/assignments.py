"""API endpoints for assignments and the team's workload."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from mediaindex.accounts import users
from mediaindex.accounts.access import CanReview, get_request_user
from mediaindex.core.api.pagination import MAX_LIMIT
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Assignment, Movie, User
from mediaindex.search import Search, selection
from mediaindex.search.api import QueryStringField
from mediaindex.team import assignments, workload


class AssignmentSerializer(serializers.ModelSerializer):
    title = serializers.CharField(source="movie.title")
    assignee = serializers.CharField()

    class Meta:
        model = Assignment
        fields = ["movie", "title", "assignee", "due_on", "by", "assigned_at"]


class AssignmentQuerySerializer(serializers.Serializer):
    assignee = serializers.CharField(max_length=150, required=False, help_text="A username.")


class MovieSelectionSerializer(serializers.Serializer):
    """Give `movies` or `search`."""

    movies = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        min_length=1,
        max_length=MAX_LIMIT,
        required=False,
    )
    search = QueryStringField(required=False)

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if ("movies" in data) == ("search" in data):
            raise serializers.ValidationError("Give either movies or search.")
        return data


class AssignSerializer(MovieSelectionSerializer):
    assignee = serializers.CharField(max_length=150, help_text="A reviewer's username.")
    due_on = serializers.DateField(
        required=False, allow_null=True, help_text="If it is left out, due dates stay as they are."
    )
    reassign = serializers.BooleanField(default=False, help_text="Also take others' films.")

    def validate_assignee(self, name: str) -> User:
        return users.get_user_by_name(name)


class AssignmentCountsSerializer(serializers.Serializer):
    assigned = serializers.IntegerField()
    skipped = serializers.IntegerField(help_text="Films that stay with someone else.")


class UnassignedCountSerializer(serializers.Serializer):
    unassigned = serializers.IntegerField()


class WorkTotalsSerializer(serializers.Serializer):
    films = serializers.IntegerField(help_text="Not signed off.")
    hours = serializers.FloatField(help_text="Of those films.")
    scenes = serializers.IntegerField(help_text="With no verdict.")
    ready = serializers.IntegerField(help_text="Films that need only a sign-off.")
    overdue = serializers.IntegerField()
    unassigned = serializers.IntegerField()
    signed = serializers.IntegerField()


class WorkloadSerializer(serializers.Serializer):
    total = WorkTotalsSerializer()
    people = serializers.DictField(
        child=WorkTotalsSerializer(), help_text="By username. An empty one means unassigned."
    )
    collections = serializers.DictField(child=WorkTotalsSerializer())


@extend_schema_view(get=extend_schema(parameters=[AssignmentQuerySerializer]))
class AssignmentListView(generics.ListAPIView):
    """The assignments of films that are not signed off."""

    permission_classes = [CanReview]
    serializer_class = AssignmentSerializer
    queryset = assignments.list_open_assignments().select_related("movie", "assignee")

    def get_queryset(self) -> QuerySet[Assignment]:
        name = validate_request(AssignmentQuerySerializer, self.request).get("assignee")
        rows = super().get_queryset()
        return rows.filter(assignee__username=name) if name else rows

    @extend_schema(request=AssignSerializer, responses={200: AssignmentCountsSerializer})
    def post(self, request: Request) -> Response:
        """Assign films, by id or by a search."""
        data = validate_request(AssignSerializer, request)
        movies, by = _pop_movies(data), get_request_user(request).username
        return Response(assignments.assign_movies(movies, by=by, **data)._asdict())


class UnassignView(APIView):
    """Take films from their assignees."""

    permission_classes = [CanReview]

    @extend_schema(request=MovieSelectionSerializer, responses=UnassignedCountSerializer)
    def post(self, request: Request) -> Response:
        movies = _pop_movies(validate_request(MovieSelectionSerializer, request))
        return Response({"unassigned": assignments.unassign_movies(movies)})


class WorkloadView(APIView):
    """What is left to review, by person and by collection."""

    @extend_schema(responses=WorkloadSerializer)
    def get(self, request: Request) -> Response:
        return Response(WorkloadSerializer(workload.sum_workload()).data)


class ReviewerListView(APIView):
    """The usernames that films can be assigned to."""

    @extend_schema(responses={200: {"type": "array", "items": {"type": "string"}}})
    def get(self, request: Request) -> Response:
        return Response(assignments.list_reviewer_names())


def _pop_movies(data: dict[str, Any]) -> QuerySet[Movie]:
    if "search" in data:
        return selection.select_movies(Search(selection.parse_query(data.pop("search"))))
    ids = set(data.pop("movies"))
    movies = Movie.objects.listed().filter(id__in=ids)
    if unknown := ids.difference(movies.values_list("id", flat=True)):
        raise serializers.ValidationError({"movies": [f"There is no film {min(unknown)}."]})
    return movies
