"""The errors of a subprocess that opens media and runs a model."""

from analysis.core.errors import DeviceError, MediaError, ReadError, WeightsError
from mediaindex.core import config
from mediaindex.core.errors import SetupError
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError
from mediaindex.subprocesses.rpc_server import RpcServer


class MediaServer(RpcServer):
    def translate_error(self, error: Exception) -> Exception | None:
        match error:
            case ReadError():
                return ReadError(str(error))
            case MediaError():
                return MediaError(str(error))
            case DeviceError():
                return error
            case WeightsError():
                return SetupError(str(error))
            case OSError():  # errors on the media file arrive as `ReadError`
                path = error.filename or config.get_home_dir()
                return SetupError(f"Can't use {path}: {error.strerror}.")
            case MemoryError():  # retryable, like an OOM kill
                return SubprocessLostError("the analysis ran out of memory")
        return None

    def wrap_unexpected_error(self, error: Exception) -> Exception:
        return MediaError(f"the analysis failed: {error!r}")
