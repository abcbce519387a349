"""Evaluate a version against production on labelled movies that neither was trained on."""

from django.db import transaction

from analysis.training.folds import filter_unseen
from mediaindex.jobs.lifecycle import Lease
from mediaindex.models import Comparison, ModelVersion, TrainingRun
from mediaindex.models.jobs import JobKind
from mediaindex.scoring import registry
from mediaindex.scoring.features import FeatureRequirements
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.training import runs
from mediaindex.training.labels import dataset
from mediaindex.training.labels.dataset import LabelledMovie


def get_current_comparison(version: ModelVersion) -> Comparison | None:
    """Return the stored comparison, or None if production or the labels have changed since."""
    comparisons = Comparison.objects.filter(
        version=version, production=registry.get_production_version()
    )
    return comparisons.filter(labels_key=dataset.compute_labels_key()).first()


def find_evaluation(version: ModelVersion) -> Comparison | None:
    """Return the comparison to display. For production, that is its last one as a candidate."""
    if version != registry.get_production_version():
        return get_current_comparison(version)
    return Comparison.objects.filter(
        version=version, labels_key=dataset.compute_labels_key()
    ).first()


@transaction.atomic
def start_comparison(version: ModelVersion, by: str) -> TrainingRun:
    registry.lock_registry()
    unfinished_run = (
        runs.list_unfinished_runs().filter(name=version.name, job__kind=JobKind.COMPARE).first()
    )
    return unfinished_run or runs.enqueue_run(JobKind.COMPARE, version.name, version.kind, by)


def run_comparison(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    context = runs.RunContext(lease, analysis_client, report_progress)
    version, production, labels_key = (
        registry.get_version(context.run.name),
        registry.get_production_version(),
        dataset.compute_labels_key(),
    )
    models = registry.load_version(version), registry.load_version(production)
    requirements = [FeatureRequirements.from_model(model) for model in models]

    def select_unseen(labelled: list[LabelledMovie]) -> list[LabelledMovie]:
        checksums = {
            movie.checksum
            for movie in filter_unseen(
                [candidate.to_training_movie(requirements[0]) for candidate in labelled], *models
            )
        }
        return [item for item in labelled if item.checksum in checksums]

    labelled = context.prepare_movies(*requirements, select=select_unseen)
    movies_by_model = (
        [item.to_training_movie(requirement) for item in labelled] for requirement in requirements
    )
    result = context.call_trainer("compare", *models, *movies_by_model)
    titles = {item.checksum: item.title for item in labelled}
    with transaction.atomic():
        lease.finish()
        Comparison(
            version=version,
            production=production,
            labels_key=labels_key,
            figures=result.candidate,
            production_figures=result.production,
            disagreements=[
                scene._asdict() | {"title": titles[scene.checksum]}
                for scene in result.disagreements
            ],
            objections=result.promotion_warnings,
        ).save()
        if not version.evaluation.get("violence"):
            ModelVersion.objects.filter(id=version.id).update(evaluation=result.candidate)
