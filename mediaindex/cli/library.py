"""`mediaindex library`."""

from argparse import Namespace
from typing import Any

from django.core.exceptions import ValidationError

from mediaindex.cli import ingest, output
from mediaindex.libraries import counts as libraries_counts
from mediaindex.libraries import manage, scans
from mediaindex.libraries.ingest import IngestResult
from mediaindex.libraries.shares import ShareUnavailableError
from mediaindex.models import Library


def run_command(args: Namespace) -> int:
    match args.action:
        case "add":
            library = manage.create_library(args.path.absolute(), **_get_settings(args))
            output.print_note(f"Added the library {library}.")
            status = _scan_libraries([library], wait=args.wait)
            return status if args.wait else 0  # rejected files don't make `add` fail
        case "list":
            _list_libraries(args.json)
        case "scan":
            libraries = (
                [_get_library(args.library)] if args.library else [*Library.objects.order_by("id")]
            )
            for library in libraries if args.force else ():
                manage.request_scan(library, force=True)
            return _scan_libraries(libraries, wait=args.wait)
        case "set":
            path = args.path and args.path.absolute()
            manage.update_library(_get_library(args.library), path, **_get_settings(args))
        case "pause" | "resume":
            manage.update_library(_get_library(args.library), is_paused=args.action == "pause")
        case "remove":
            manage.delete_library(_get_library(args.library))
            output.print_note(
                "Its files are untouched. Results and reviews return if it is added again; "
                "`mediaindex purge FOLDER` erases them."
            )
    return 0


def _get_settings(args: Namespace) -> dict[str, Any]:
    names = ("name", "scan_every_min", "sound_tracks", "transcribe", "groups")
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def _get_library(text: str) -> Library:
    libraries = list(Library.objects.order_by("id"))
    for library in libraries:
        if text.casefold() == library.name.casefold() or text.rstrip("/") == str(library.path):
            return library
    names = ", ".join(map(str, libraries)) or "none"
    raise ValidationError(f"No library is named {text}. There are: {names}.")


def _scan_libraries(libraries: list[Library], *, wait: bool) -> int:
    combined, status = IngestResult(), 0
    for library in libraries:
        try:
            with output.show_progress() as update_progress:
                result = scans.scan_library(
                    library, lambda count: update_progress(f"Listing files: {count:,}")
                )
        except ShareUnavailableError as error:
            output.print_note(
                f"{library} is paused: {error}. If that is as it should be, use --force."
            )
            status = 1
        else:
            combined.location_ids |= result.location_ids
            combined.waiting_ids |= result.waiting_ids
            combined.rejected_paths |= result.rejected_paths
            combined.purged_count += result.purged_count
    ingest.print_result(combined)
    return ingest.finish_ingest(combined, combined.waiting_ids, wait=wait) or status


def _list_libraries(as_json: bool) -> None:
    libraries = libraries_counts.get_libraries_with_counts()
    for library in libraries:
        if as_json:
            output.print_json(
                {
                    "name": library.name,
                    "path": str(library.path),
                    "state": library.state,
                    "problem": library.problem or None,
                    "scan_every_min": library.scan_every_min,
                    "sound_tracks": library.sound_tracks,
                    "transcribe": library.transcribe,
                    "groups": library.groups,
                    "scanned_at": library.scanned_at and library.scanned_at.isoformat(),
                }
                | {name: getattr(library, name) for name in libraries_counts.COUNTS}
            )
        else:
            counts = ", ".join(
                f"{getattr(library, name):,} {name}" for name in libraries_counts.COUNTS
            )
            output.print_line(f"{library.name:<20} {library.state:<7} {library.path}  ({counts})")
            if library.groups:
                output.print_line(f"  Limited to {'; '.join(library.groups)}")
            if library.problem:
                output.print_line(f"  {library.problem}")
    if not libraries:
        output.print_note("No libraries yet. Add one with `mediaindex library add FOLDER`.")
