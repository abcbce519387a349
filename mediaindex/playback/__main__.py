"""The playback subprocess: encode the chunks of one open source file. It doesn't import Django."""

import gc
import signal
from contextlib import suppress
from multiprocessing.connection import Connection

import av

from analysis.core.errors import AnalysisError, MediaError
from analysis.playback.chunk_encoder import ChunkEncoder
from analysis.playback.plan import Excerpt
from mediaindex.playback.protocol import TIMEOUT_S, PlaybackSource
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError
from mediaindex.subprocesses.rpc_server import RpcServer

# Close the source after this long without a request: an open file blocks unmounting its share.
IDLE_TIMEOUT_S = 30


class ChunkServer(RpcServer):
    _open: tuple[tuple[PlaybackSource, bool], ChunkEncoder] | None = None
    _is_package = False

    def handle_request(self, connection: Connection) -> None:
        if not connection.poll(IDLE_TIMEOUT_S):
            self._close()
        super().handle_request(connection)
        gc.collect()  # filter graphs hold their frames in reference cycles

    def encode_excerpt(self, source: PlaybackSource, excerpt: Excerpt, is_small: bool) -> bytes:
        signal.alarm(2 * TIMEOUT_S)  # terminates a hang that holds the GIL after the parent exits
        try:
            if not self._open or self._open[0] != (source, is_small):
                self._close()
                loaded = source.load_source()
                encoder = ChunkEncoder(loaded, source.load_features(), is_small=is_small)
                self._open, self._is_package = ((source, is_small), encoder), bool(loaded.kind)
            chunk = self._open[1].encode_excerpt(excerpt)
            # FFmpeg takes a lost share for the end of the file. A package's reader raises instead.
            if not self._is_package:
                source.load_source()
        except (AnalysisError, OSError, av.FFmpegError) as error:
            self._close()
            raise MediaError(getattr(error, "strerror", None) or str(error)) from error
        finally:
            signal.alarm(0)
        return chunk

    def translate_error(self, error: Exception) -> Exception | None:
        return error if isinstance(error, MediaError) else None

    def wrap_unexpected_error(self, error: Exception) -> Exception:
        return SubprocessLostError(repr(error))  # makes the pool replace this process

    def _close(self) -> None:
        if self._open:
            with suppress(MediaError):  # a failed read is raised again
                self._open[1].close()
        self._open = None


if __name__ == "__main__":
    ChunkServer.serve()
