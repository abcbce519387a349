"""The real extraction pass, with stubs in place of the encoders."""

import numpy as np

from analysis.core.feature_settings import FeatureSettings
from analysis.decoding.composition import create_decoder
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.probe import probe_media
from analysis.encoders.batches import InferencePool
from analysis.features.audio_pass import CELL_SAMPLES, AudioPass
from analysis.features.video_pass import VideoPass


class StubVisualEncoder:
    """Records each required frame and embeds it as zeros, so that none passes the gate."""

    def __init__(self):
        self.images = []

    def encode_frames(self, groups):
        self.images += [np.asarray(group[0].window.image) for group in groups]
        return [(group[0], np.zeros(768, np.float16)) for group in groups]

    def encode_clips(self, windows):
        raise AssertionError("a frame passed the gate")


class StubPassResult:
    """A file's shots, loudness and coverage, and the frames that would have been embedded."""

    def __init__(self, path, audio_track_numbers=(), settings=None):
        self.info = probe_media(path, audio_track_numbers)
        decoder = create_decoder(path, self.info, skips_frames=True)
        encoder = StubVisualEncoder()
        with InferencePool(1, 4) as pool:
            video = VideoPass(self.info, settings or FeatureSettings(), encoder, pool, None)
            audio = AudioPass(lambda windows: np.reshape(windows, (-1, CELL_SAMPLES)), 5, pool)
            for decoded in decoder.iter_windowed():
                (video if isinstance(decoded, ScaledFrame) else audio).add(decoded)
            video.flush()
            audio.flush()
            self.frames = video.finish(lambda: None)[0]._replace(values=np.array(encoder.images))
            self.motion, self.fast_motion = video.motion.to_series()
            _, self.loudness = audio.finish(lambda: None)
        self.coverage = decoder.coverage
        self.shots = video.build_shots(self.coverage.duration_s)

    @property
    def boundaries_s(self):
        return [shot.start_s for shot in self.shots[1:]]

    @property
    def bursts_s(self):
        """The start times of the cells that are much louder than the background hum."""
        return (self.loudness.times_s[self.loudness.values > -24] - 0.25).tolist()
