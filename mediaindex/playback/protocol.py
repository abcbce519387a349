"""Types shared with the subprocesses that encode chunks and clips."""

from typing import NamedTuple

from analysis.backends import to_path
from analysis.core.errors import MediaError
from analysis.features.record import Features
from analysis.sources import packages
from analysis.sources.source import Source
from mediaindex.subprocesses.stored_features import StoredFeatures, StoredFile

TIMEOUT_S = 30


class PlaybackSource(NamedTuple):
    """A media file's path, with its size and mtime at indexing and its stored features."""

    path: str
    size_bytes: int
    modified_ns: int
    features_path: str
    features_checksum: str = ""

    def load_source(self) -> Source:
        """Raise `MediaError` if the file is not the one that was indexed. It may block."""
        try:
            source = packages.load_source(to_path(self.path))
            status = packages.stat_source(source)
        except FileNotFoundError as error:
            raise MediaError("the file is missing, or its share is not mounted") from error
        if (status.size_bytes, status.modified_ns) != (self.size_bytes, self.modified_ns):
            raise MediaError("the file has changed since it was indexed")
        return source

    def load_features(self) -> Features:
        return StoredFeatures(StoredFile(to_path(self.features_path), self.features_checksum))()


class UnplayableError(Exception):
    """The source file can't be played. The message gives the reason."""


class PoolBusyError(Exception):
    """Every subprocess is busy and the wait queue is full. The request can be retried."""
