"""Recovery from the faults of an inference device."""

import logging
import time
from collections.abc import Callable

from analysis.core.errors import DeviceError
from mediaindex.core import config
from mediaindex.core.errors import SetupError

logger = logging.getLogger(__name__)

CPU_FALLBACK_S = 600
"""How long a model stays on the CPU after its device has failed repeatedly."""


class DeviceFallback:
    def __init__(self, stop_subprocess: Callable[[], None]) -> None:
        self._stop_subprocess = stop_subprocess
        self._cpu_until = 0.0

    def get_device(self) -> str:
        return "cpu" if time.monotonic() < self._cpu_until else config.get_device()

    def retry_faults[T](self, function: Callable[[], T]) -> T:
        """On `DeviceError`, retry `function` in a new subprocess, and then on the CPU.

        A CUDA error can leave the process's context unusable. If the CPU fails too, `SetupError`
        keeps the job queued.
        """
        for use_cpu in (False, True):
            try:
                return function()
            except DeviceError as error:
                self._stop_subprocess()
                retry = "in a new process"
                if use_cpu:
                    self._cpu_until = time.monotonic() + CPU_FALLBACK_S
                    retry = f"on the CPU, for the next {CPU_FALLBACK_S} s"
                logger.warning("The device failed. Trying again %s: %s", retry, error)
        try:
            return function()
        except DeviceError as error:
            self._stop_subprocess()
            raise SetupError(f"The encoders fail on the CPU too: {error}") from error
