"""`mediaindex train`."""

from argparse import Namespace

from mediaindex.cli import model_helpers, output
from mediaindex.jobs import state
from mediaindex.scoring import registry
from mediaindex.training import candidates, comparisons


def run_command(args: Namespace) -> int:
    training_run, version = candidates.start_training(args.kind, model_helpers.CLI_USERNAME), None
    if args.wait:
        output.print_note(
            f"Training {training_run.name}. "
            f"`mediaindex models cancel {training_run.name}` stops it."
        )
        model_helpers.wait_for_run(training_run)
        version = registry.get_version(training_run.name)
    else:
        output.print_note(
            f"The training of {training_run.name} is queued. {state.get_blocked_reason() or ''}"
        )
    if args.json:
        output.print_json({"name": training_run.name, "metrics": version and version.evaluation})
    else:
        output.print_line(training_run.name)
        if version and (comparison := comparisons.get_current_comparison(version)):
            model_helpers.print_comparison(comparison)
    return 0
