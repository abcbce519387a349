"""Feature extraction in a single decoding pass."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import IO

from analysis.core.errors import MediaError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.decoding.composition import create_decoder
from analysis.decoding.filmstrip import FilmstripWriter
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.prefetch import prefetch_items
from analysis.decoding.probe import probe_media
from analysis.encoders.batches import InferencePool
from analysis.encoders.device import Device
from analysis.encoders.registry import AUDIO_ENCODERS, load_encoder
from analysis.features.audio_pass import AudioPass
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.handcrafted.extractors import HANDCRAFTED_EXTRACTORS
from analysis.features.progress import ProgressReporter
from analysis.features.record import Features
from analysis.features.video_pass import VideoPass
from analysis.features.visual_encoder import VisualEncoder
from analysis.shots import Shot
from analysis.sources.source import SourceLike

_FIXED_SHOT_S = 10


class FeatureExtractor:
    """Holds the loaded encoders, so reuse one instance for many files."""

    def __init__(
        self, settings: FeatureSettings, weights_dir: Path | None = None, device: str = "auto"
    ) -> None:
        self.settings = settings
        self.device = Device.select(device)
        self._visual_encoder = VisualEncoder(settings, self.device, weights_dir)
        self._audio_encoder = load_encoder(
            AUDIO_ENCODERS, settings.sound_encoder, self.device, weights_dir
        )
        self._pool = InferencePool(self.device.thread_count, self.device.batch_size)

    def extract(
        self,
        source: SourceLike,
        filmstrip: IO[bytes] | None = None,
        on_progress: Callable[[float], None] | None = None,
        audio_track_numbers: Sequence[int] = (),
        handcrafted_keys: Sequence[str] = (),
        augment_frame: Callable[[ScaledFrame], ScaledFrame] = lambda frame: frame,
    ) -> Features:
        """Return the features of `source`, and write its thumbnails to `filmstrip`."""
        info = probe_media(source, audio_track_numbers)
        extractors = [HANDCRAFTED_EXTRACTORS[key](info) for key in handcrafted_keys]
        skips_frames = not any(extractor.needs_video for extractor in extractors)
        decoder = create_decoder(source, info, skips_frames=skips_frames)
        coverage = decoder.coverage
        progress = ProgressReporter(on_progress, info.declared_s)
        audio_pass = self.create_audio_pass()
        with FilmstripWriter(filmstrip) if filmstrip else nullcontext() as writer:
            video_pass = VideoPass(info, self.settings, self._visual_encoder, self._pool, writer)
            for decoded in prefetch_items(decoder.iter_windowed()):
                if isinstance(decoded, ScaledFrame):
                    video_pass.add(augment_frame(decoded))
                else:
                    audio_pass.add(decoded)
                for extractor in extractors:
                    extractor.add(decoded)
                progress(decoded.time_s)
            video_pass.flush()
            audio_pass.flush()
            video, action = video_pass.finish(progress)
        if not coverage.reached_s:
            raise MediaError("no picture or sound in the file can be decoded")

        duration_s = coverage.duration_s
        motion, fast_motion = video_pass.motion.to_series()
        return Features(
            self.settings,
            decoder.info,
            duration_s,
            coverage.error_message,
            video_pass.build_shots(duration_s) or _create_fixed_length_shots(duration_s),
            coverage.video_spans,
            coverage.audio_spans,
            video,
            *audio_pass.finish(progress),
            motion,
            decoder.splices,
            action,
            decoder.selection,
            decoder.parts,
            fast_motion,
        ).with_handcrafted(*(extractor.finish() for extractor in extractors))

    def create_audio_pass(self) -> AudioPass:
        return AudioPass(self._audio_encoder, self._audio_encoder.window_cells, self._pool)


def extract_handcrafted(
    source: SourceLike,
    info: MediaInfo,
    key: str,
    on_progress: Callable[[float], None] | None = None,
) -> HandcraftedFeatures:
    """Extract the handcrafted features `key` alone. `info` is from the movie's stored features."""
    extractor, progress = (
        HANDCRAFTED_EXTRACTORS[key](info),
        ProgressReporter(on_progress, info.declared_s),
    )
    if extractor.needs_video or info.has_audio:
        for decoded in create_decoder(
            source, info, decodes_video=extractor.needs_video
        ).iter_windowed():
            extractor.add(decoded)
            progress(decoded.time_s)
    return extractor.finish()


def _create_fixed_length_shots(duration_s: float) -> list[Shot]:
    """Return pseudo-shots for a file without video, so that it can be searched by shot."""
    count = max(1, math.ceil(duration_s / _FIXED_SHOT_S - 0.1))
    edges_s = [*(float(index * _FIXED_SHOT_S) for index in range(count)), duration_s]
    return [Shot(edges_s[i], edges_s[i + 1], "cut" if i else "start") for i in range(count)]
