"""The dramatiq actor, and the handler of each job kind."""

import dramatiq

from mediaindex.clips import rendering
from mediaindex.indexing import pipeline, transcription
from mediaindex.jobs.broker import ACTOR, QUEUE, broker
from mediaindex.models.jobs import JobKind
from mediaindex.training import candidates, comparisons, rescoring
from mediaindex.training.labels import extraction
from mediaindex.worker.runner import JobHandler, job_runner

HANDLERS: dict[str, JobHandler] = {
    JobKind.INDEX: pipeline.index_file,
    JobKind.TRANSCRIBE: transcription.transcribe_file,
    JobKind.READ: extraction.extract_training_features,
    JobKind.TRAIN: candidates.run_training,
    JobKind.COMPARE: comparisons.run_comparison,
    JobKind.RESCORE: rescoring.rescore_catalogue,
    JobKind.CLIP: rendering.render_clip,
}


@dramatiq.actor(broker=broker, queue_name=QUEUE, actor_name=ACTOR)
def run_job(job_id: int) -> None:
    job_runner.run_job(job_id, HANDLERS)
