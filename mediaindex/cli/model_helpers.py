"""Helpers shared by the `labels`, `train`, `models` and `concepts` commands."""

from mediaindex.cli import output, waiting
from mediaindex.core.errors import SetupError
from mediaindex.jobs import state
from mediaindex.models import Comparison, Job, ModelVersion, TrainingRun
from mediaindex.models.jobs import JobKind, JobState
from mediaindex.training import comparisons, metrics, rescoring, runs

CLI_USERNAME = "the command line"
MAX_PRINTED_LINES = 20


def wait_for_run(run: TrainingRun) -> None:
    """Wait for `run` and any comparison that follows it. Raise `SetupError` if it failed."""
    waiting.wait_until_done(Job.objects.filter(run__name=run.name))
    run = runs.list_runs().get(job=run.job_id)
    _print_first_notes([f"Left out {title}: {cause}." for title, cause in run.left_out.items()])
    if run.job.state == JobState.FAILED:
        raise SetupError(run.job.error)


def wait_for_comparison(version: ModelVersion) -> Comparison:
    while not (comparison := comparisons.get_current_comparison(version)):
        wait_for_run(comparisons.start_comparison(version, CLI_USERNAME))
    return comparison


def print_comparison(comparison: Comparison) -> None:
    output.print_line(f"{'':<26}{comparison.version.name:>14}{comparison.production.name:>14}")
    for row in metrics.list_metric_rows(comparison):
        output.print_line(f"{row.label:<26}{row.candidate:>14}{row.production:>14}")
    for sentence in dict.fromkeys([*comparison.figures["needs"], *comparison.objections]):
        output.print_note(sentence)


def report_rescoring(*, wait: bool) -> int:
    """Print the re-scoring state and return the exit status. With `wait`, wait for it first."""
    if wait:
        waiting.wait_until_done(Job.objects.filter(kind=JobKind.RESCORE), _enqueue_pending_rescore)
    rescore_state = rescoring.get_status()
    if rescore_state.error:
        raise SetupError(f"Re-scoring stopped: {rescore_state.error}")
    _print_first_notes(
        [
            f"{failure.movie} keeps its earlier results: {failure}."
            for failure in rescore_state.holdouts
        ]
    )
    if rescore_state.behind:
        output.print_note(
            f"{output.format_count(rescore_state.behind, 'film')} to re-score. "
            f"{state.get_blocked_reason() or ''}"
        )
    elif not rescore_state.holdouts:
        output.print_note("The whole catalogue is up to date.")
    return 1 if wait and rescore_state.holdouts else 0


def _enqueue_pending_rescore() -> bool:
    rescore_state = rescoring.get_status()
    if is_pending := bool(rescore_state.behind and not rescore_state.error):
        rescoring.enqueue_if_outdated()
    return is_pending


def _print_first_notes(lines: list[str]) -> None:
    for line in lines[:MAX_PRINTED_LINES]:
        output.print_note(line)
    if len(lines) > MAX_PRINTED_LINES:
        output.print_note(f"And {len(lines) - MAX_PRINTED_LINES:,} more.")
