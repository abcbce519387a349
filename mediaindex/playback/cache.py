"""A size-limited disk cache of playback chunks, with LRU eviction."""

import logging
import os
import threading
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.files.base import ContentFile

from mediaindex.core.storage import AtomicStorage

logger = logging.getLogger(__name__)

# Eviction lists every chunk, so evict in batches, down to this fraction of the limit.
_EVICTION_TARGET_FRACTION = 0.9

_lock = threading.Lock()
_size_bytes: dict[Path, int] = {}


def read_chunk(name: str) -> bytes | None:
    path = settings.PLAYBACK_CACHE_DIR / name
    try:
        os.utime(path)
        return path.read_bytes()
    except OSError:
        return None


def write_chunk(name: str, chunk: bytes) -> None:
    """Cache `chunk`. Errors are only logged, so that a full disk doesn't stop playback."""
    directory, limit = settings.PLAYBACK_CACHE_DIR, settings.PLAYBACK_CACHE_BYTES
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        AtomicStorage(directory).save(name, ContentFile(chunk))
        with _lock:
            size_bytes = _size_bytes.get(directory, limit) + len(chunk)
            if size_bytes > limit:
                size_bytes = _evict_chunks(directory, int(limit * _EVICTION_TARGET_FRACTION))
            _size_bytes[directory] = size_bytes
    except OSError as error:
        logger.warning("Can't write to the playback cache in %s: %s", directory, error.strerror)


def delete_chunks(checksum: str) -> None:
    for path in settings.PLAYBACK_CACHE_DIR.glob(f"{checksum}-*"):
        path.unlink(missing_ok=True)


def _evict_chunks(directory: Path, limit: int) -> int:
    """Delete the least recently used chunks until `limit` bytes remain. Return the total size."""
    files = []
    for path in directory.iterdir():
        with suppress(FileNotFoundError):
            status = path.stat()
            files.append((status.st_mtime_ns, status.st_size, path))
    total = sum(size for _, size, _ in files)
    for _, size, path in sorted(files):
        if total <= limit:
            break
        path.unlink(missing_ok=True)
        total -= size
    return total
