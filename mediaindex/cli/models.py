"""`mediaindex models`."""

from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from django.core.exceptions import ValidationError

from mediaindex.cli import model_helpers, output
from mediaindex.cli.model_helpers import CLI_USERNAME
from mediaindex.core.errors import SetupError
from mediaindex.core.text import to_printable
from mediaindex.jobs import control
from mediaindex.models import Job, ModelVersion, Promotion
from mediaindex.models.registry import Stage
from mediaindex.scoring import registry
from mediaindex.training import candidates, promotion, rescoring, transfer


def run_command(args: Namespace) -> int:
    try:
        return _ACTIONS[args.action](args) or 0
    except OSError as error:
        if not error.filename:
            raise
        raise SetupError(f"Can't use {error.filename}: {error.strerror}.") from error


def _list_versions(args: Namespace) -> None:
    for version in ModelVersion.objects.order_by("id").values("name", "kind", "stage"):
        if args.json:
            output.print_json(version)
        else:
            output.print_line("{name:<16} {kind:<10} {stage}".format_map(version))
    if notice := registry.describe_newer_starter():
        output.print_note(notice)


def _compare_version(args: Namespace) -> None:
    comparison = model_helpers.wait_for_comparison(registry.get_version(args.name))
    if args.json:
        names = {"name": comparison.version.name, "production": comparison.production.name}
        fields = ("figures", "production_figures", "disagreements", "objections")
        output.print_json(names | {field: getattr(comparison, field) for field in fields})
    else:
        model_helpers.print_comparison(comparison)


def _set_threshold(args: Namespace) -> None:
    version = registry.get_version(args.name)
    _print_version(
        *candidates.create_threshold_version(version, args.concept, args.score, CLI_USERNAME)
    )


def _print_version(version: ModelVersion, is_new: bool) -> None:
    if not is_new:
        output.print_note(f"Nothing was added: {version} is here already ({version.stage}).")
    output.print_line(version.name)


def _promote_version(args: Namespace) -> int:
    version = registry.get_version(args.name)
    if version.stage == Stage.PRODUCTION:
        output.print_note(f"{version} is in production already.")
        return model_helpers.report_rescoring(wait=args.wait)
    production = registry.get_production_version()
    if not args.reason.strip():
        model_helpers.wait_for_comparison(version)
    preview = promotion.preview_promotion(version)
    for sentence in [*preview.describe(), *(preview.objections if args.dry_run else ())]:
        output.print_note(sentence)
    if args.dry_run:
        return 0
    promotion.promote_version(version, CLI_USERNAME, args.reason, replaces=production.name)
    output.print_note(f"{version} is in production.")
    return model_helpers.report_rescoring(wait=args.wait)


def _rollback_promotion(args: Namespace) -> int:
    output.print_note(
        f"{promotion.undo_promotion(CLI_USERNAME, args.reason).version} is in production again."
    )
    return model_helpers.report_rescoring(wait=args.wait)


def _retry_rescoring(args: Namespace) -> int:
    rescoring.retry_failures(include_permanent=True)
    return model_helpers.report_rescoring(wait=args.wait)


def _cancel_run(args: Namespace) -> None:
    if not control.cancel_jobs(Job.objects.filter(run__name=to_printable(args.name)), CLI_USERNAME):
        raise ValidationError(f"{args.name!r} is not being trained or compared.")


def _export_version(args: Namespace) -> None:
    version = registry.get_version(args.name)
    target = args.file or Path()
    target = target / transfer.get_file_name(version) if target.is_dir() else target
    data = transfer.export_version(version)
    with target.open("xb") as file:
        file.write(data)
    output.print_line(str(target))


def _import_version(args: Namespace) -> None:
    with args.file.open("rb") as file:
        _print_version(*transfer.import_version(file, CLI_USERNAME))


def _print_log(args: Namespace) -> None:
    for change in Promotion.objects.select_related("version", "replaced").order_by("id"):
        row = {
            "at": change.created_at.isoformat(timespec="seconds"),
            "action": "rollback" if change.undoes_id else "promotion",
            "version": change.version.name,
            "replaced": change.replaced.name,
            "by": change.by,
            "reason": change.reason,
            "objections": change.objections,
        }
        if args.json:
            output.print_json(row)
        else:
            output.print_line(
                "{at} {action:<9} {replaced} -> {version} by {by}. {reason}".format_map(row)
            )


_ACTIONS: dict[str, Callable[[Namespace], int | None]] = {
    "list": _list_versions,
    "compare": _compare_version,
    "threshold": _set_threshold,
    "promote": _promote_version,
    "rollback": _rollback_promotion,
    "rescore": _retry_rescoring,
    "cancel": _cancel_run,
    "export": _export_version,
    "import": _import_version,
    "log": _print_log,
}
