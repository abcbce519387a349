"""Request and response serializers of the review endpoints."""

from typing import Any

from rest_framework import serializers

from analysis.core.concepts import VIOLENCE
from mediaindex.core.api.pagination import LimitSerializer
from mediaindex.core.cursor import Cursor
from mediaindex.models import Change, Concept, Decision, Scene, SignOff
from mediaindex.models.review import Severity, Verdict
from mediaindex.ratings.api import RatingField, RatingSerializer
from mediaindex.review import worklist

MAX_NOTE_LENGTH = 5000
MAX_ADVISORY_LENGTH = 200
MAX_REASON_LENGTH = 1000


class SceneSerializer(serializers.ModelSerializer):
    """A null score means not analysed."""

    timecode_in = serializers.CharField()
    timecode_out = serializers.CharField(help_text="The first frame after the scene.")
    scores = serializers.DictField(child=serializers.FloatField(allow_null=True))
    reviewer = serializers.CharField(allow_null=True)
    concepts = serializers.SerializerMethodField(
        help_text="The confirmed ones of a decided scene, and the suggested ones of any other."
    )
    confirmed_concepts = serializers.ListField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="The reviewer's complete list. Null until a reviewer gives one.",
    )
    suggested_concepts = serializers.ListField(
        child=serializers.CharField(), help_text="The model's, until a reviewer gives a list."
    )

    class Meta:
        model = Scene
        fields = [
            *("id", "revision", "movie", "start_s", "end_s", "timecode_in", "timecode_out"),
            *("peak_s", "violence", "picture", "sound", "scores", "still_ms"),
            *("state", "concepts", "confirmed_concepts", "suggested_concepts"),
            *("severity", "note", "reviewer", "reviewed_at"),
        ]

    def get_concepts(self, scene: Scene) -> list[str]:
        return (scene.confirmed_concepts or []) if scene.decision_id else scene.suggested_concepts


class SceneRevisionSerializer(serializers.Serializer):
    revision = serializers.IntegerField(help_text="The scene's, as you last saw it.")


class NewSceneSerializer(serializers.Serializer):
    verdict = serializers.ChoiceField(Verdict.choices, default=Verdict.CONFIRMED)
    start_s = serializers.FloatField(min_value=0, help_text="Moved to the start of its frame.")
    end_s = serializers.FloatField(min_value=0, help_text="Exclusive, and moved likewise.")
    concepts = serializers.ListField(
        child=serializers.SlugField(),
        max_length=200,
        required=False,
        allow_null=True,
        help_text="All that are present. Null confirms none: the model's stay suggestions.",
    )
    severity = serializers.ChoiceField(Severity.choices, required=False, allow_blank=True)
    note = serializers.CharField(max_length=MAX_NOTE_LENGTH, required=False, allow_blank=True)

    def validate_concepts(self, names: list[str] | None) -> list[str] | None:
        if names is None:
            return None
        known = sorted(Concept.objects.exclude(name=VIOLENCE).values_list("name", flat=True))
        if unknown := sorted(set(names).difference(known)):
            raise serializers.ValidationError(f"{unknown[0]} is not one of {', '.join(known)}.")
        return list(dict.fromkeys(names))


class DecisionRequestSerializer(SceneRevisionSerializer, NewSceneSerializer):
    verdict = serializers.ChoiceField(Verdict.choices, required=False)
    start_s = serializers.FloatField(min_value=0, required=False)
    end_s = serializers.FloatField(min_value=0, required=False)


class SignOffRequestSerializer(serializers.Serializer):
    revision = serializers.CharField(max_length=50, help_text="The review's, as you last saw it.")
    rating = RatingField(required=False, help_text="Its name. Without it, the film is not rated.")
    advisory = serializers.CharField(
        max_length=MAX_ADVISORY_LENGTH,
        required=False,
        allow_blank=True,
        help_text="Required with `rating`, and may be empty.",
    )
    override_reason = serializers.CharField(
        max_length=MAX_REASON_LENGTH,
        required=False,
        allow_blank=True,
        help_text="Required if `rating` is not the proposed one.",
    )

    def validate(self, data: dict[str, Any]) -> dict[str, Any]:
        if "rating" in data and "advisory" not in data:
            message = "Give the advisory that goes with the rating, or an empty one."
            raise serializers.ValidationError({"advisory": [message]})
        return data


class RatingProposalSerializer(serializers.Serializer):
    revision = serializers.CharField(help_text="The review's that it was worked out from.")
    rating = serializers.CharField(
        source="proposal.rating", allow_null=True, help_text="Null if no rating allows the film."
    )
    advisory = serializers.CharField(source="proposal.advisory", allow_blank=True)
    reasons = serializers.ListField(source="proposal.reasons", child=serializers.CharField())
    warnings = serializers.ListField(source="proposal.warnings", child=serializers.CharField())
    ratings = RatingSerializer(source="scheme.ratings", many=True, help_text="To choose from.")


class SignOffSerializer(serializers.ModelSerializer):
    reviewer = serializers.CharField()
    model = serializers.CharField(source="version.name")
    rating = serializers.CharField(allow_null=True, help_text="It holds only while signed.")

    class Meta:
        model = SignOff
        fields = [
            *("state", "reviewer", "signed_at", "model", "not_analysed", "reopened_because"),
            *("rating", "advisory", "proposed_rating", "rating_reasons", "override_reason"),
        ]


class DecisionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Decision
        fields = ["start_s", "end_s", "verdict", "concepts", "severity", "note"]


class ChangeSerializer(serializers.ModelSerializer):
    user = serializers.CharField(allow_null=True, help_text="Null when new results caused it.")

    class Meta:
        model = Change
        fields = ["id", "action", "summary", "user", "created_at", "undoes"]


class ChangeDetailSerializer(ChangeSerializer):
    added = DecisionSerializer(allow_null=True)
    removed = DecisionSerializer(allow_null=True)

    class Meta(ChangeSerializer.Meta):
        fields = [*ChangeSerializer.Meta.fields, "added", "removed"]


class ReviewSummarySerializer(serializers.Serializer):
    revision = serializers.CharField(help_text="Send this back to sign off.")
    model = serializers.CharField(source="result.version.name")
    scenes = SceneSerializer(many=True)
    seconds = serializers.DictField(
        child=serializers.FloatField(), help_text="The scenes' total length, by state."
    )
    not_analysed = serializers.ListField(child=serializers.CharField())
    sign_off = SignOffSerializer(allow_null=True)
    recent_changes = ChangeDetailSerializer(many=True)
    has_earlier_changes = serializers.BooleanField(help_text="The film's history lists them all.")
    undoable = ChangeSerializer(allow_null=True, help_text="Your latest change that still stands.")


class WorklistQuerySerializer(LimitSerializer):
    stage = serializers.ChoiceField(
        worklist.ReviewStage.choices, default=worklist.ReviewStage.TO_REVIEW
    )
    after = serializers.CharField(max_length=50, required=False)

    def validate_after(self, text: str) -> Cursor:
        try:
            return Cursor.parse(text)
        except ValueError:
            raise serializers.ValidationError("This is not a position in the queue.") from None


class WorklistRowSerializer(serializers.Serializer):
    movie = serializers.IntegerField(source="movie.id")
    title = serializers.CharField(source="movie.title")
    to_review = serializers.IntegerField(help_text="Scenes with no verdict.")
    violent = serializers.IntegerField(help_text="Scenes found violent, acceptable or not.")
    sign_off = SignOffSerializer(allow_null=True)


class WorklistPageSerializer(serializers.Serializer):
    next = serializers.URLField(allow_null=True)
    results = WorklistRowSerializer(many=True)
