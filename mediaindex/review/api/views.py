"""API endpoints for scenes, decisions, history and sign-off."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from mediaindex.accounts.access import CanReview, get_movie_or_404, get_request_user, is_visible_to
from mediaindex.core.api.pagination import DescendingIdCursorPagination
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Change, Movie, Scene
from mediaindex.review import decisions, summary, worklist
from mediaindex.review.api import serializers as shapes

CONFLICT = {409: ProblemSerializer}


class _ReviewView(APIView):
    permission_classes = [CanReview]


class _MovieListView(_ReviewView, generics.ListAPIView):
    def get_queryset(self) -> QuerySet[Any]:
        return (
            super().get_queryset().filter(movie=get_movie_or_404(self.request, self.kwargs["pk"]))
        )


class ReviewSummaryView(_ReviewView):
    """Where a film's review stands: every scene, the sign-off, and what was not analysed."""

    @extend_schema(responses=shapes.ReviewSummarySerializer)
    def get(self, request: Request, pk: int) -> Response:
        return _create_summary_response(request, get_movie_or_404(request, pk))


class RatingProposalView(_ReviewView):
    """The rating and advisory that the rules give for a film's confirmed scenes, and why."""

    @extend_schema(responses=shapes.RatingProposalSerializer)
    def get(self, request: Request, pk: int) -> Response:
        review = summary.ReviewSummary(get_movie_or_404(request, pk))
        return Response(shapes.RatingProposalSerializer(review).data)


class SignOffView(_ReviewView):
    """Sign a film off. Every scene must have a verdict, and the review must be as you saw it."""

    @extend_schema(
        request=shapes.SignOffRequestSerializer,
        responses={200: shapes.ReviewSummarySerializer, **CONFLICT},
    )
    def post(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        summary.sign_off(
            movie,
            user=get_request_user(request),
            **validate_request(shapes.SignOffRequestSerializer, request),
        )
        return _create_summary_response(request, movie)


class SceneListView(_MovieListView):
    """A film's scenes: what people decided, and what the model found that they have not."""

    queryset = Scene.objects.select_related("movie", "reviewer", "decision")
    serializer_class = shapes.SceneSerializer

    @extend_schema(
        description="Add a scene that the model missed.",
        request=shapes.NewSceneSerializer,
        responses={201: shapes.SceneSerializer, **CONFLICT},
    )
    def post(self, request: Request, pk: int) -> Response:
        movie = get_movie_or_404(request, pk)
        edits = validate_request(shapes.NewSceneSerializer, request)
        scene = decisions.add_scene(movie, get_request_user(request), **edits)
        return Response(shapes.SceneSerializer(scene).data, status=201)


class SceneView(_ReviewView, generics.RetrieveAPIView):
    queryset = SceneListView.queryset
    serializer_class = shapes.SceneSerializer

    def get_queryset(self) -> QuerySet[Scene]:
        return super().get_queryset().filter(is_visible_to(self.request, "movie"))


class DecideView(_ReviewView):
    """Give a scene a verdict, or amend its decision. What is left out stays as it was."""

    @extend_schema(
        request=shapes.DecisionRequestSerializer,
        responses={200: shapes.SceneSerializer, **CONFLICT},
    )
    def post(self, request: Request, pk: int) -> Response:
        scene = get_object_or_404(Scene, is_visible_to(request, "movie"), pk=pk)
        edits = validate_request(shapes.DecisionRequestSerializer, request)
        decided = decisions.save_decision(scene, user=get_request_user(request), **edits)
        return Response(shapes.SceneSerializer(decided).data)


class WithdrawView(_ReviewView):
    """Take a scene's decision back. If the model finds the scene, it needs review again."""

    @extend_schema(request=shapes.SceneRevisionSerializer, responses={204: None, **CONFLICT})
    def post(self, request: Request, pk: int) -> Response:
        scene = get_object_or_404(Scene, is_visible_to(request, "movie"), pk=pk)
        data = validate_request(shapes.SceneRevisionSerializer, request)
        decisions.withdraw_decision(scene, user=get_request_user(request), **data)
        return Response(status=204)


class HistoryView(_MovieListView):
    """Every change to a film's review, latest first."""

    queryset = Change.objects.select_related("user", "added", "removed")
    serializer_class = shapes.ChangeDetailSerializer
    pagination_class = DescendingIdCursorPagination


class UndoView(_ReviewView):
    """Undo a change of your own, unless another has been made on top of it."""

    @extend_schema(request=None, responses={204: None, **CONFLICT})
    def post(self, request: Request, pk: int) -> Response:
        decisions.undo_change(
            get_object_or_404(Change, is_visible_to(request, "movie"), pk=pk),
            get_request_user(request),
        )
        return Response(status=204)


class WorklistView(_ReviewView):
    """The review queue. Films to review come worst first, and the others newest first."""

    @extend_schema(
        parameters=[shapes.WorklistQuerySerializer], responses=shapes.WorklistPageSerializer
    )
    def get(self, request: Request) -> Response:
        page = worklist.get_page(**validate_request(shapes.WorklistQuerySerializer, request))
        current_url = request.build_absolute_uri()
        next_url = replace_query_param(current_url, "after", str(page.next)) if page.next else None
        body = {"next": next_url, "results": page.rows}
        return Response(shapes.WorklistPageSerializer(body).data)


def _create_summary_response(request: Request, movie: Movie) -> Response:
    return Response(
        shapes.ReviewSummarySerializer(summary.ReviewSummary(movie, get_request_user(request))).data
    )
