"""Serializers for model versions, comparisons, promotions and training runs."""

from dataclasses import asdict
from typing import Any

from rest_framework import serializers

from analysis.core.concepts import CONCEPTS, VIOLENCE
from mediaindex.models import (
    Comparison,
    ModelVersion,
    Promotion,
    RescoreFailure,
    TrainingRun,
    TrainingSnapshot,
)
from mediaindex.models.jobs import JobState
from mediaindex.models.registry import Kind
from mediaindex.scoring import registry


def _make_string_list_field(help_text: str) -> serializers.ListField:
    return serializers.ListField(child=serializers.CharField(), help_text=help_text)


class ClassificationMetricsSerializer(serializers.Serializer):
    precision = serializers.FloatField(allow_null=True, help_text="Null if nothing is found.")
    recall = serializers.FloatField()
    f_score = serializers.FloatField()


class CurvePointSerializer(ClassificationMetricsSerializer):
    threshold = serializers.FloatField()


class ConceptMetricsSerializer(ClassificationMetricsSerializer):
    average_precision = serializers.FloatField()


class ViolenceMetricsSerializer(serializers.Serializer):
    frames = ClassificationMetricsSerializer()
    shots = ClassificationMetricsSerializer()
    curve = CurvePointSerializer(many=True)
    average_precision = serializers.FloatField()
    auc = serializers.FloatField()
    map_at_100 = serializers.FloatField()
    false_alarms_per_hour = serializers.FloatField(allow_null=True)
    share_analysed = serializers.FloatField()


class EvaluationSerializer(serializers.Serializer):
    films = serializers.IntegerField(help_text="Completely labelled, and not learnt from.")
    hours = serializers.FloatField()
    needs = _make_string_list_field("What more it would take to give the figures that are null.")
    violence = ViolenceMetricsSerializer(allow_null=True)
    concepts = serializers.DictField(child=ConceptMetricsSerializer())


class DisagreementSerializer(serializers.Serializer):
    checksum = serializers.CharField()
    title = serializers.CharField()
    start_s = serializers.FloatField()
    end_s = serializers.FloatField()
    candidate = serializers.FloatField(allow_null=True, help_text="Null: not analysed.")
    production = serializers.FloatField(allow_null=True)
    violent = serializers.BooleanField(allow_null=True, help_text="What the labels say.")


class ComparisonSerializer(serializers.ModelSerializer):
    production = serializers.CharField(source="production.name")
    figures = EvaluationSerializer()
    production_figures = EvaluationSerializer()
    disagreements = DisagreementSerializer(many=True)
    objections = _make_string_list_field("Why promotion needs a reason.")

    class Meta:
        model = Comparison
        fields = [
            *("production", "figures", "production_figures", "disagreements", "objections"),
            "created_at",
        ]


class VersionSerializer(serializers.ModelSerializer):
    kind = serializers.ChoiceField(Kind.choices)
    evaluation = serializers.DictField(help_text="As when it was made. Empty if there is none.")

    class Meta:
        model = ModelVersion
        fields = [
            *("name", "kind", "stage", "origin", "checksum", "settings_key", "concepts"),
            *("evaluation", "created_at"),
        ]


class AddedVersionSerializer(VersionSerializer):
    is_new = serializers.SerializerMethodField(help_text="False if it was here already.")

    class Meta(VersionSerializer.Meta):
        fields = [*VersionSerializer.Meta.fields, "is_new"]

    def get_is_new(self, version: ModelVersion) -> bool:
        return self.context["is_new"]


class VersionDetailSerializer(VersionSerializer):
    thresholds = serializers.SerializerMethodField(help_text="Own scores that show as 0.5.")
    feature_settings = serializers.SerializerMethodField()

    class Meta(VersionSerializer.Meta):
        fields = [*VersionSerializer.Meta.fields, "thresholds", "feature_settings"]

    def get_thresholds(self, version: ModelVersion) -> dict[str, float]:
        return registry.load_version(version).thresholds

    def get_feature_settings(self, version: ModelVersion) -> dict[str, Any]:
        return asdict(registry.load_version(version).settings)


class TrainingLabelSerializer(serializers.Serializer):
    start_s = serializers.FloatField()
    end_s = serializers.FloatField()
    concept = serializers.CharField()
    present = serializers.BooleanField()
    tag = serializers.CharField(allow_blank=True)


class TrainingMovieSerializer(serializers.Serializer):
    checksum = serializers.CharField()
    title = serializers.CharField()
    group = serializers.CharField()
    exhaustive = _make_string_list_field(
        "The concepts that are absent wherever they have no label."
    )
    labels = TrainingLabelSerializer(many=True)


class TrainingSnapshotSerializer(serializers.ModelSerializer):
    films = TrainingMovieSerializer(many=True)

    class Meta:
        model = TrainingSnapshot
        fields = ["film_count", "label_count", "films"]


class PromotionPreviewSerializer(serializers.Serializer):
    films_to_decode = serializers.IntegerField()
    hours_to_decode = serializers.FloatField()
    films_missing = serializers.IntegerField(help_text="Those of them whose file is missing.")
    concepts_lost = _make_string_list_field("Production scores these, and this version doesn't.")
    objections = _make_string_list_field("Why promotion needs a reason.")


class ReasonSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=1000, allow_blank=True, default="")


class NewPromotionSerializer(ReasonSerializer):
    replaces = serializers.CharField(
        max_length=50, required=False, help_text="Answer 409 unless this version is in production."
    )


class RollbackSerializer(ReasonSerializer):
    undoes = serializers.IntegerField(
        required=False, help_text="Answer 409 unless this is the id of the promotion to be undone."
    )


class ThresholdSerializer(serializers.Serializer):
    score = serializers.FloatField(min_value=0.01, max_value=0.99, help_text="To show as 0.5.")
    concept = serializers.ChoiceField([VIOLENCE, *CONCEPTS], default=VIOLENCE)


class ModelFileSerializer(serializers.Serializer):
    file = serializers.FileField()


class PromotionSerializer(serializers.ModelSerializer):
    version = serializers.CharField(source="version.name")
    replaced = serializers.CharField(source="replaced.name")

    class Meta:
        model = Promotion
        fields = ["id", "version", "replaced", "undoes", "reason", "objections", "by", "created_at"]


class RescoreFailureSerializer(serializers.ModelSerializer):
    class Meta:
        model = RescoreFailure
        fields = ["movie", "cause"]


class ProductionSerializer(serializers.Serializer):
    version = serializers.CharField(source="production.name")
    films = serializers.IntegerField()
    behind = serializers.IntegerField(help_text="Films that are still to be re-scored.")
    holdouts = RescoreFailureSerializer(many=True, help_text="Films that keep an earlier result.")
    error = serializers.CharField(allow_blank=True, help_text="Why re-scoring has stopped.")


class NewRunSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(Kind.choices, default=Kind.FUSION.value)


class RunSerializer(serializers.ModelSerializer):
    id = serializers.IntegerField(source="job_id")
    is_training = serializers.BooleanField(help_text="False for a comparison.")
    status = serializers.ChoiceField(JobState.choices, source="job.state")
    progress = serializers.FloatField(source="job.progress")
    error = serializers.CharField(source="job.error", allow_blank=True)
    left_out = serializers.DictField(child=serializers.CharField(), help_text="Causes, by film.")

    class Meta:
        model = TrainingRun
        fields = [
            *("id", "name", "kind", "is_training", "status", "progress", "step", "error"),
            *("left_out", "by", "created_at"),
        ]
