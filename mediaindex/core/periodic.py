"""Run periodic tasks on background threads."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import InterfaceError, OperationalError, close_old_connections, connections

from mediaindex.core.errors import SetupError

logger = logging.getLogger(__name__)

STOP_TIMEOUT_S = 5

# A long task must call its argument regularly. That call raises once the task should stop.
type PeriodicTask = Callable[[Callable[[], None]], None]


class _TaskStoppedError(Exception):
    pass


@contextmanager
def run_periodically(
    name: str, task: PeriodicTask, interval_s: float, *, wait_for_first: bool = False
) -> Iterator[None]:
    """Run `task` every `interval_s` during the block, on one thread and one connection."""
    stopping, has_run = threading.Event(), threading.Event()

    def raise_if_stopping() -> None:
        if stopping.is_set():
            raise _TaskStoppedError

    def run_loop() -> None:
        error_message = None
        while not stopping.is_set():
            error_message = _run_once(name, lambda: task(raise_if_stopping), error_message)
            has_run.set()
            stopping.wait(interval_s)
        connections.close_all()

    thread = threading.Thread(target=run_loop, name=name, daemon=True)
    thread.start()
    try:
        if wait_for_first:
            has_run.wait()
        yield
    finally:
        stopping.set()
        thread.join(STOP_TIMEOUT_S)


def _run_once(name: str, task: Callable[[], None], previous_error: str | None) -> str | None:
    """Run `task` and return its error message, logging it unless it equals `previous_error`."""
    try:
        close_old_connections()
        task()
    except _TaskStoppedError:
        pass
    except Exception as error:
        if str(error) != previous_error:
            is_expected = isinstance(error, OperationalError | InterfaceError | SetupError)
            logger.warning("%s must wait: %s", name, error, exc_info=not is_expected)
        return str(error)
    return None
