"""Selection of the inference device, its precision and its concurrency."""

import logging
import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from analysis.core.errors import DeviceError
from analysis.encoders.int8 import is_int8_supported

logger = logging.getLogger(__name__)

# The CUDA libraries and the CPU allocator report through a plain RuntimeError.
_FAULT_MESSAGE = re.compile(
    r"\b(cuda|cublas|cudnn|cufft|nvml)|unable to find an engine|DefaultCPUAllocator", re.IGNORECASE
)


@dataclass(frozen=True)
class Device:
    name: str
    dtype: torch.dtype
    thread_count: int
    """The number of batches that are encoded concurrently."""
    batch_size: int
    int8: bool = False
    """Whether the transformer layers multiply in 8-bit integers."""

    @classmethod
    def select(cls, name: str = "auto") -> Self:
        """Return the device `auto`, `cpu`, `cuda` or `cuda:N`, or the CPU if it fails a test."""
        if name == "auto":
            name = "cuda" if torch.cuda.is_available() else "cpu"
        if name != "cpu":
            try:
                return cls(name, _probe_cuda(name), 2, 64)
            except Exception as error:  # noqa: BLE001 - the type depends on the cause
                logger.warning("Using the CPU, since %s fails: %s", name, _summarise_error(error))
        return cls("cpu", torch.float32, torch.get_num_threads(), 7, is_int8_supported())

    def __str__(self) -> str:
        return f"{self.name}, {'int8' if self.int8 else str(self.dtype).removeprefix('torch.')}"


def get_device_error(error: BaseException) -> DeviceError | None:
    """Return `error` as a `DeviceError` if the device caused it, and None if the input did."""
    is_fault = isinstance(error, torch.OutOfMemoryError | torch.AcceleratorError) or (
        isinstance(error, RuntimeError) and _FAULT_MESSAGE.search(str(error))
    )
    return DeviceError(_summarise_error(error)) if is_fault else None


def to_unit_vectors(rows: torch.Tensor) -> np.ndarray:
    """Return `rows` L2-normalised, as a float16 array."""
    return torch.nn.functional.normalize(rows.float()).half().cpu().numpy()


def _probe_cuda(name: str) -> torch.dtype:
    """Run each kind of kernel that the encoders need, and return the dtype to run them in.

    `torch.cuda.is_available` is true even for a card that this build of torch has no kernels for.
    """
    values = torch.ones(1, 1, 64, 64, device=name)
    torch.fft.rfft(values)
    with torch.cuda.device(name):
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    values = values.to(torch.bfloat16 if has_bfloat16 else torch.float32)
    values = torch.nn.functional.scaled_dot_product_attention(values @ values, values, values)
    torch.nn.functional.conv2d(values, values).cpu()  # the copy waits for asynchronous errors
    return values.dtype


def _summarise_error(error: BaseException) -> str:
    """Return the first line, without torch's advice on debugging."""
    return str(error).strip().partition("\n")[0] or type(error).__name__
