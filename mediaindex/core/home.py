"""The home directory, which holds an installation's state."""

import fcntl
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.backends import is_remote
from mediaindex.core import config
from mediaindex.core.errors import SetupError


def prepare_home() -> None:
    """Create the home directory, the storage directory and the secret key, if missing."""
    home = config.get_home_dir()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Under root, PostgreSQL runs as another user, which needs traverse permission. Leave the
        # mode of a non-empty directory unchanged.
        if config.is_root() and not any(home.iterdir()):
            home.chmod(home.stat().st_mode | stat.S_IXGRP | stat.S_IXOTH)
        if not is_remote(config.get_storage_dir()):
            config.get_storage_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
        with lock_exclusively("secret-key"):
            if not read_secret_key():
                _get_secret_key_path().touch(mode=0o600)
                _get_secret_key_path().write_text(secrets.token_urlsafe(50))
    except OSError as error:
        raise SetupError(
            f"Can't keep state in {error.filename or home}: {error.strerror}. "
            "Set MEDIAINDEX_HOME to a folder that you can write to."
        ) from error


def read_secret_key() -> str:
    """Return the key, or "" before `prepare_home` has run. Django won't sign with an empty key."""
    try:
        return _get_secret_key_path().read_text().strip()
    except FileNotFoundError, PermissionError:
        return ""


def get_lock_path(name: str) -> Path:
    directory = config.get_home_dir() / "locks"
    directory.mkdir(mode=0o700, exist_ok=True)
    return directory / name


@contextmanager
def lock_exclusively(name: str) -> Iterator[None]:
    """Hold the file lock `name`, which excludes other processes that share this home."""
    with get_lock_path(name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def _get_secret_key_path() -> Path:
    return config.get_home_dir() / "secret-key"
