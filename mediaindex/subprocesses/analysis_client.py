"""The worker's client for its long-lived analysis subprocess."""

from collections.abc import Callable
from pathlib import Path

from analysis.core.errors import MediaError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.selection import StreamSelection
from analysis.decoding.filmstrip import Still
from analysis.decoding.subtitles import SubtitleTrack
from analysis.sources.source import Source
from mediaindex.core.errors import SetupError
from mediaindex.subprocesses.device_fallback import DeviceFallback
from mediaindex.subprocesses.rpc_client import RpcClient
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError
from mediaindex.subprocesses.speech_client import SpeechClient
from mediaindex.subprocesses.stored_features import StoredFeatures

# Called several times a second with the latest progress fraction or None. It raises to cancel.
type ProgressCallback = Callable[[float | None], None]
LOAD_ATTEMPTS = 3


class AnalysisClient:
    def __init__(self) -> None:
        self._rpc = RpcClient("mediaindex.subprocesses")
        self._settings: FeatureSettings | None = None
        self._device: str | None = None
        self._fallback = DeviceFallback(self._rpc.close)
        self._is_loading = False
        self.speech = SpeechClient()

    def start(self, settings: FeatureSettings) -> None:
        """Start loading the encoders of `settings` in the subprocess, if needed. Doesn't block."""
        device = self._fallback.get_device()
        if self._rpc.is_running and (settings, device) == (self._settings, self._device):
            return
        self._rpc.spawn()
        self._settings, self._device, self._is_loading = settings, device, True
        self._rpc.send("load", settings, device)

    def load(self, settings: FeatureSettings, report_progress: ProgressCallback) -> None:
        """Block until the encoders are loaded, with no timeout. Raise `SetupError` on failure."""
        self._fallback.retry_faults(lambda: self._wait_until_loaded(settings, report_progress))

    def _wait_until_loaded(
        self, settings: FeatureSettings, report_progress: ProgressCallback
    ) -> None:
        for attempts_left in reversed(range(LOAD_ATTEMPTS)):
            self.start(settings)
            try:
                if self._is_loading:
                    self._rpc.receive(report_progress, timeout_s=float("inf"))
            except (SubprocessLostError, MediaError, SetupError) as error:
                self._rpc.close()
                if not (attempts_left and isinstance(error, SubprocessLostError)):
                    raise SetupError(f"The encoders could not be loaded: {error}") from error
            else:
                self._is_loading = False
                return

    def compute_partial_hash(self, source: Source, report_progress: ProgressCallback) -> str:
        return self._rpc.call(report_progress, "compute_partial_hash", source)

    def compute_checksum(self, source: Source, report_progress: ProgressCallback) -> str:
        return self._rpc.call(report_progress, "compute_checksum", source)

    def extract(
        self,
        source: Source,
        sound_tracks: list[int],
        handcrafted_keys: list[str],
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> tuple[str, dict[str, Path], Path]:
        """Return the checksum, the feature files by key, and the filmstrip's path."""

        def load_and_extract() -> tuple[str, dict[str, Path], Path]:
            assert self._settings
            self._wait_until_loaded(self._settings, report_progress)
            return self._rpc.call(
                report_progress, "extract", source, sound_tracks, handcrafted_keys, output_directory
            )

        return self._fallback.retry_faults(load_and_extract)

    def measure(
        self,
        source: Source,
        info: MediaInfo,
        key: str,
        output_directory: Path,
        report_progress: ProgressCallback,
    ) -> Path:
        return self._rpc.call(report_progress, "measure", source, info, key, output_directory)

    def verify_features(
        self,
        source: Source,
        stored: StoredFeatures,
        sound_tracks: list[int],
        report_progress: ProgressCallback,
    ) -> StreamSelection | None:
        return self._rpc.call(report_progress, "verify_features", source, stored, sound_tracks)

    def extract_stills(
        self,
        source: Source,
        features: Path,
        times_s: list[float],
        filmstrip: Path,
        report_progress: ProgressCallback,
    ) -> list[Still | None]:
        return self._rpc.call(
            report_progress, "extract_stills", source, features, times_s, filmstrip
        )

    def read_subtitles(
        self, source: Source, report_progress: ProgressCallback
    ) -> list[SubtitleTrack]:
        return self._rpc.call(report_progress, "read_subtitles", source)

    def stop(self) -> None:
        self._rpc.close()
        self.speech.stop()
