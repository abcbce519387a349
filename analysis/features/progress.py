"""Rate-limited progress reporting."""

import math
import time
from collections.abc import Callable

_REPORT_INTERVAL_S = 0.25


class ProgressReporter:
    """Reports the completed fraction a few times a second, which also serves as a heartbeat."""

    def __init__(self, report: Callable[[float], None] | None, duration_s: float | None) -> None:
        self._report, self._duration_s = report, duration_s or math.inf
        self._reached_s = self._reported_at = 0.0

    def __call__(self, time_s: float = 0.0) -> None:
        self._reached_s = max(self._reached_s, time_s)
        if self._report and time.monotonic() - self._reported_at > _REPORT_INTERVAL_S:
            self._reported_at = time.monotonic()
            self._report(min(0.99, self._reached_s / self._duration_s))
