"""The decoded playback chunks of a movie with numbered frames."""

import io
from contextlib import closing

import av
import numpy as np

from analysis.playback.audio import SAMPLE_RATE
from analysis.playback.chunk_encoder import ChunkEncoder
from analysis.playback.plan import ChunkPlan
from tests.support.numbered import probe_features, read_frame_number


class DecodedChunks:
    """A file's chunks, encoded out of order as seeks would request them, and decoded again."""

    def __init__(self, path):
        self.features = features = probe_features(path)
        self.plan = ChunkPlan.from_features(features)
        order = sorted(range(self.plan.chunk_count), key=lambda n: (-(n // 2), n))  # 4 2 3 0 1
        with closing(ChunkEncoder(path, features)) as encoder:
            chunks = {number: encoder.encode_chunk(number) for number in order}
        self.video_frames, self.audio_frames = [], []
        for number in range(self.plan.chunk_count):
            with av.open(io.BytesIO(chunks[number])) as container:
                for frame in container.decode():
                    is_picture = isinstance(frame, av.VideoFrame)
                    (self.video_frames if is_picture else self.audio_frames).append(frame)
        self.greys = [frame.to_ndarray(format="gray") for frame in self.video_frames]
        self.numbers = [read_frame_number(grey) for grey in self.greys]

    @property
    def samples(self):
        return (
            np.concatenate([frame.to_ndarray().reshape(-1, 2) for frame in self.audio_frames])
            / 32767
        )

    @property
    def ticks_s(self):
        loud = np.flatnonzero(np.abs(self.samples).max(axis=1) > 0.25) / SAMPLE_RATE
        return loud[np.diff(loud, prepend=-1) > 0.2].tolist()
