"""Discovery of the label documents under a path."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from analysis.core.media import MEDIA_SUFFIXES
from analysis.training.labels import (
    LabelDocument,
    LabelError,
    ParsedLabel,
    mediaeval,
    table,
    vocabulary,
)

TABLE_NAMES = ("labels.csv", "labels.tsv", "labels.xlsx")
MAX_FILES = 1_000_000


def read_document(file: IO[bytes], path: Path, encoding: str | None = None) -> LabelDocument:
    """Parse one file, in the format that its name indicates."""
    if path.suffix.lower() in MEDIA_SUFFIXES:
        raise LabelError(f"{path}: this is media. Name a table of labels, or a folder of classes.")
    return (mediaeval if mediaeval.parse_file_name(path) else table).read_document(
        file, path, encoding
    )


def find_documents(root: Path, encoding: str | None = None) -> list[LabelDocument]:
    """Parse the file `top`, or the label files under it, or else its class directories."""
    files = list(iter_files(root)) if root.is_dir() else [root]
    label_files = [
        path
        for path in files
        if path == root or path.name.lower() in TABLE_NAMES or mediaeval.parse_file_name(path)
    ]
    readers: list[Callable[[], LabelDocument]] = [
        partial(_open_document, path, encoding) for path in label_files
    ]
    documents, errors = [], []
    for reader in readers or [partial(_read_class_directories, root, files)]:
        try:
            documents.append(replace(reader(), search_root=root if root.is_dir() else None))
        except LabelError as error:
            errors += error.messages
    if errors:
        raise LabelError(*errors)
    return documents


def iter_files(root: Path) -> Iterator[Path]:
    def raise_label_error(error: OSError) -> None:
        raise LabelError(f"{error.filename}: {error.strerror}.")

    count = 0
    for parent, directories, names in os.walk(root, onerror=raise_label_error):
        directories[:] = sorted(
            name for name in directories if not name.startswith((".", "@", "__MAC"))
        )
        if (count := count + len(names)) > MAX_FILES:
            raise LabelError(f"{root}: it holds more than {MAX_FILES:,} files.")
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def _open_document(path: Path, encoding: str | None) -> LabelDocument:
    try:
        if path.exists() and not path.is_file():
            raise LabelError(f"{path}: not a regular file.")
        with path.open("rb") as file:
            return read_document(file, path, encoding)
    except OSError as error:
        raise LabelError(f"{path}: {error.strerror}.") from error


def _read_class_directories(root: Path, files: list[Path]) -> LabelDocument:
    """Label each clip by its directory names. A subdirectory of a class names a group."""
    labels, errors = [], []
    for path in (path for path in files if path.suffix.lower() in MEDIA_SUFFIXES):
        presence, group = dict[str, bool](), ""
        for directory in path.parent.relative_to(root.parent).parts:
            concepts = []
            with suppress(ValueError):
                concepts = vocabulary.parse_concepts(directory)
            presence.update(concepts)
            group = "" if concepts else group or directory
        labels += [
            ParsedLabel(str(path), str(path), *concepts, group=group)
            for concepts in presence.items()
        ]
        if not presence:
            errors.append(
                f"{path.parent}: no labels.csv covers it, and it is not named for a class, "
                "such as violence, no-violence or violence+fights."
            )
    if errors or not labels:
        raise LabelError(*errors or [f"{root}: it holds no labels and no media."])
    return LabelDocument(root, "folders", labels)
