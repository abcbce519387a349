"""Findings about the stored files of clips."""

from collections.abc import Iterator
from functools import partial

from mediaindex.catalogue import pairing
from mediaindex.clips import files
from mediaindex.core import storage
from mediaindex.maintenance.finding import Finding
from mediaindex.maintenance.orphans import MANUAL_REMEDY


def verify_clips() -> Iterator[Finding]:
    for clip in files.find_damaged_clips():
        message = f"{files.get_path(clip)} is missing or damaged"
        yield Finding("clip", clip.name, message, "render it", partial(files.requeue_clip, clip))
    for name in files.find_unreferenced_names():
        create_finding = partial(Finding, "orphan", str(storage.get_path(name)), "no clip uses it")
        if pairing.is_paired():
            yield create_finding("delete it", partial(storage.get_storage().delete_tree, name))
        else:
            yield create_finding(MANUAL_REMEDY)
