"""The job that extracts and stores the features of newly labelled files."""

import logging

from mediaindex.jobs.lifecycle import Lease
from mediaindex.models import TrainingFile
from mediaindex.scoring import registry
from mediaindex.scoring.features import (
    FeatureRequirements,
    FeaturesUnavailableError,
    TrainingFileFeatureStore,
)
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.training.time_slice import TimeSlice

logger = logging.getLogger(__name__)

BATCH_SIZE = 100


def extract_training_features(
    lease: Lease, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> None:
    requirements, time_slice = (
        FeatureRequirements.from_model(registry.load_version(registry.get_production_version())),
        TimeSlice(),
    )
    pending = TrainingFile.objects.filter(checksum="", problem="").order_by("id")
    while batch := list(pending[:BATCH_SIZE]):
        remaining_count, total = pending.count(), TrainingFile.objects.count()
        for index, training_file in enumerate(batch):
            time_slice.yield_if_expired()
            report_progress(1 - (remaining_count - index) / max(total, 1))
            try:
                TrainingFileFeatureStore(training_file).extract_missing(
                    requirements, analysis_client, lambda fraction: report_progress(None)
                )
            except FeaturesUnavailableError as error:
                logger.warning("The labelled file %s can't be used: %s", training_file.path, error)
    lease.finish()
