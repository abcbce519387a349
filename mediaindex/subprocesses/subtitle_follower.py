"""Read a remote source's subtitles while it is decoded, so that it is transferred once."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from analysis.backends import block_cache
from analysis.decoding.subtitles import SubtitleTrack
from analysis.decoding.subtitles.packaged import read_subtitles
from analysis.sources.source import Source

_POLL_INTERVAL_S = 1


class SubtitleFollower:
    def __init__(self, source: Source) -> None:
        self.source, self._has_progressed = source, threading.Event()
        thread = ThreadPoolExecutor(1, "subtitles", block_cache.mark_follower)
        self._tracks = thread.submit(read_subtitles, source, self._has_progressed.set)
        thread.shutdown(wait=False)

    def wait_for_tracks(self, heartbeat: Callable[[], None]) -> list[SubtitleTrack]:
        while not wait([self._tracks], _POLL_INTERVAL_S).done:
            if self._has_progressed.is_set():
                self._has_progressed.clear()
                heartbeat()
        return self._tracks.result()
