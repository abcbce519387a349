"""Temporary directories for passing large files from a subprocess to the worker."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mediaindex.core import config, home
from mediaindex.core.errors import SetupError


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield a locked temporary directory. It is in the home, since /tmp is often a tmpfs."""
    root = config.get_home_dir() / "scratch"
    with ExitStack() as stack:
        try:
            root.mkdir(mode=0o700, exist_ok=True)
            with home.lock_exclusively("scratch"):
                _delete_stale_directories(root)
                directory = Path(tempfile.mkdtemp(dir=root))
                stack.enter_context(_lock_directory(directory))
        except OSError as error:
            raise SetupError(f"Can't use {root}: {error.strerror}.") from error
        stack.callback(shutil.rmtree, directory, ignore_errors=True)
        yield directory


def _delete_stale_directories(root: Path) -> None:
    """Delete the unlocked directories in `root`, which killed workers left behind."""
    for path in root.iterdir():
        with suppress(BlockingIOError, FileNotFoundError), _lock_directory(path):
            shutil.rmtree(path, ignore_errors=True)


@contextmanager
def _lock_directory(path: Path) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
