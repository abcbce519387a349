"""The worker's client for its speech subprocess, which starts when it is first needed."""

import math
from collections.abc import Callable

from analysis.core.errors import MediaError
from analysis.sources.source import Source
from analysis.speech import SpokenLine
from mediaindex.core.errors import SetupError
from mediaindex.subprocesses.device_fallback import DeviceFallback
from mediaindex.subprocesses.rpc_client import RpcClient
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError


class SpeechClient:
    def __init__(self) -> None:
        self._rpc = RpcClient("mediaindex.subprocesses.speech_server")
        self._loaded: tuple[str, str] | None = None
        self.fallback = DeviceFallback(self.stop)

    def open_file(
        self,
        source: Source,
        sound_tracks: list[int],
        start_s: float,
        duration_s: float,
        report_progress: Callable[[float | None], None],
    ) -> None:
        if not self._rpc.is_running:
            self.stop()
        self._rpc.call(report_progress, "open_file", source, sound_tracks, start_s, duration_s)

    def find_passage(self, report_progress: Callable[[float | None], None]) -> float | None:
        """Read on to the file's next passage of speech. Return its end, or None after the last."""
        return self._rpc.call(report_progress, "find_passage")

    def transcribe_passage(
        self, model: str, main_language: str, report_progress: Callable[[float | None], None]
    ) -> list[SpokenLine]:
        """Transcribe the passage last found. Raise `SetupError` if `model` can't be loaded."""
        if (required := (model, self.fallback.get_device())) != self._loaded:
            self._rpc.send("load", *required)
            try:
                self._rpc.receive(report_progress, timeout_s=math.inf)  # it may be a download
            except (SubprocessLostError, MediaError, SetupError) as error:
                raise SetupError(f"The speech model could not be loaded: {error}") from error
            self._loaded = required
        return self._rpc.call(report_progress, "transcribe_passage", main_language)

    def stop(self) -> None:
        self._rpc.close()
        self._loaded = None
