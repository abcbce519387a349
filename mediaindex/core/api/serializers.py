"""The response body that every API error shares."""

from typing import Any

from rest_framework import serializers


class ProblemSerializer(serializers.Serializer):
    detail = serializers.CharField(help_text="The cause, in words for a person.")


class GroupNamesField(serializers.ListField):
    child = serializers.CharField(max_length=500)

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, max_length=1000, **options)
