"""Promote a model version to production, and roll promotions back."""

from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Exists, OuterRef, Sum

from mediaindex.core.text import to_printable
from mediaindex.models import Location, ModelVersion, Movie, Promotion, RescoreFailure
from mediaindex.models.jobs import JobKind
from mediaindex.models.registry import Stage
from mediaindex.scoring import registry
from mediaindex.scoring.features import FeatureRequirements
from mediaindex.training import comparisons, rescoring, time_slice

NOT_COMPARED_MESSAGE = "It has not been compared with production on the present labels."


@dataclass(frozen=True)
class PromotionPreview:
    films_to_decode: int
    hours_to_decode: float
    films_missing: int
    """How many of `films_to_decode` have only missing files."""
    concepts_lost: list[str]
    objections: list[str]

    def describe(self) -> list[str]:
        movie_count, hours, lost_concepts = (
            self.films_to_decode,
            self.hours_to_decode,
            self.concepts_lost,
        )
        length = f"{hours:,.1f} hours" if hours >= 1 else f"{hours * 60:.1f} minutes"
        decoding = f"Films to decode again: {movie_count:,}, with {length} of media."
        missing = f"Those whose file is missing keep their results: {self.films_missing:,}."
        concept_loss = (
            f"These concepts will show as not analysed: {', '.join(lost_concepts).lower()}."
        )
        return [
            decoding if movie_count else "No film has to be decoded.",
            *[missing] * bool(self.films_missing),
            concept_loss if lost_concepts else "No concept is lost.",
        ]


def preview_promotion(version: ModelVersion) -> PromotionPreview:
    files = Location.objects.filter(movie=OuterRef("pk"))
    movies_to_decode = Movie.objects.filter(Exists(files)).exclude(
        FeatureRequirements.from_model(registry.load_version(version)).build_filter()
    )
    totals = movies_to_decode.aggregate(count=Count("id"), seconds=Sum("duration_s", default=0))
    lost_concepts = registry.get_production_version().concepts.exclude(
        name__in=version.concepts.values("name")
    )
    return PromotionPreview(
        totals["count"],
        round(totals["seconds"] / 3600, 3),
        movies_to_decode.exclude(Exists(files.filter(missing_since=None))).count(),
        list(lost_concepts.values_list("label", flat=True)),
        _list_promotion_warnings(version),
    )


def promote_version(
    version: ModelVersion, by: str, reason: str = "", replaces: str | None = None
) -> Promotion:
    """Promote `version`. Raise `StateConflictError` if `replaces` is set and isn't production."""
    with transaction.atomic():
        registry.lock_registry()
        if version == (production := registry.get_production_version()):
            raise ValidationError(f"{version} is in production already.")
        if replaces not in (None, production.name):
            raise registry.StateConflictError(
                f"{version} was not promoted: production has changed to {production} meanwhile."
            )
        promotion_warnings = _list_promotion_warnings(version)
        if promotion_warnings and not reason.strip():
            raise ValidationError(
                f"{version} was not promoted. {' '.join(promotion_warnings)} "
                "To promote it anyway, give a reason."
            )
        return _apply_promotion(
            Promotion(version=version, by=by, objections=promotion_warnings), reason
        )


def get_undoable_promotion() -> Promotion | None:
    active = Promotion.objects.filter(undoes=None, undone_by=None)
    return active.select_related("replaced").order_by("id").last()


def undo_promotion(by: str, reason: str = "", undoes: int | None = None) -> Promotion:
    """Roll back the latest active promotion. `undoes`, if given, must be its id."""
    with transaction.atomic():
        registry.lock_registry()
        undone = get_undoable_promotion()
        if undoes not in (None, undone and undone.id):
            raise registry.StateConflictError(
                "Nothing was rolled back: production has changed meanwhile, "
                f"and is now {registry.get_production_version()}."
            )
        if not undone:
            raise ValidationError("There is no promotion to roll back.")
        rollback = _apply_promotion(
            Promotion(version=undone.replaced, undoes=undone, by=by, objections=[]), reason
        )
    rescoring.restore_retained_results()
    return rollback


def _list_promotion_warnings(version: ModelVersion) -> list[str]:
    if not (comparison := comparisons.get_current_comparison(version)):
        return [NOT_COMPARED_MESSAGE]
    # A former production version may be promoted even with too few labels to evaluate it.
    was_in_production = Promotion.objects.filter(replaced=version, undoes=None).exists()
    return [] if was_in_production and not comparison.figures["violence"] else comparison.objections


def _apply_promotion(change: Promotion, reason: str) -> Promotion:
    registry.read_weights(change.version)  # raises SetupError if the weights are missing or corrupt
    change.replaced, change.reason = registry.get_production_version(), to_printable(reason).strip()
    ModelVersion.objects.filter(id=change.replaced_id).update(stage=Stage.RETIRED)
    ModelVersion.objects.filter(id=change.version_id).update(stage=Stage.PRODUCTION)
    change.save()
    RescoreFailure.objects.all().delete()
    time_slice.enqueue_singleton_job(JobKind.RESCORE, restart=True)
    return change
