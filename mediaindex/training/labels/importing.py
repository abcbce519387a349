"""Import labels atomically: any error rejects the whole import."""

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

from django.db import transaction
from django.db.models import Q
from django.template.defaultfilters import pluralize

from analysis.core.errors import MediaError
from analysis.core.tables import TableLayout
from analysis.training.labels import LabelDocument, LabelError, ParsedLabel, discovery
from analysis.training.labels.times import MovieTimebase
from mediaindex.catalogue.discovery import File
from mediaindex.core import bulk
from mediaindex.core.text import to_printable
from mediaindex.libraries.import_preview import select_preview_rows
from mediaindex.models import Label, LabelSource, Movie, TrainingFile
from mediaindex.models.jobs import JobKind
from mediaindex.scoring import registry
from mediaindex.subprocesses.rpc_client import RpcClient, SubprocessLostError
from mediaindex.training import time_slice
from mediaindex.training.labels import conflicts, statistics
from mediaindex.training.labels.conflicts import LabelKey, to_span
from mediaindex.training.labels.name_resolution import LabelTarget, TargetResolver


class _LabelRow(NamedTuple):
    start_s: float | None
    end_s: float | None
    concept: str
    tag: str
    present: bool
    is_background: bool
    group: str


_TargetRows = list[tuple[LabelTarget, _LabelRow]]


class LabelImportOptions(NamedTuple):
    keep_times: bool = False
    encoding: str | None = None
    dry_run: bool = False
    replaces: Collection[int] | None = None
    """Source ids to delete. None: earlier uploads with the same name and a common movie."""


class EarlierImport(NamedTuple):
    """A stored source that labels some of the same movies, or has the same name."""

    id: int
    name: str
    label_count: int
    contradiction_count: int
    is_replaced: bool
    is_same_path: bool
    """If true, the source is always replaced."""

    def describe_effect(self, *, dry_run: bool) -> str | None:
        size = f"{self.label_count:,} label{pluralize(self.label_count)}"
        subject = f"Import {self.id} ({self.name}, {size})"
        if self.is_replaced:
            return f"{subject} {'would be' if dry_run else 'was'} replaced."
        if self.contradiction_count:
            return (
                f"{subject} stays, and this one contradicts {self.contradiction_count:,} of them. "
                "A span overrides a label of the whole film; otherwise the later import does."
            )
        return None


@dataclass
class LabelImportResult:
    labels: int = 0
    films: int = 0
    unchanged: int = 0
    """The number of labels that were already stored."""
    notes: list[str] = field(default_factory=list)
    earlier_imports: list[EarlierImport] = field(default_factory=list)
    layouts: dict[str, TableLayout] = field(default_factory=dict)
    """Keyed by file name."""
    preview_rows: list[dict[str, Any]] = field(default_factory=list)


def import_paths(paths: Iterable[Path], by: str, **options: Any) -> LabelImportResult:
    """Import label files or directories. `options` are the fields of `LabelImportOptions`."""
    parsed_options = LabelImportOptions(**options)
    documents, errors = dict[Path, LabelDocument](), []
    for path in paths:
        try:
            matches = discovery.find_documents(
                Path(os.path.realpath(path)), parsed_options.encoding
            )
            documents |= {document.path: document for document in matches}
        except LabelError as error:
            errors += error.messages
        except OSError as error:
            errors.append(f"{path}: {error.strerror}.")
    if errors:
        raise LabelError(*errors)
    return _import_documents(list(documents.values()), by, parsed_options)


def import_upload(file: IO[bytes], name: str, by: str, **options: Any) -> LabelImportResult:
    """Import one uploaded label file. `options` are the fields of `LabelImportOptions`."""
    parsed_options = LabelImportOptions(**options)
    document = discovery.read_document(file, Path(Path(name).name), parsed_options.encoding)
    return _import_documents([document], by, parsed_options)


@transaction.atomic
def remove_source(source: LabelSource) -> None:
    registry.lock_registry()
    source.delete()
    _delete_unlabelled_files()


def _import_documents(
    documents: Sequence[LabelDocument], by: str, options: LabelImportOptions
) -> LabelImportResult:
    with closing(_LabelResolver(options.keep_times)) as resolver:
        resolved = [resolver.resolve_document(document) for document in documents]
    if resolver.errors:
        raise LabelError(*_describe_guessed_encodings(documents), *resolver.errors)
    targets = {target for rows in resolved for target, _ in rows}
    result = LabelImportResult(
        labels=sum(not row.is_background for rows in resolved for _, row in rows),
        films=len(targets),
        notes=list(resolver.notes.values()),
        layouts={to_printable(each.path): each.layout for each in documents if each.layout},
        preview_rows=_build_preview_rows(resolved),
    )
    with transaction.atomic():
        registry.lock_registry()
        training_files = _create_training_files(
            {file for file in targets if isinstance(file, File)}
        )
        sources = [
            _NewSource(document, rows, training_files, by)
            for document, rows in zip(documents, resolved, strict=True)
        ]
        result.earlier_imports = _find_earlier_imports(sources, options.replaces)
        result.unchanged = _store_sources(sources, result.earlier_imports)
        if options.dry_run:
            transaction.set_rollback(True)
        else:
            _delete_unlabelled_files()
            TrainingFile.objects.exclude(problem="").update(problem="")
            if TrainingFile.objects.filter(checksum="").exists():
                time_slice.enqueue_singleton_job(JobKind.READ, priority=0)
    effects = (each.describe_effect(dry_run=options.dry_run) for each in result.earlier_imports)
    result.notes += filter(None, effects)
    return result


def _describe_guessed_encodings(documents: Sequence[LabelDocument]) -> Iterator[str]:
    for document in documents:
        if document.layout and (encoding := document.layout.encoding) and encoding.is_guess:
            yield f"{document.path} was read as {encoding.label}, which is a guess."


def _build_preview_rows(resolved: Sequence[_TargetRows]) -> list[dict[str, Any]]:
    rows = select_preview_rows(chain(*resolved), str)
    movie_ids = [target for target, _ in rows if isinstance(target, int)]
    titles = dict(Movie.objects.filter(id__in=movie_ids).values_list("id", "title"))
    return [
        {"film": to_printable(target.path if isinstance(target, File) else titles[target])}
        | row._asdict()
        for target, row in rows
    ]


class _LabelResolver:
    """Resolves each label's target and its times in seconds, and collects errors."""

    def __init__(self, keep_times: bool) -> None:
        self.errors: list[str] = []
        self.notes: dict[LabelTarget, str] = {}
        self._targets, self._maps_pal = TargetResolver(), not keep_times
        self._prober = RpcClient("mediaindex.subprocesses.probe_server")
        self._clocks: dict[LabelTarget, MovieTimebase | str] = {}

    def close(self) -> None:
        self._prober.close()

    def resolve_document(self, document: LabelDocument) -> _TargetRows:
        marks_by_row: dict[tuple[LabelTarget, _LabelRow], ParsedLabel] = {}
        for mark in document.labels:
            try:
                target = self._targets.resolve(document, mark.movie)
            except ValueError as error:
                has_one_target = document.format == "mediaeval"
                self.errors.append(
                    f"{document.path if has_one_target else mark.location}: {error}."
                )
                if has_one_target:
                    break
                continue
            try:
                row = self._build_row(document, target, mark)
                other = marks_by_row.get((target, row._replace(present=not row.present)))
                if other and document.format != "mediaeval":
                    raise ValueError(f"it contradicts {other.location.rpartition(', ')[2]}")
                marks_by_row[target, row] = mark
            except ValueError as error:
                self.errors.append(f"{mark.location}: {error}.")
        return list(marks_by_row)

    def _build_row(
        self, document: LabelDocument, target: LabelTarget, mark: ParsedLabel
    ) -> _LabelRow:
        span: tuple[float | None, float | None] = (None, None)
        if mark.times:
            clock = self._get_clock(target)
            span = clock.to_span(*mark.times, maps_pal=self._maps_pal)
            if document.format == "mediaeval" and self._maps_pal and clock.pal_scale != 1:
                rate = float(clock.timecode.rate)
                self.notes[target] = (
                    f"{to_printable(mark.movie)} has {rate:.5g} frames a second, "
                    f"so the PAL DVD's times were stretched by {clock.pal_scale - 1:.1%}."
                )
        # Group names such as "block0" repeat across datasets, so prefix the directory name.
        is_local = mark.group and document.format != "spans"
        dataset_path = document.path if document.format == "folders" else document.path.parent
        group = to_printable(f"{dataset_path.name}/{mark.group}" if is_local else mark.group)
        return _LabelRow(
            *span, mark.concept, to_printable(mark.tag), mark.present, mark.is_background, group
        )

    def _get_clock(self, target: LabelTarget) -> MovieTimebase:
        if target not in self._clocks:
            self._clocks[target] = self._read_clock(target)
        if isinstance(clock := self._clocks[target], str):
            raise ValueError(clock)
        return clock

    def _read_clock(self, target: LabelTarget) -> MovieTimebase | str:
        if isinstance(target, int):
            movie = Movie.objects.get(id=target)
            return MovieTimebase(movie.timecode, movie.duration_s)
        try:
            return self._prober.call(lambda progress: None, "read_clock", target.path)
        except (MediaError, SubprocessLostError) as error:
            return f"{target.path.name}: {error}"


def _create_training_files(files: set[File]) -> dict[File, int]:
    new = (TrainingFile(**file._asdict()) for file in sorted(files))
    TrainingFile.objects.bulk_create(new, ignore_conflicts=True, batch_size=5000)
    rows = TrainingFile.objects.values_list("id", *File._fields)
    return {File(*file): id_ for id_, *file in rows}


class _NewSource:
    """An unsaved `LabelSource` and its labels."""

    def __init__(
        self,
        document: LabelDocument,
        rows: _TargetRows,
        training_file_ids: dict[File, int],
        by: str,
    ) -> None:
        self.rows: list[tuple[int | None, int | None, _LabelRow]] = [
            (None, training_file_ids[target], row)
            if isinstance(target, File)
            else (target, None, row)
            for target, row in rows
        ]
        self.values = [
            (movie_id, training_file_id, *row) for movie_id, training_file_id, row in self.rows
        ]
        content = "".join(sorted(map(repr, self.values)))
        self.model = LabelSource(
            name=to_printable(document.path),
            path=document.path if document.path.is_absolute() else None,
            format=document.format,
            fingerprint=hashlib.sha256(content.encode()).hexdigest(),
            by=by,
        )

    def save(self) -> None:
        self.model.save()
        columns = ("source_id", "movie_id", "training_file_id", *_LabelRow._fields)
        bulk.copy_rows(Label, columns, ((self.model.id, *row) for row in self.values))


def _find_earlier_imports(
    sources: Sequence[_NewSource], replaces: Collection[int] | None
) -> list[EarlierImport]:
    """Return the stored sources that `sources` replace, contradict or share a name with."""
    contradiction_counts = conflicts.count_contradictions(
        (
            LabelKey(movie_id, training_file_id, row.concept, row.present),
            to_span(row.start_s, row.end_s),
        )
        for source in sources
        for movie_id, training_file_id, row in source.rows
        if not row.is_background
    )
    names, paths, fingerprints = (
        {getattr(source.model, name) for source in sources} - {None}
        for name in ("name", "path", "fingerprint")
    )
    related = Q(id__in=[*contradiction_counts, *(replaces or ())]) | Q(name__in=names)
    matches = []
    for stored in statistics.list_sources().filter(related).exclude(fingerprint__in=fingerprints):
        # Unrelated tables are often named labels.csv, so an equal name alone replaces nothing.
        is_correction = stored.name in names and stored.id in contradiction_counts
        is_same_path = stored.path in paths
        is_replaced = is_same_path or (is_correction if replaces is None else stored.id in replaces)
        counts = stored.label_count, contradiction_counts[stored.id]
        matches.append(EarlierImport(stored.id, stored.name, *counts, is_replaced, is_same_path))
    return matches


def _store_sources(sources: Sequence[_NewSource], earlier: Sequence[EarlierImport]) -> int:
    """Store `sources`, and return the number of labels that were stored already."""
    LabelSource.objects.filter(id__in=[each.id for each in earlier if each.is_replaced]).delete()
    # Precedence follows source ids, so a repeated import needs a higher id than its contradictions.
    contradicting_ids = [
        each.id for each in earlier if each.contradiction_count and not each.is_replaced
    ]
    overridden = LabelSource.objects.filter(id__lt=max(contradicting_ids, default=0))
    unchanged_count = 0
    for source in sources:
        path, fingerprint = source.model.path, source.model.fingerprint
        overridden.filter(fingerprint=fingerprint).delete()
        if path:
            LabelSource.objects.filter(path=path).exclude(fingerprint=fingerprint).delete()
        if LabelSource.objects.filter(fingerprint=fingerprint).exists():
            unchanged_count += sum(not row.is_background for _, _, row in source.rows)
        elif source.rows:
            source.save()
    return unchanged_count


def _delete_unlabelled_files() -> None:
    """Delete unlabelled training files. Their features stay for `verify`: a job may use them."""
    TrainingFile.objects.filter(labels=None).delete()
