"""Admin-only API endpoints for model versions, production and training."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, ValidationError
from rest_framework.generics import ListAPIView
from rest_framework.parsers import MultiPartParser
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.viewsets import ReadOnlyModelViewSet, ViewSet

from mediaindex.accounts.access import get_request_user
from mediaindex.core.api.pagination import DescendingIdCursorPagination, IdCursorPagination
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.jobs import control
from mediaindex.models import Job, ModelVersion, Promotion, TrainingSnapshot
from mediaindex.training import candidates, comparisons, promotion, rescoring, runs, transfer
from mediaindex.training.api import serializers as shapes


def get_username(request: Request) -> str:
    return get_request_user(request).get_username()


_ADDED_RESPONSES = dict.fromkeys((200, 201), shapes.AddedVersionSerializer)
_PROMOTION_RESPONSES = {201: shapes.PromotionSerializer, 409: ProblemSerializer}


def _create_added_response(version: ModelVersion, is_new: bool) -> Response:
    serializer = shapes.AddedVersionSerializer(version, context={"is_new": is_new})
    return Response(serializer.data, 201 if is_new else 200)


class VersionViewSet(ReadOnlyModelViewSet):
    """Exactly one version is in production."""

    permission_classes = [IsAdminUser]
    queryset = ModelVersion.objects.prefetch_related("concepts")
    lookup_field = "name"
    lookup_value_regex = r"[-a-zA-Z0-9_]+"

    def get_serializer_class(self) -> type[Serializer]:
        return shapes.VersionSerializer if self.action == "list" else shapes.VersionDetailSerializer

    @extend_schema(responses=shapes.TrainingSnapshotSerializer)
    @action(["get"], detail=True)
    def labels(self, request: Request, **kwargs: Any) -> Response:
        """The labels that it learnt from, if it was trained at this site."""
        snapshot = get_object_or_404(TrainingSnapshot, version=self.get_object())
        return Response(shapes.TrainingSnapshotSerializer(snapshot).data)

    @extend_schema(responses=shapes.ComparisonSerializer)
    @action(["get"], detail=True)
    def comparison(self, request: Request, **kwargs: Any) -> Response:
        """Its comparison with production, unless production or the labels have changed since."""
        if not (comparison := comparisons.get_current_comparison(self.get_object())):
            raise NotFound(promotion.NOT_COMPARED_MESSAGE)
        return Response(shapes.ComparisonSerializer(comparison).data)

    @extend_schema(request=None, responses={202: shapes.RunSerializer})
    @comparison.mapping.post
    def compare(self, request: Request, **kwargs: Any) -> Response:
        """Have a worker compare it with production."""
        run = comparisons.start_comparison(self.get_object(), get_username(request))
        return Response(shapes.RunSerializer(runs.list_runs().get(pk=run.pk)).data, 202)

    @extend_schema(responses=shapes.PromotionPreviewSerializer)
    @action(["get"], detail=True)
    def promotion(self, request: Request, **kwargs: Any) -> Response:
        """What promoting it would cost, and what speaks against it."""
        return Response(
            shapes.PromotionPreviewSerializer(promotion.preview_promotion(self.get_object())).data
        )

    @extend_schema(request=shapes.NewPromotionSerializer, responses=_PROMOTION_RESPONSES)
    @promotion.mapping.post
    def promote(self, request: Request, **kwargs: Any) -> Response:
        """Put it into production. If it is unevaluated or worse, this needs a reason."""
        data = validate_request(shapes.NewPromotionSerializer, request)
        log_entry = promotion.promote_version(self.get_object(), get_username(request), **data)
        return Response(shapes.PromotionSerializer(log_entry).data, 201)

    @extend_schema(request=shapes.ThresholdSerializer, responses=_ADDED_RESPONSES)
    @action(["post"], detail=True)
    def threshold(self, request: Request, **kwargs: Any) -> Response:
        """Make a candidate that is this version with another threshold."""
        data = validate_request(shapes.ThresholdSerializer, request)
        version, is_new = candidates.create_threshold_version(
            self.get_object(), **data, by=get_username(request)
        )
        return _create_added_response(version, is_new)

    @extend_schema(responses={(200, "application/octet-stream"): OpenApiTypes.BINARY})
    @action(["get"], detail=True)
    def export(self, request: Request, **kwargs: Any) -> HttpResponse:
        """One file, to import at another site."""
        version = self.get_object()
        disposition = content_disposition_header(True, transfer.get_file_name(version)) or ""
        return HttpResponse(
            transfer.export_version(version),
            content_type="application/octet-stream",
            headers={"Content-Disposition": disposition},
        )


class VersionImportViewSet(ViewSet):
    permission_classes = [IsAdminUser]
    parser_classes = [MultiPartParser]

    @extend_schema(request=shapes.ModelFileSerializer, responses=_ADDED_RESPONSES)
    def create(self, request: Request) -> Response:
        """Add an exported version as a candidate."""
        data = validate_request(shapes.ModelFileSerializer, request)
        return _create_added_response(*transfer.import_version(data["file"], get_username(request)))


class ProductionViewSet(ViewSet):
    permission_classes = [IsAdminUser]

    @extend_schema(responses=shapes.ProductionSerializer)
    def show(self, request: Request) -> Response:
        """The version in production, and how far the catalogue has been re-scored."""
        return Response(shapes.ProductionSerializer(rescoring.get_status()).data)

    @extend_schema(request=shapes.RollbackSerializer, responses=_PROMOTION_RESPONSES)
    def rollback(self, request: Request) -> Response:
        """Undo the latest promotion that stands."""
        log_entry = promotion.undo_promotion(
            get_username(request), **validate_request(shapes.RollbackSerializer, request)
        )
        return Response(shapes.PromotionSerializer(log_entry).data, 201)

    @extend_schema(request=None, responses=shapes.ProductionSerializer)
    def rescore(self, request: Request) -> Response:
        """Try again the films that kept an earlier result."""
        rescoring.retry_failures(include_permanent=True)
        return self.show(request)


class PromotionLogView(ListAPIView):
    """Promotions and rollbacks, the latest first."""

    permission_classes = [IsAdminUser]
    queryset = Promotion.objects.select_related("version", "replaced")
    serializer_class = shapes.PromotionSerializer
    pagination_class = DescendingIdCursorPagination


class _LatestRunFirst(IdCursorPagination):
    ordering = "-job_id"


class RunViewSet(ReadOnlyModelViewSet):
    """Trainings and comparisons."""

    permission_classes = [IsAdminUser]
    queryset = runs.list_runs()
    serializer_class = shapes.RunSerializer
    pagination_class = _LatestRunFirst
    lookup_value_regex = "[0-9]+"

    @extend_schema(
        request=shapes.NewRunSerializer,
        responses={202: shapes.RunSerializer, 409: ProblemSerializer},
    )
    def create(self, request: Request) -> Response:
        """Have a worker train a candidate. With too few labels, a 400 says what is missing."""
        run = candidates.start_training(
            **validate_request(shapes.NewRunSerializer, request), by=get_username(request)
        )
        return Response(shapes.RunSerializer(runs.list_runs().get(pk=run.pk)).data, 202)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, **kwargs: Any) -> Response:
        """Stop it, if it hasn't ended."""
        if not control.cancel_jobs(
            Job.objects.filter(run=self.get_object()), get_username(request)
        ):
            raise ValidationError({"detail": "It has ended already."})
        return self.retrieve(request)
