"""Test videos whose frames encode their own index, with one audio click per second."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from analysis.core.feature_settings import FeatureSettings
from analysis.core.spans import Span
from analysis.decoding.composition import create_decoder
from analysis.decoding.probe import probe_media
from analysis.decoding.windows import AudioWindow
from analysis.features.record import Features, Series
from analysis.shots import Shot
from tests.support.media import run_ffmpeg

BITS = 10
CLICK_OFFSET_S = 0.5
CLICKS = (
    f"0.05*sin(900*t)+0.7*sin(6000*t)*between(mod(t,1),{CLICK_OFFSET_S},{CLICK_OFFSET_S + 0.05})"
)
MPEG2 = ("-c:v", "mpeg2video", "-q:v", 3, "-g", 12, "-bf", 2)


def write_numbered(path, count, *options, rate="25", first=0, sound=CLICKS):
    """Write `count` frames, whose top 120 rows encode the frame index as binary stripes."""
    bits = (np.arange(first, first + count)[:, None] >> np.arange(BITS)) & 1
    frames = np.full((count, 180, 320), 128, np.uint8)
    frames[:, :120] = np.repeat(bits * 255, 320 // BITS, axis=1)[:, None]
    video_input = ("-f", "rawvideo", "-pix_fmt", "gray", "-s", "320x180", "-r", rate, "-i", "-")
    audio_input = (
        "-f",
        "lavfi",
        "-i",
        f"aevalsrc='{sound}':s=48000:d={float(count / Fraction(rate))}",
    )
    run_ffmpeg(
        *video_input, *audio_input, "-pix_fmt", "yuv420p", *options, path, stdin=frames.tobytes()
    )
    return path


def read_frame_number(grey_image):
    height, width = grey_image.shape
    stripes = grey_image[height // 3, ((np.arange(BITS) + 0.5) * width / BITS).astype(int)]
    return int((stripes > 128) @ (1 << np.arange(BITS)))


def probe_features(path, shot_s=2.0, sound_tracks=(), on_window=lambda window: None):
    """Decode `path` and return its timing and stream metadata as features, without embeddings."""
    decoder = create_decoder(path, probe_media(path, sound_tracks))
    for item in decoder.iter_windowed():
        if isinstance(item, AudioWindow):
            on_window(item)
    coverage = decoder.coverage
    starts_s = np.arange(0, max(coverage.duration_s - 0.5, 0.01), shot_s).tolist()
    ends_s = [*starts_s[1:], coverage.duration_s]
    return Features(
        FeatureSettings(),
        decoder.info,
        coverage.duration_s,
        coverage.error_message,
        [Shot(*span, "cut") for span in zip(starts_s, ends_s, strict=True)],
        coverage.video_spans,
        coverage.audio_spans,
        *[Series(np.zeros(0), np.zeros(0))] * 3,
        splices=decoder.splices,
        selection=decoder.selection,
        parts=decoder.parts,
    )


def build_legacy_features(path, sound_streams):
    """Return features as decoder revision 0 stored them: all of `sound_streams`, unclassified."""
    features = probe_features(path)
    return replace(
        features,
        info=replace(features.info, sound_streams=tuple(sound_streams)),
        audio_spans=[Span(0.0, features.duration_s)] * bool(sound_streams),
        selection=None,
    )
