"""Synthetic media with known properties, generated with ffmpeg."""

import io
import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from analysis.backends.local import LocalFile

# Sample movies that can't be redistributed. Tests that need a missing one are skipped.
SAMPLES_DIR = Path(os.environ.get("MEDIAINDEX_SAMPLES", Path(__file__).parents[3] / "shared"))

CUTS_S = (2.0, 4.0)
BURST_S = 3.0
DURATION_S = 6.0


def get_sample_path(name):
    if not (SAMPLES_DIR / name).exists():
        pytest.skip(f"{name} is not in the samples directory; set MEDIAINDEX_SAMPLES")
    return SAMPLES_DIR / name


def run_ffmpeg(*arguments, stdin=None):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin or b"", stdout=subprocess.PIPE, check=True).stdout


@contextmanager
def open_temporary_file(data):
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(data)
        with closing(LocalFile(file.name)) as opened:
            yield opened


def decode_chunk_audio(chunk):
    """Return the stereo samples of a playback chunk, between -1 and 1."""
    with av.open(io.BytesIO(chunk)) as container:
        frames = [frame.to_ndarray().reshape(-1, 2) for frame in container.decode(audio=0)]
    return np.concatenate(frames) / 32767


def make_texture(seed, width=1280, height=360):
    """Return an RGB image of multi-scale noise, determined by `seed`."""
    rng = np.random.default_rng(seed)
    octaves = []
    for cell_px, weight in ((120, 0.5), (40, 0.3), (12, 0.2)):
        noise = rng.integers(0, 256, (height // cell_px + 1, width // cell_px + 1, 3), np.uint8)
        smooth = Image.fromarray(noise).resize((width, height), Image.Resampling.BICUBIC)
        octaves.append(np.asarray(smooth) * weight)
    return ((sum(octaves) - 128) * 2 + 128).clip(0, 255).astype(np.uint8)


def make_pan_frames(seed, count, pixels_per_frame=1.0):
    """Return `count` 320x180 frames of a horizontal pan across a texture."""
    texture = make_texture(seed, 320 + int(count * pixels_per_frame) + 1, 180)
    return np.stack([texture[:, int(n * pixels_per_frame) :][:, :320] for n in range(count)])


def write_video(path, frames, *options):
    size = f"{frames.shape[2]}x{frames.shape[1]}"
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", size, "-r", 25, "-i", "-")
    run_ffmpeg(
        *source, *options, "-pix_fmt", "yuv420p", path, stdin=frames.astype(np.uint8).tobytes()
    )
    return path


def write_programme(path):
    """Write three shots, with a constant tone and one noise burst at `BURST_S`."""
    frames = np.concatenate([make_pan_frames(seed, 50) for seed in (1, 2, 3)])
    audio_expression = (
        f"0.02*sin(1400*t)+between(t,{BURST_S + 0.1},{BURST_S + 0.4})*(random(0)-0.5)"
    )
    audio_input = ("-f", "lavfi", "-i", f"aevalsrc='{audio_expression}':s=48000:d={DURATION_S}")
    codecs = ("-c:v", "libx264", "-preset", "ultrafast", "-crf", 10, "-c:a", "pcm_s16le")
    return write_video(path, frames, *audio_input, *codecs)
