"""Random access to a movie's picture and stereo sound by frame index."""

from contextlib import ExitStack, closing

import av
import numpy as np

from analysis.decoding.frame_reader import FrameReader, open_frame_reader
from analysis.decoding.image import read_image
from analysis.features.record import Features
from analysis.playback import video
from analysis.playback.audio import SAMPLE_RATE, open_tracks
from analysis.sources.source import SourceLike, to_source


class MovieReader:
    """Keeps the file open, so that consecutive frames need no seek.

    The picture is fitted into `size`. It is black for a movie that has none.
    """

    def __init__(self, source: SourceLike, features: Features, size: video.Size) -> None:
        info = features.info
        self._rate = info.timecode.rate
        with ExitStack() as opened:

            def open_reader(index: int | None) -> FrameReader:
                return opened.enter_context(
                    closing(open_frame_reader(source, features.layout, index))
                )

            self._video: video.VideoFrameSource | video.StillFrameSource
            if info.kind == "still" and (still := read_image(to_source(source).path)):
                self._video = video.StillFrameSource(still.rgb, size)
            elif info.width:
                self._video = video.VideoFrameSource(open_reader(None), features, size)
            else:
                self._video = video.StillFrameSource(None, size)
            self._tracks = open_tracks(features, open_reader)
            self.close = opened.pop_all().close

    def get_frame(self, index: int) -> av.VideoFrame:
        """Return a BT.709 yuv420p frame. Later calls may return the same object."""
        return self._video.get_frame(index)

    def read_samples(self, frames: range, sample_count: int) -> np.ndarray:
        """Return the stereo mix of `frames`, of shape (sample_count, 2).

        At NTSC rates a frame has a fractional number of samples, so the length of `frames` at
        another position may differ by one sample. That sample is dropped or repeated.
        """
        first, end = (round(n * SAMPLE_RATE / self._rate) for n in (frames.start, frames.stop))
        mixed = np.zeros((end - first, 2), np.float32)
        for track in self._tracks:
            mixed += track.read_samples(first, end)
        return mixed.take(range(sample_count), axis=0, mode="clip").clip(-1, 1)
