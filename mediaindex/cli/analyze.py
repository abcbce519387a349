"""`mediaindex analyze`: analyse files and print the results, without Django or a database."""

import logging
from argparse import Namespace
from contextlib import suppress
from functools import partial
from typing import Any

from analysis.backends import to_path
from analysis.core.concepts import THRESHOLD
from analysis.core.errors import MediaError
from analysis.core.selection import describe_streams
from analysis.core.timecode import Timecode
from analysis.features.record import Features
from analysis.models import STARTER, load_model
from analysis.models.report import build_failure_report, build_report
from analysis.models.scoring import score_features
from analysis.sources import packages
from analysis.sources.source_file import translate_read_errors
from mediaindex.cli import output
from mediaindex.cli.extraction import FallbackExtractor, FallbackTranscriber
from mediaindex.core.errors import SetupError

logger = logging.getLogger(__name__)


def run_command(args: Namespace) -> int:
    model = load_model(STARTER.read_bytes())
    extractor = FallbackExtractor(model.settings)
    transcriber = FallbackTranscriber() if args.transcript else None

    status, names = 0, [each for name in args.files for each in _expand_package(name)]
    for file_number, name in enumerate(names, 1):
        try:
            with output.show_progress() as update_progress:
                progress = partial(update_progress, f"{file_number} of {len(names)}: {name}")
                with translate_read_errors():
                    source = packages.load_source(to_path(name))
                features = extractor.extract(source, on_progress=progress)
                lines = transcriber and transcriber.transcribe(source, features, progress)
            # Round-trip through serialisation, as indexing does, so that both give the same scores.
            features = Features.from_bytes(features.to_bytes())
            report_data = build_report(
                name, model, features, score_features(model, features), args.tracks
            )
        except SetupError:
            raise
        except Exception as error:
            lines = None
            if not isinstance(error, MediaError):
                logger.exception("The analysis of %s failed", name)
            status, report_data = 1, build_failure_report(name, model, error)

        if transcriber:
            report_data["transcript"] = lines and [line._asdict() for line in lines]
        if args.json:
            output.print_json(report_data)
        elif report_data["status"] == "failed":
            output.print_line(f"{name}: failed: {report_data['error']}")
        else:
            _print_report(report_data, features.info.timecode)
    return status


def _expand_package(name: str) -> list[str]:
    """Return the path of each movie in a package. Any other `name` is kept as it was given."""
    with suppress(OSError):  # loading `name` raises it again
        if (paths := packages.list_source_paths(to_path(name))) != [to_path(name)]:
            return list(map(str, paths))
    return [name]


def _print_report(report_data: dict[str, Any], timecode: Timecode) -> None:
    shots = output.format_count(len(report_data["shots"]), "shot")
    violence = output.format_cli_score(report_data["violence"])
    output.print_line(
        f"{report_data['path']}: {report_data['duration_s']:.1f} s, {shots}, violence {violence}"
    )
    if report_data["error"]:
        output.print_line(f"  only partly analysed: {report_data['error']}")
    for sentence in describe_streams(report_data["streams"]) if report_data["streams"] else ():
        output.print_line(f"  {sentence}")
    peaks = report_data["concepts"].items()
    if present := [
        f"{name} {output.format_cli_score(value)}"
        for name, value in peaks
        if value and value >= THRESHOLD
    ]:
        output.print_line(f"  found: {', '.join(present)}")
    if unknown := [name for name, peak in peaks if peak is None]:
        output.print_line(f"  not analysed: {', '.join(unknown)}")
    for segment in report_data["segments"]:
        span = (
            f"{timecode.format_time(segment['start_s'])} - {timecode.format_time(segment['end_s'])}"
        )
        concepts = ", ".join(segment["concepts"])
        output.print_line(f"  {span}  {output.format_cli_score(segment['violence'])}  {concepts}")
    if "transcript" in report_data:
        _print_transcript(report_data["transcript"], timecode)
    if "tracks" in report_data:
        _print_tracks(report_data["tracks"])


def _print_transcript(lines: list[dict[str, Any]] | None, timecode: Timecode) -> None:
    output.print_line(
        f"  transcript:{'' if lines else ' no sound' if lines is None else ' no speech'}"
    )
    for line in lines or ():
        start = timecode.format_time(line["start_s"])
        output.print_line(f"    {start}  {line['language']}  {line['text']}")


def _print_tracks(tracks: dict[str, Any]) -> None:
    names = [name for name in tracks if name != "rate_hz"]
    output.print_line("".join(f"{name:>12}" for name in ("time_s", *names)))
    for sample_index, values in enumerate(zip(*(tracks[name] for name in names), strict=True)):
        texts = ("-" if value is None else output.format_cli_score(value) for value in values)
        output.print_line(
            f"{sample_index / tracks['rate_hz']:12.2f}" + "".join(f"{text:>12}" for text in texts)
        )
