"""The subprocess that renders one clip. It doesn't import Django."""

from collections.abc import Sequence
from functools import cache, lru_cache, partial
from pathlib import Path

import av

from analysis.core.errors import AnalysisError, MediaError
from analysis.playback.clip_encoder import ClipInput, encode_clip
from mediaindex.core.text import to_printable
from mediaindex.playback.protocol import PlaybackSource
from mediaindex.subprocesses.rpc_server import RpcServer

# Consecutive parts of a clip are often of the same movie.
_load_features = lru_cache(maxsize=1)(PlaybackSource.load_features)


class ClipServer(RpcServer):
    def render_clip(
        self,
        target: Path,
        parts: Sequence[tuple[list[PlaybackSource], range, str]],
        burns_timecode: bool,
    ) -> None:
        """Each part has its movie's files, its frames and its chapter title."""
        sources = [_choose_source(candidates) for candidates, _, _ in parts]
        load_source = cache(PlaybackSource.load_source)
        inputs = [
            ClipInput(load_source(source), partial(_load_features, source), frames, chapter)
            for source, (_, frames, chapter) in zip(sources, parts, strict=True)
        ]
        encode_clip(
            target, inputs, burns_timecode=burns_timecode, report_progress=self.report_progress
        )
        for source in set(sources):
            _choose_source([source])  # the demuxer reports a lost share as end of file

    def translate_error(self, error: Exception) -> Exception | None:
        if isinstance(error, AnalysisError | OSError | av.FFmpegError):
            return MediaError(getattr(error, "strerror", None) or str(error))
        return None


def _choose_source(candidates: list[PlaybackSource]) -> PlaybackSource:
    causes = []
    for source in candidates:
        try:
            source.load_source()
        except MediaError as error:
            causes.append(f"{to_printable(source.path)}: {error}")
        else:
            return source
    raise MediaError("; ".join(causes) or "no file holds one of its films any more")


if __name__ == "__main__":
    ClipServer.serve()
