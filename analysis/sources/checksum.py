"""A source's SHA-256, computed alongside the decoder so that its files are read only once.

One stream of bytes has the checksum of those bytes. A source with tracks has the checksum of its
streams' checksums and their positions in time.
"""

import hashlib
import json
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from analysis.backends import block_cache, is_remote
from analysis.core.errors import ReadError
from analysis.sources.packages import stat_source
from analysis.sources.source import Source
from analysis.sources.source_file import open_source_file, translate_read_errors

CHUNK_BYTES = 4 << 20
# Large enough to stay ahead of the decoder, small enough to stay in the page cache.
READ_AHEAD_BYTES = 64 << 20
PARTIAL_HASH_BLOCK_BYTES, PARTIAL_HASH_BLOCK_COUNT = 1 << 16, 5

type FractionCallback = Callable[[float], None]


class StreamingChecksum:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._hashers = {stream: _StreamHasher(stream) for stream in source.iter_streams()}
        self._is_hashing = False

    @contextmanager
    def hash_in_background(self) -> Iterator[FractionCallback]:
        """Hash on threads. Yield a callback that takes the decoder's position, from 0 to 1.

        For a remote source, call `block_cache.lead_reads` inside the block.
        """
        streams = ([r.source for r in track.resources] for track in self._source.tracks)
        substreams = list(streams) or [[self._source]]
        # A stream that two tracks share belongs to the first.
        owners = {stream: substream for substream in reversed(substreams) for stream in substream}
        threads = [ThreadPoolExecutor(1, "checksum", block_cache.mark_follower) for _ in substreams]
        hashers = [
            [self._hashers[each] for each in dict.fromkeys(substream) if owners[each] is substream]
            for substream in substreams
        ]

        def set_position(fraction: float) -> None:
            # A follower is paced by the decoder's reads.
            fraction = 1 if is_remote(self._source.path) else fraction
            for thread, substream_hashers in zip(threads, hashers, strict=True):
                thread.submit(self._hash_up_to, substream_hashers, fraction)

        self._is_hashing = True
        try:
            yield set_position
        finally:
            self._is_hashing = False
            for thread in threads:
                thread.shutdown(cancel_futures=True)

    def finish(self, on_progress: FractionCallback) -> str:
        hashers = self._hashers.values()
        total_bytes = sum(hasher.size_bytes for hasher in hashers)
        hashed_bytes = sum(hasher.hashed_bytes for hasher in hashers)
        for hasher in hashers:
            for chunk_bytes in hasher.iter_chunks(hasher.size_bytes):
                on_progress((hashed_bytes := hashed_bytes + chunk_bytes) / total_bytes)
        digests = {stream: hasher.digest.hexdigest() for stream, hasher in self._hashers.items()}
        return _combine_digests(self._source, digests)

    def _hash_up_to(self, hashers: list[_StreamHasher], fraction: float) -> None:
        end_byte = fraction * sum(hasher.size_bytes for hasher in hashers) + READ_AHEAD_BYTES
        with suppress(ReadError):  # `finish` resumes at the same offset, and raises it
            for hasher in hashers:
                for _ in hasher.iter_chunks(end_byte):
                    if not self._is_hashing:
                        return
                end_byte -= hasher.size_bytes


class _StreamHasher:
    def __init__(self, stream: Source) -> None:
        self._stream, self.digest, self.hashed_bytes = stream, hashlib.sha256(), 0
        with translate_read_errors():
            self.size_bytes = (
                sum(each.size_bytes for each in stream.ranges) or stat_source(stream).size_bytes
            )

    def iter_chunks(self, end_byte: float) -> Iterator[int]:
        """Hash at least up to `end_byte`, and yield the size of each chunk."""
        if self.hashed_bytes >= (end_byte := min(end_byte, self.size_bytes)):
            return
        with open_source_file(self._stream) as file:
            while self.hashed_bytes < end_byte:
                if not (chunk := file.read_at(CHUNK_BYTES, self.hashed_bytes)):
                    raise ReadError("the file became shorter while it was read")
                self.digest.update(chunk)
                self.hashed_bytes += len(chunk)
                yield len(chunk)


def compute_partial_hash(source: Source) -> str:
    """Return a hash of the layout, and of the size and a few blocks of the first stream."""
    stream = next(source.iter_streams())
    with open_source_file(stream) as file:
        digest = hashlib.sha256(str(file.size_bytes).encode())
        last_offset, last_part = (
            max(0, file.size_bytes - PARTIAL_HASH_BLOCK_BYTES),
            PARTIAL_HASH_BLOCK_COUNT - 1,
        )
        for offset in sorted({last_offset * part // last_part for part in range(last_part + 1)}):
            digest.update(file.read_at(PARTIAL_HASH_BLOCK_BYTES, offset))
    return _combine_digests(source, {stream: digest.hexdigest()})[:32]


def _combine_digests(source: Source, digests: Mapping[Source, str]) -> str:
    if not source.tracks:
        return digests[source]
    timecode = source.timecode
    layout = [
        timecode and (timecode.rate, timecode.start_frame, timecode.drop_frame),
        *(
            (
                *(index, track.media, digests.get(resource.source)),
                *(resource.start_s, resource.duration_s),
                *(resource.entry_s, resource.entry_timestamp_s),
            )
            for index, track in enumerate(source.tracks)
            for resource in track.resources
        ),
    ]
    return hashlib.sha256(json.dumps(layout, default=str).encode()).hexdigest()
