"""One frame of a file as RGB, from analysis, from the stored still and from playback."""

import io
from contextlib import closing

import av
import numpy as np
from PIL import Image

from analysis.decoding.filmstrip import Filmstrip, FilmstripWriter
from analysis.playback.chunk_encoder import ChunkEncoder
from analysis.playback.stills import read_stills
from tests.support.decoding import StubPassResult
from tests.support.numbered import probe_features


def render_outputs(path):
    """Return the first sampled frame by the name of each output."""
    frames, features, file = StubPassResult(path).frames, probe_features(path), io.BytesIO()
    with FilmstripWriter(file) as writer:
        writer.add(frames.times_s[0], Image.fromarray(frames.values[0]))
    (still,) = read_stills(path, features, [0], Filmstrip(file))
    with (
        closing(ChunkEncoder(path, features)) as encoder,
        av.open(io.BytesIO(encoder.encode_chunk(0))) as chunk,
    ):
        played = list(chunk.decode(video=0))[round(still.time_s * 25)]
    return {
        "analysis": frames.values[0],
        "still": np.asarray(Image.open(io.BytesIO(still.jpeg))),
        "player": played.to_ndarray(format="rgb24"),
    }


def get_mean_error(actual, expected):
    """Return the mean difference in levels between two RGB arrays, at a common small size."""
    a, b = (np.asarray(Image.fromarray(each).resize((48, 32)), int) for each in (actual, expected))
    return np.abs(a - b).mean()
