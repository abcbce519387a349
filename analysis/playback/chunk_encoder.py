"""Encoding of chunks: fragmented MP4 with timestamps relative to the start of the movie."""

import io
from fractions import Fraction
from itertools import accumulate, chain

import av
import numpy as np
from av.container import OutputContainer
from av.video.frame import PictureType

from analysis.features.record import Features
from analysis.playback import video
from analysis.playback.audio import SAMPLE_RATE
from analysis.playback.movie_reader import MovieReader
from analysis.playback.plan import ChunkPlan, Excerpt
from analysis.sources.source import SourceLike

_MUXER = {
    "movflags": "empty_moov+default_base_moof+frag_discont+frag_custom+skip_trailer",
    "use_editlist": "0",
    "avoid_negative_ts": "disabled",
}
# Frequent key frames make stepping backwards fast.
_X264 = {
    "preset": "superfast",
    "tune": "zerolatency",
    "crf": "23",
    "g": "25",
    "x264-params": video.X264_COLOUR_PARAMETERS,
}


class ChunkEncoder:
    """Keeps the source file open, so that consecutive chunks need no seek."""

    def __init__(self, source: SourceLike, features: Features, *, is_small: bool = False) -> None:
        self._info = info = features.info
        self._plan = ChunkPlan.from_features(features)
        limits = video.TILE_SIZE if is_small else video.VIEWING_SIZE
        self._size = video.get_output_size(info, limits) if info.width else limits
        self._reader = MovieReader(source, features, self._size)
        self.close = self._reader.close

    def encode_chunk(self, index: int) -> bytes:
        return self.encode_excerpt(self._plan.get_excerpt(index))

    def encode_excerpt(self, excerpt: Excerpt) -> bytes:
        file = io.BytesIO()
        with av.open(file, "w", "mp4", container_options=_MUXER) as output:
            packets = self._encode_video(output, excerpt) if self._info.width else []
            if self._info.has_audio:
                packets += self._encode_audio(output, excerpt)
            output.mux(packets)
        return file.getvalue()

    def _encode_video(self, output: OutputContainer, excerpt: Excerpt) -> list[av.Packet]:
        stream = output.add_stream("libx264", self._plan.rate, _X264)
        stream.cctx.width, stream.cctx.height = self._size
        packets = []
        for position, index in enumerate(chain(*excerpt.ranges), excerpt.position):
            frame = self._reader.get_frame(index)
            frame.pts, frame.time_base, frame.duration = position, 1 / self._plan.rate, 1
            frame.pict_type = PictureType.NONE  # otherwise the source's key frames are copied
            packets += stream.encode(frame)
        return packets + stream.encode()

    def _encode_audio(self, output: OutputContainer, excerpt: Excerpt) -> list[av.Packet]:
        positions = accumulate(map(len, excerpt.ranges), initial=excerpt.position)
        bounds = [round(position * SAMPLE_RATE / self._plan.rate) for position in positions]
        counts = np.diff(bounds).tolist()
        blocks = map(self._reader.read_samples, excerpt.ranges, counts, strict=True)
        samples = (np.concatenate(list(blocks)) * 32767).astype(np.int16).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "s16", "stereo")
        frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
        frame.pts = bounds[0]
        stream = output.add_stream("flac", SAMPLE_RATE, layout="stereo", format="s16")
        assert isinstance(stream, av.AudioStream)
        return [packet for packet in stream.encode(frame) + stream.encode() if packet.size]
