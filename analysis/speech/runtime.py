"""Loading Whisper into CTranslate2, on CUDA if that works."""

import ctypes
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, files
from pathlib import Path

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel

from analysis.core.errors import DeviceError, WeightsError

logger = logging.getLogger(__name__)


def load_whisper(directory: Path, device: str) -> WhisperModel:
    """Load a converted model on `auto`, `cpu`, `cuda` or `cuda:N`; on the CPU if CUDA fails."""
    if device.startswith("cuda") or (device == "auto" and ctranslate2.get_cuda_device_count()):
        try:
            return _load_on_cuda(directory, int(device.partition(":")[2] or 0))
        except (RuntimeError, ValueError, OSError) as error:
            logger.warning("Transcribing on the CPU, since CUDA fails: %s", error)
    thread_count = int(os.environ.get("OMP_NUM_THREADS") or os.process_cpu_count() or 1)
    # Without a cache, page faults on new buffers take a third of the encoder's time.
    os.environ.setdefault("CT2_CPU_ALLOCATOR_CACHE_MB", "512")
    try:
        return WhisperModel(str(directory), "cpu", compute_type="int8", cpu_threads=thread_count)
    except (RuntimeError, ValueError) as error:
        raise WeightsError(f"{directory} can't be loaded; delete it: {error}") from error


@contextmanager
def translate_device_errors(whisper: WhisperModel) -> Iterator[None]:
    """CTranslate2 reports every CUDA fault as a plain `RuntimeError`."""
    try:
        yield
    except RuntimeError as error:
        if whisper.model.device == "cpu":
            raise
        raise DeviceError(str(error)) from error


def _load_on_cuda(directory: Path, device_index: int) -> WhisperModel:
    # CTranslate2 needs cuBLAS 12, whose wheel is not on the dynamic loader's path.
    with suppress(PackageNotFoundError):
        for file in files("nvidia-cublas-cu12") or ():
            if file.name == "libcublas.so.12":
                ctypes.CDLL(str(file.locate()))
    whisper = WhisperModel(str(directory), "cuda", device_index, compute_type="auto")
    # A missing library or kernel shows only in the first computation.
    shape = whisper.model.n_mels, whisper.feature_extractor.nb_max_frames
    whisper.encode(np.zeros(shape, np.float32))
    return whisper
