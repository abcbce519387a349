"""API endpoints for house ratings."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ReadOnlyModelViewSet

from mediaindex.accounts.access import IsAdmin
from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import Rating
from mediaindex.models.ratings import SeverityLimit
from mediaindex.ratings import manage


class RatingField(serializers.CharField):
    """A rating, by its name."""

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=100, **options)

    def run_validation(self, data: Any = serializers.empty) -> Rating | None:
        name = super().run_validation(data)
        return manage.get_rating(name) if name else None


@extend_schema_field({"type": "string", "pattern": "^([01]?[0-9]|2[0-3]):[0-5]?[0-9]$"})
class _SlotField(serializers.TimeField):
    """HH:MM. OpenAPI's `time` format would require seconds and an offset."""

    def __init__(self, **options: Any) -> None:
        super().__init__(format="%H:%M", input_formats=["%H:%M"], **options)


class RatingSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    revision = serializers.IntegerField(read_only=True)
    name = serializers.CharField(max_length=30)
    min_age = serializers.IntegerField(
        min_value=0, max_value=manage.MAX_AGE, help_text="It orders the ratings."
    )
    earliest_slot = _SlotField(
        required=False, allow_null=True, help_text="HH:MM. Null means any time."
    )
    max_severity = serializers.ChoiceField(SeverityLimit.choices, required=False)
    forbidden_concepts = serializers.ListField(
        child=serializers.SlugField(), max_length=200, required=False
    )
    max_minutes = serializers.FloatField(
        min_value=0,
        max_value=manage.MAX_MINUTES,
        required=False,
        allow_null=True,
        help_text="Of confirmed violence in total. Null means no limit.",
    )


class RatingEditSerializer(RatingSerializer):
    revision = serializers.IntegerField(help_text="The rating's, as you last saw it.")
    name = serializers.CharField(max_length=30, required=False)
    min_age = serializers.IntegerField(min_value=0, max_value=manage.MAX_AGE, required=False)


class RatingViewSet(ReadOnlyModelViewSet):
    """The house ratings, by ascending age. Their rules apply to a film's confirmed scenes."""

    permission_classes = [IsAdmin]
    queryset = Rating.objects.all()
    serializer_class = RatingSerializer
    pagination_class = None
    lookup_value_regex = "[0-9]+"

    @extend_schema(responses={201: RatingSerializer})
    def create(self, request: Request) -> Response:
        """Add a rating."""
        rating = manage.add_rating(**validate_request(RatingSerializer, request))
        return Response(RatingSerializer(rating).data, 201)

    @extend_schema(
        request=RatingEditSerializer, responses={200: RatingSerializer, 409: ProblemSerializer}
    )
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Change a rating. What is left out stays as it was."""
        rating = self.get_object()
        rating = manage.update_rating(rating, **validate_request(RatingEditSerializer, request))
        return Response(RatingSerializer(rating).data)

    @extend_schema(responses={204: None, 409: ProblemSerializer})
    def destroy(self, request: Request, **kwargs: Any) -> Response:
        """Remove a rating that no sign-off and no cut version has."""
        manage.delete_rating(self.get_object())
        return Response(status=204)
