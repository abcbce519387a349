"""API endpoints to import metadata spreadsheets and to list their unmatched rows."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from analysis.core.tables import TableError
from mediaindex.accounts.access import CanIngest
from mediaindex.core.api.validation import validate_request
from mediaindex.libraries.api.previews import (
    PREVIEW_HELP,
    ImportOptionsSerializer,
    LayoutSerializer,
)
from mediaindex.libraries.api.uploads import BinaryField
from mediaindex.libraries.import_preview import serialize_layout
from mediaindex.libraries.metadata_import import matching
from mediaindex.models import Description

MAX_LISTED_ROWS = 1000


class SpreadsheetSerializer(ImportOptionsSerializer):
    file = BinaryField()


class RowProblemSerializer(serializers.Serializer):
    line = serializers.IntegerField()
    cause = serializers.CharField()


class WaitingRowSerializer(serializers.Serializer):
    line = serializers.IntegerField()
    file = serializers.CharField(help_text="The file, identifier or checksum, as written.")
    status = serializers.CharField(help_text="matched, queued (not indexed yet) or unmatched.")


class PreviewRowSerializer(WaitingRowSerializer):
    values = serializers.DictField(help_text="Title, identifier, collection, year and details.")


class ImportReportSerializer(LayoutSerializer):
    described = serializers.IntegerField(help_text="Rows that reached an indexed film.")
    waiting = serializers.IntegerField(help_text="Rows kept for films that aren't indexed yet.")
    waiting_rows = WaitingRowSerializer(many=True, help_text=f"The first {MAX_LISTED_ROWS}.")
    problem_count = serializers.IntegerField()
    problems = RowProblemSerializer(many=True, help_text=f"The first {MAX_LISTED_ROWS}.")
    rows = PreviewRowSerializer(many=True, help_text=PREVIEW_HELP)


class PendingRowSerializer(serializers.ModelSerializer):
    file = serializers.SerializerMethodField()
    error = serializers.CharField(source="error_message", allow_blank=True)

    class Meta:
        model = Description
        fields = ["id", "file", "values", "error"]

    def get_file(self, row: Description) -> str:
        return row.label or row.key


class SpreadsheetView(APIView):
    permission_classes = [CanIngest]
    parser_classes = [MultiPartParser]

    @extend_schema(request=SpreadsheetSerializer, responses=ImportReportSerializer)
    def post(self, request: Request) -> Response:
        """Take titles, identifiers, collections, years and other columns from CSV or xlsx."""
        try:
            report = matching.import_sheet(**validate_request(SpreadsheetSerializer, request))
        except TableError as error:
            message = f"Nothing was imported: {error}."
            raise serializers.ValidationError({"file": [message]}) from error
        errors = report.errors[:MAX_LISTED_ROWS]
        body = serialize_layout(report.layout) | {
            "described": report.described,
            "waiting": report.waiting,
            "waiting_rows": map(_serialize_row, report.waiting_rows[:MAX_LISTED_ROWS]),
            "problem_count": len(report.errors),
            "problems": [{"line": line, "cause": cause} for line, cause in errors],
            "rows": map(_serialize_row, report.preview_rows),
        }
        return Response(ImportReportSerializer(body).data)


class PendingRowViewSet(mixins.ListModelMixin, mixins.DestroyModelMixin, GenericViewSet):
    """Spreadsheet rows that have reached no film, or were withheld from a file that they fit."""

    permission_classes = [CanIngest]
    serializer_class = PendingRowSerializer
    lookup_value_regex = "[0-9]+"

    def get_queryset(self) -> QuerySet[Description]:
        return matching.get_pending_rows()


def _serialize_row(row: matching.ReportRow) -> dict[str, Any]:
    line, label, values = row.metadata
    return {"line": line, "file": label, "status": row.status, "values": values}
