"""Timeouts for file system calls that can block indefinitely, as on an unreachable share."""

import errno
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path

from mediaindex.core import config

type Heartbeat = Callable[[], None]

POLL_INTERVAL_S = 0.2
# After a timeout, reject calls for that path for this long while its thread is still blocked. A
# later call may succeed if the share was remounted.
RETRY_AFTER_S = 600

_blocked_calls: dict[Path, tuple[Future, float]] = {}


class CallAbandonedError(Exception):
    """Raised by the heartbeat once the caller has stopped waiting, to end the thread."""


def call_with_timeout[T](
    path: Path, function: Callable[[Heartbeat], T], on_wait: Heartbeat = lambda: None
) -> T:
    """Run `function` in a daemon thread, calling `on_wait` while waiting for it.

    `function` receives a heartbeat callback. Raise `TimeoutError` after MEDIAINDEX_SHARE_TIMEOUT
    seconds without a heartbeat.
    """
    timeout_s = config.get_share_timeout_s()
    timeout_error = TimeoutError(errno.ETIMEDOUT, f"no answer for {timeout_s} s", str(path))
    blocked_call, blocked_at = _blocked_calls.get(path, (None, 0.0))
    if blocked_call and not blocked_call.done() and time.monotonic() - blocked_at < RETRY_AFTER_S:
        raise timeout_error

    future: Future[T] = Future()
    heartbeat_at, is_abandoned = time.monotonic(), False

    def record_heartbeat() -> None:
        nonlocal heartbeat_at
        if is_abandoned:
            raise CallAbandonedError
        heartbeat_at = time.monotonic()

    def run_function() -> None:
        try:
            future.set_result(function(record_heartbeat))
        except Exception as error:  # noqa: BLE001 - raised again in the caller's thread
            future.set_exception(error)

    threading.Thread(target=run_function, name="file system", daemon=True).start()
    try:
        while not wait([future], POLL_INTERVAL_S).done:
            on_wait()
            if time.monotonic() - heartbeat_at > timeout_s:
                _blocked_calls[path] = future, time.monotonic()
                raise timeout_error
    finally:
        is_abandoned = True
    return future.result()
