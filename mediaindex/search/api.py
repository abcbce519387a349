"""API endpoints for search and exports."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import QueryDict
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import exceptions, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.settings import api_settings
from rest_framework.utils.urls import replace_query_param
from rest_framework.views import APIView

from mediaindex.core.errors import SetupError
from mediaindex.models.review import SceneState, Severity
from mediaindex.search import Hit, Search, SearchForm, Unit, scope
from mediaindex.search.selection import MAX_QUERY_STRING_LENGTH


class DialogueLineSerializer(serializers.Serializer):
    start_s = serializers.FloatField()
    end_s = serializers.FloatField()
    timecode_in = serializers.CharField()
    text = serializers.CharField()
    language = serializers.CharField(allow_blank=True)
    transcribed = serializers.BooleanField(help_text="Whether it is from speech recognition.")
    corrected = serializers.BooleanField(help_text="Whether a reviewer has changed it.")


class HitSerializer(serializers.Serializer):
    """A segment, a shot or a film. A null score means not analysed."""

    path = serializers.CharField()
    start_s = serializers.FloatField()
    end_s = serializers.FloatField()
    timecode_in = serializers.CharField()
    timecode_out = serializers.CharField(help_text="The first frame after the hit.")
    violence = serializers.FloatField(allow_null=True)
    concepts = serializers.ListField(child=serializers.CharField(), help_text="Those present.")
    confirmed_concepts = serializers.ListField(
        child=serializers.CharField(), help_text="Those that a reviewer listed."
    )
    suggested_concepts = serializers.ListField(
        child=serializers.CharField(), help_text="Those that only the model found."
    )
    score = serializers.FloatField(help_text="What the hit was ranked by.")
    scores = serializers.DictField(
        child=serializers.FloatField(allow_null=True), help_text="Leaves out the very low ones."
    )
    picture = serializers.FloatField(allow_null=True, help_text="Violence by picture alone.")
    sound = serializers.FloatField(allow_null=True, help_text="Violence by sound alone.")
    raised_by = serializers.ListField(child=serializers.CharField(), help_text="picture, sound")
    review = serializers.CharField(allow_null=True, help_text=", ".join(SceneState.values))
    severity = serializers.CharField(allow_null=True, help_text=", ".join(Severity.values))
    note = serializers.CharField(allow_blank=True)
    reviewer = serializers.CharField(allow_null=True)
    dialogue = DialogueLineSerializer(
        many=True, help_text="Lines with the words that were asked for."
    )
    unit = serializers.ChoiceField(Unit.labels)
    id = serializers.IntegerField(help_text="Of the scene, shot or movie.")
    shot = serializers.IntegerField(allow_null=True, help_text="To pass as `like`.")
    movie = serializers.IntegerField()
    title = serializers.CharField()
    identifier = serializers.CharField(allow_blank=True)
    collection = serializers.CharField(allow_blank=True)
    year = serializers.IntegerField(allow_null=True)
    model = serializers.CharField()
    still = serializers.URLField(allow_null=True)


class CountsSerializer(serializers.Serializer):
    total = serializers.IntegerField()
    concepts = serializers.DictField(
        child=serializers.IntegerField(), help_text="The hits in which each is present."
    )
    exact = serializers.BooleanField(help_text="False where they are estimated from a sample.")


class IncompleteSerializer(serializers.Serializer):
    """What the search could not cover."""

    waiting = serializers.IntegerField(help_text="Files.")
    failed = serializers.IntegerField(help_text="Files.")
    partial = serializers.IntegerField(help_text="Films.")  # type: ignore[assignment]
    not_analysed = serializers.DictField(
        child=serializers.IntegerField(), help_text="Films, for each concept that was asked about."
    )
    no_picture = serializers.IntegerField(help_text="Films, with `text` or `like`.")
    no_subtitles = serializers.IntegerField(help_text="Films, with `dialogue`.")
    unreadable_subtitles = serializers.IntegerField(help_text="Tracks, with `dialogue`.")
    awaiting_transcript = serializers.IntegerField(help_text="Films, with `dialogue`.")
    failed_transcripts = serializers.IntegerField(help_text="Films, with `dialogue`.")


class OmittedSerializer(serializers.Serializer):
    """Matches that are not among the hits."""

    rejected = serializers.IntegerField(help_text="Marked not violent; `review=all` lists them.")
    cut_off = serializers.IntegerField(help_text="Past the cutoff; `cutoff=no` lists them.")
    shots = serializers.IntegerField(
        help_text="When segments are listed for a query that needs shots: the hits of `unit=shot`."
    )
    exact = serializers.BooleanField(help_text="False where they are estimated from a sample.")


class HitPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    counts = CountsSerializer()
    incomplete = IncompleteSerializer()
    omitted = OmittedSerializer()
    results = HitSerializer(many=True)


class ServiceUnavailable(exceptions.APIException):
    status_code = 503
    default_code = "unavailable"


def list_schema_parameters(*excluded: str) -> list[OpenApiParameter]:
    return [
        _build_schema_parameter(*item)
        for item in SearchForm.base_fields.items()
        if item[0] not in excluded
    ]


def _build_schema_parameter(name: str, field: forms.Field) -> OpenApiParameter:
    schema: dict[str, object] = {"type": "string"}
    if words := [word for word, _ in getattr(field, "choices", ())]:
        schema["enum"] = words
    if isinstance(field, forms.MultipleChoiceField):
        schema = {"type": "array", "items": schema}
    elif isinstance(field, forms.IntegerField):
        kind = "number" if isinstance(field, forms.FloatField) else "integer"
        schema = {"type": kind, "minimum": field.min_value, "maximum": field.max_value}
    elif isinstance(field, forms.CharField):
        schema["maxLength"] = field.max_length
    return OpenApiParameter(name, schema, description=field.help_text)


class QueryStringField(serializers.CharField):
    def __init__(self, **options: Any) -> None:
        help_text = "A search's query string, such as `concept=fire&collection=Drama`."
        super().__init__(
            max_length=MAX_QUERY_STRING_LENGTH, allow_blank=True, help_text=help_text, **options
        )


def validate_search(parameters: QueryDict) -> SearchForm:
    parameters = parameters.copy()
    parameters.pop(api_settings.URL_FORMAT_OVERRIDE, None)
    form = SearchForm(parameters)
    if not form.is_valid():
        errors: dict[str, Any] = dict(form.errors)
        if NON_FIELD_ERRORS in errors:
            errors[api_settings.NON_FIELD_ERRORS_KEY] = errors.pop(NON_FIELD_ERRORS)
        raise serializers.ValidationError(errors)
    return form


def start_search(parameters: QueryDict) -> tuple[SearchForm, Search]:
    form = validate_search(parameters)
    try:
        return form, Search(form.to_query())
    except SetupError as error:
        raise ServiceUnavailable(str(error)) from error


UNAVAILABLE_RESPONSE = {(503, "application/json"): OpenApiTypes.OBJECT}


class SearchView(APIView):
    """Segments, shots or films, best first."""

    @extend_schema(
        parameters=list_schema_parameters(),
        responses={200: HitPageSerializer, **UNAVAILABLE_RESPONSE},
    )
    def get(self, request: Request) -> Response:
        form, search = start_search(request.query_params)
        page = search.get_page(*form.get_paging())
        current_url = replace_query_param(
            request.build_absolute_uri(), "unit", search.query.unit.label
        )
        return Response(
            {
                "next": replace_query_param(current_url, "after", str(page.next))
                if page.next
                else None,
                "counts": asdict(search.counts),
                "incomplete": asdict(search.coverage),
                "omitted": search.count_omitted().as_json(),
                "results": [
                    hit.as_json() | {"still": _get_still_url(hit, request)} for hit in page.hits
                ],
            }
        )


def _get_still_url(hit: Hit, request: Request) -> str | None:
    if hit.still_ms is None:
        return None
    return reverse("api:still", args=[hit.movie.id, hit.still_ms], request=request)


class CollectionsView(APIView):
    """The names of the first 1,000 collections."""

    @extend_schema(responses={200: {"type": "array", "items": {"type": "string"}}})
    def get(self, request: Request) -> Response:
        return Response(scope.list_collections(1000))
