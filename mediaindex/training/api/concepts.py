"""API endpoints for custom concepts."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.permissions import IsAdminUser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import ReadOnlyModelViewSet

from mediaindex.core.api.serializers import ProblemSerializer
from mediaindex.core.api.validation import validate_request
from mediaindex.models import CustomConcept
from mediaindex.training import concepts
from mediaindex.training.api.versions import get_username


class ConceptDraftSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=100)
    descriptions = serializers.ListField(
        child=serializers.CharField(max_length=concepts.MAX_DESCRIPTION_LENGTH),
        max_length=concepts.MAX_DESCRIPTIONS,
        required=False,
        help_text="Of what the picture shows. Default: the name.",
    )
    examples = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**53),
        max_length=concepts.MAX_EXAMPLES,
        required=False,
        help_text="The ids of shots that show it.",
    )
    threshold = serializers.FloatField(
        min_value=0.01,
        max_value=0.99,
        required=False,
        allow_null=True,
        help_text="To show as 0.5. Null, the default for a new concept, takes the suggested one.",
    )


class ConceptEditSerializer(ConceptDraftSerializer):
    revision = serializers.CharField(max_length=50, help_text="As you last saw it.")
    name = serializers.CharField(max_length=100, required=False, help_text="Its new label.")
    keeps_examples = serializers.BooleanField(
        default=True, help_text="Whether its examples stay, beside those in `examples`."
    )


class CustomConceptSerializer(serializers.ModelSerializer):
    name = serializers.CharField(source="concept_id", help_text="As searches take it.")
    label = serializers.CharField(source="concept.label")  # type: ignore[assignment]
    revision = serializers.SerializerMethodField(help_text="Send this back to edit it.")

    class Meta:
        model = CustomConcept
        fields = [
            *("name", "label", "descriptions", "examples", "threshold", "by", "created_at"),
            "revision",
        ]

    def get_revision(self, concept: CustomConcept) -> str:
        return concepts.get_revision(concept)


class PreviewedShotSerializer(serializers.Serializer):
    shot = serializers.IntegerField(source="shot.id")
    movie = serializers.IntegerField(source="shot.movie_id")
    title = serializers.CharField(source="shot.movie.title")
    start_s = serializers.FloatField(source="shot.start_s")
    end_s = serializers.FloatField(source="shot.end_s")
    score = serializers.FloatField()
    still_ms = serializers.IntegerField(allow_null=True)
    own_score = serializers.FloatField(help_text="A threshold just under it makes this a hit.")
    threshold = serializers.FloatField(help_text="The one given, or the suggested one.")


class ConceptViewSet(mixins.DestroyModelMixin, ReadOnlyModelViewSet):
    """Added concepts. A change to them re-scores the catalogue, and decodes nothing."""

    permission_classes = [IsAdminUser]
    queryset = concepts.list_custom_concepts()
    serializer_class = CustomConceptSerializer
    pagination_class = None
    lookup_url_kwarg = "name"
    lookup_value_regex = r"[-a-z0-9_]+"

    def perform_destroy(self, instance: CustomConcept) -> None:
        concepts.remove_concept(instance.concept_id)

    @extend_schema(request=ConceptDraftSerializer, responses={201: CustomConceptSerializer})
    def create(self, request: Request) -> Response:
        """Add a concept."""
        custom_concept = concepts.add_concept(_parse_draft(request), get_username(request))
        return Response(CustomConceptSerializer(custom_concept).data, 201)

    @extend_schema(
        request=ConceptEditSerializer,
        responses={200: CustomConceptSerializer, 409: ProblemSerializer},
    )
    def partial_update(self, request: Request, **kwargs: Any) -> Response:
        """Edit a concept. What is left out stays as it was, and so does the name in searches."""
        concept, changes = self.get_object(), validate_request(ConceptEditSerializer, request)
        revision, label = changes.pop("revision"), changes.pop("name", concept.concept.label)
        draft = concepts.build_edit_draft(concept, label=label, **changes)
        edited = concepts.update_concept(draft, revision, get_username(request))
        return Response(CustomConceptSerializer(edited).data)


class ConceptPreviewView(APIView):
    permission_classes = [IsAdminUser]

    @extend_schema(request=ConceptDraftSerializer, responses=PreviewedShotSerializer(many=True))
    def post(self, request: Request) -> Response:
        """The best shots for a concept. Nothing is added."""
        return Response(
            PreviewedShotSerializer(concepts.preview_concept(_parse_draft(request)), many=True).data
        )


def _parse_draft(request: Request) -> concepts.ConceptDraft:
    data = validate_request(ConceptDraftSerializer, request)
    return concepts.ConceptDraft(data.pop("name"), **data)
