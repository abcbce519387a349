"""The analysis subprocess: decode media and run the encoders. It doesn't import Django."""

from functools import partial
from pathlib import Path

from analysis.backends import block_cache, is_remote
from analysis.core.errors import FormatError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.selection import StreamSelection
from analysis.decoding.filmstrip import Filmstrip, Still
from analysis.decoding.subtitles import SubtitleTrack
from analysis.decoding.subtitles.packaged import read_subtitles
from analysis.encoders.device import get_device_error
from analysis.features.extract import FeatureExtractor, extract_handcrafted
from analysis.features.progress import ProgressReporter
from analysis.features.record import Features
from analysis.playback.recheck import verify_features
from analysis.playback.stills import read_stills
from analysis.sources.checksum import StreamingChecksum, compute_partial_hash
from analysis.sources.source import Source
from mediaindex.core import config
from mediaindex.subprocesses.media_server import MediaServer
from mediaindex.subprocesses.stored_features import StoredFeatures
from mediaindex.subprocesses.subtitle_follower import SubtitleFollower


class AnalysisServer(MediaServer):
    extractor: FeatureExtractor
    _subtitles: SubtitleFollower | None = None

    def translate_error(self, error: Exception) -> Exception | None:
        return super().translate_error(error) or get_device_error(error)

    def load(self, settings: FeatureSettings, device: str) -> None:
        self.extractor = FeatureExtractor(settings, config.get_encoders_dir(), device)

    def compute_partial_hash(self, source: Source) -> str:
        return compute_partial_hash(source)

    def compute_checksum(self, source: Source) -> str:
        return StreamingChecksum(source).finish(self.report_progress)

    def extract(
        self,
        source: Source,
        sound_tracks: list[int],
        handcrafted_keys: list[str],
        output_directory: Path,
    ) -> tuple[str, dict[str, Path], Path]:
        filmstrip_path = output_directory / "filmstrip.zip"
        checksum = StreamingChecksum(source)
        with (
            filmstrip_path.open("wb") as filmstrip,
            checksum.hash_in_background() as set_position,
            block_cache.lead_reads(),
        ):

            def on_progress(fraction: float) -> None:
                set_position(fraction)
                self.report_progress(fraction)

            set_position(0.0)
            self._subtitles = SubtitleFollower(source) if is_remote(source.path) else None
            features = self.extractor.extract(
                source, filmstrip, on_progress, sound_tracks, handcrafted_keys
            )
        digest = checksum.finish(lambda fraction: self.report_progress(0.99))
        files = {
            key: _write_file(output_directory / key, values.to_bytes())
            for key, values in features.handcrafted.items()
        }
        files[features.settings.key] = _write_file(
            output_directory / "features", features.to_bytes()
        )
        return digest, files, filmstrip_path

    def measure(self, source: Source, info: MediaInfo, key: str, output_directory: Path) -> Path:
        return _write_file(
            output_directory / key,
            extract_handcrafted(source, info, key, self.report_progress).to_bytes(),
        )

    def verify_features(
        self, source: Source, stored: StoredFeatures, sound_tracks: list[int]
    ) -> StreamSelection | None:
        try:
            features = stored()
        except FormatError:
            return None  # indexing the file again replaces them
        return verify_features(
            source, features, sound_tracks, ProgressReporter(self.report_progress, None)
        )

    def extract_stills(
        self, source: Source, features: Path, times_s: list[float], filmstrip: Path
    ) -> list[Still | None]:
        with filmstrip.open("rb") as file:
            stored = Features.from_bytes(features.read_bytes())
            return read_stills(
                source, stored, times_s, Filmstrip(file), lambda: self.report_progress(0.99)
            )

    def read_subtitles(self, source: Source) -> list[SubtitleTrack]:
        follower, self._subtitles = self._subtitles, None
        heartbeat = partial(self.report_progress, 0.99)
        if follower and follower.source == source:
            return follower.wait_for_tracks(heartbeat)
        return read_subtitles(source, heartbeat)


def _write_file(path: Path, data: bytes) -> Path:
    path.write_bytes(data)
    return path


if __name__ == "__main__":
    AnalysisServer.serve()
