"""Train a candidate version from the installation's labels."""

from collections.abc import Sequence
from dataclasses import replace

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.core.errors import TrainingError
from analysis.models import KINDS, Model
from analysis.training import folds
from analysis.training.movies import TrainingMovie
from analysis.training.requirements import check_label_counts
from mediaindex.jobs.lifecycle import Lease
from mediaindex.models import ModelVersion, Promotion, TrainingRun, TrainingSnapshot
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.models.registry import Kind
from mediaindex.scoring import registry
from mediaindex.scoring.features import FeatureRequirements
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.training import comparisons, runs
from mediaindex.training.labels import dataset
from mediaindex.training.labels.dataset import LabelledMovie


def start_training(kind: str, by: str) -> TrainingRun:
    """Enqueue a training run. Raise `ValidationError` if the labels are known to be too few."""
    base, labelled = _load_base_model(kind), dataset.load_labelled_movies()
    training_movies = [
        item.to_training_movie(FeatureRequirements.from_model(base)) for item in labelled
    ]
    is_decoded = all(item.duration_s is not None for item in labelled)
    try:
        check_label_counts(
            kind,
            folds.split_train_test(training_movies, base).training
            if is_decoded
            else training_movies,
        )
    except TrainingError as error:
        raise ValidationError(str(error)) from error
    with transaction.atomic():
        registry.lock_registry()
        if run := runs.list_unfinished_runs().filter(kind=kind, job__kind=JobKind.TRAIN).first():
            if run.job.state == JobState.QUEUED:
                return run  # a queued run loads the labels when it starts
            raise registry.StateConflictError(
                f"{run.name} is being trained. Wait for it, or cancel it."
            )
        return runs.enqueue_run(JobKind.TRAIN, get_unused_name(kind), kind, by)


def get_unused_name(kind: str) -> str:
    return registry.get_next_name(kind, runs.list_unfinished_runs().values_list("name", flat=True))


def run_training(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    context = runs.RunContext(lease, analysis_client, report_progress)
    run, base = context.run, _load_base_model(context.run.kind)
    requirements = FeatureRequirements(base.settings, KINDS[run.kind].handcrafted_key)
    labelled = context.prepare_movies(requirements)
    training_movies = [item.to_training_movie(requirements) for item in labelled]
    weights = context.call_trainer("train", run.kind, run.name, training_movies, base)
    with transaction.atomic():
        registry.lock_registry()
        lease.finish()
        basis = f" from {base.name}" if run.kind == Kind.FUSION else ""
        version = registry.register_version(weights, origin=f"Trained{basis} by {run.by}")
        _save_snapshot(version, folds.split_train_test(training_movies, base).training, labelled)
        comparisons.start_comparison(version, run.by)


@transaction.atomic
def create_threshold_version(
    version: ModelVersion, concept: str, score: float, by: str
) -> tuple[ModelVersion, bool]:
    """Return the version that maps `score` of `version` to 0.5, and whether it was created."""
    if not version.concepts.filter(name=concept).exists():
        raise ValidationError(f"{version} doesn't score {concept}.")
    registry.lock_registry()
    model = registry.load_version(version).with_threshold(concept, score)
    origin_prefix = f"{version} with its threshold for {concept} moved to {score:g} by "
    if existing := ModelVersion.objects.filter(origin__startswith=origin_prefix).first():
        return existing, False
    model = replace(model, name=get_unused_name(version.kind))
    created = registry.register_version(model.to_bytes(), origin=origin_prefix + by)
    if snapshot := TrainingSnapshot.objects.filter(version=version).first():
        snapshot.version = created
        snapshot.save(force_insert=True)
    comparisons.start_comparison(created, by)
    return created, True


def _load_base_model(kind: str) -> Model:
    """Load production or, for `fusion`, the latest `fusion` version that was production."""
    production = registry.get_production_version()
    if kind != Kind.FUSION or production.kind == kind:
        return registry.load_version(production)
    active = Promotion.objects.filter(undoes=None, undone_by=None, replaced__kind=kind)
    return registry.load_version(active.latest("id").replaced)


def _save_snapshot(
    version: ModelVersion,
    training_movies: Sequence[TrainingMovie],
    labelled: Sequence[LabelledMovie],
) -> None:
    titles = {item.checksum: item.title for item in labelled}
    TrainingSnapshot.objects.create(
        version=version,
        film_count=len(training_movies),
        label_count=sum(len(movie.labels) for movie in training_movies),
        films=[
            {
                "checksum": movie.checksum,
                "title": titles[movie.checksum],
                "group": movie.group,
                "exhaustive": sorted(movie.exhaustive),
                "labels": [
                    span._asdict() | {"concept": concept, "present": present, "tag": tag}
                    for span, concept, present, tag in movie.labels
                ],
            }
            for movie in training_movies
        ],
    )
