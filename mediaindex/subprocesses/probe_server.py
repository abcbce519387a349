"""The probe subprocess: read a file's timecode and duration, to resolve label times."""

from pathlib import Path

from analysis.core.errors import MediaError
from analysis.decoding.probe import probe_media
from analysis.sources.packages import load_source
from analysis.training.labels.times import MovieTimebase
from mediaindex.subprocesses.rpc_server import RpcServer


class ProbeServer(RpcServer):
    def read_clock(self, path: Path) -> MovieTimebase:
        info = probe_media(load_source(path))
        return MovieTimebase(info.timecode, info.declared_s)

    def translate_error(self, error: Exception) -> Exception | None:
        return MediaError(str(error)) if isinstance(error, MediaError) else None


if __name__ == "__main__":
    ProbeServer.serve()
