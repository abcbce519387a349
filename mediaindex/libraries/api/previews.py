"""Serializers shared by the metadata and label imports."""

from rest_framework import serializers

from mediaindex.libraries.import_preview import PREVIEW_ROW_COUNT

PREVIEW_HELP = (
    f"As they are stored: the first {PREVIEW_ROW_COUNT}, "
    f"and the next {PREVIEW_ROW_COUNT} that aren't ASCII."
)


class ImportOptionsSerializer(serializers.Serializer):
    encoding = serializers.RegexField(
        r"^[A-Za-z0-9_-]{1,30}$", required=False, help_text="As in cp1250. Default: detected."
    )
    dry_run = serializers.BooleanField(default=False, help_text="Report, and change nothing.")


class ColumnSerializer(serializers.Serializer):
    heading = serializers.CharField()
    field = serializers.CharField(allow_null=True, help_text="Null if it was not recognised.")


class LayoutSerializer(serializers.Serializer):
    encoding = serializers.CharField(allow_null=True, help_text="Null for a workbook.")
    encoding_label = serializers.CharField(allow_null=True)
    encoding_is_guess = serializers.BooleanField(help_text="If so, check the text in `rows`.")
    columns = ColumnSerializer(many=True)
