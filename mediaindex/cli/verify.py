"""`mediaindex verify`."""

from argparse import Namespace

from mediaindex.cli import output, waiting
from mediaindex.core.errors import SetupError
from mediaindex.jobs import state
from mediaindex.maintenance import verify
from mediaindex.maintenance.finding import Finding
from mediaindex.models import Job
from mediaindex.models.jobs import JobKind


def run_command(args: Namespace) -> int:
    # Collect all findings before repairing: repairs start jobs, and running jobs mask orphans.
    with output.show_progress() as update_progress:
        findings = list(verify.verify_installation(quick=args.quick, on_progress=update_progress))
    error_count, repaired_count = len(findings), 0
    for finding in findings:
        is_repaired = args.repair and _repair_finding(finding)
        repaired_count += is_repaired
        _print_finding(finding, is_repaired, args.json)
    hint = " `--repair` mends what it can." if error_count and not args.repair else ""
    output.print_note(
        f"Found {output.format_count(error_count, 'problem')}, "
        f"and repaired {repaired_count:,}.{hint}"
    )

    reindex_ids = set(
        Job.objects.unfinished().filter(force_decode=True).values_list("location", flat=True)
    )
    if reindex_ids and args.wait:
        waiting.wait_until_indexed(reindex_ids)
        error_count += (
            Job.objects.filter(kind=JobKind.INDEX, location__in=reindex_ids)
            .exclude(error="")
            .count()
        )
    elif reindex_ids and repaired_count:
        output.print_note(
            f"{output.format_count(len(reindex_ids), 'film')} will be indexed again. "
            f"{state.get_blocked_reason() or ''}"
        )
    return 1 if error_count > repaired_count else 0


def _repair_finding(finding: Finding) -> bool:
    """Return whether it was repaired. One failure doesn't stop the other repairs."""
    if not finding.repair:
        return False
    try:
        finding.repair()
    except (OSError, SetupError) as error:
        output.print_note(f"{finding.subject} could not be repaired: {error}")
        return False
    return True


def _print_finding(finding: Finding, is_repaired: bool, as_json: bool) -> None:
    if as_json:
        names = ("kind", "subject", "problem", "remedy")
        output.print_json(
            {name: getattr(finding, name) for name in names} | {"repaired": is_repaired}
        )
    else:
        remedy = "repair" if is_repaired else "to do"
        output.print_line(f"{finding.subject}: {finding.problem} ({remedy}: {finding.remedy})")
