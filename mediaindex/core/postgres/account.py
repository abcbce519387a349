"""The system account that runs PostgreSQL: the current user, or an unprivileged one for root."""

import os
import pwd
import stat
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from mediaindex.core import config
from mediaindex.core.errors import SetupError

UNPRIVILEGED_ACCOUNTS = ("mediaindex", "postgres", "nobody")


@dataclass(frozen=True)
class SystemAccount:
    uid: int
    gid: int

    @classmethod
    def from_data_directory(cls, data_directory: Path) -> Self:
        if not config.is_root():
            return cls(os.geteuid(), os.getegid())
        if data_directory.exists():
            owner = data_directory.stat()
            if owner.st_uid == 0:
                raise SetupError(
                    f"{data_directory} belongs to root. Give it to an unprivileged account."
                )
            return cls(owner.st_uid, owner.st_gid)
        for name in UNPRIVILEGED_ACCOUNTS:
            with suppress(KeyError):
                entry = pwd.getpwnam(name)
                return cls(entry.pw_uid, entry.pw_gid)
        raise SetupError("PostgreSQL can't run as root. Create a system account named mediaindex.")

    def run(self, *command: str | Path) -> subprocess.CompletedProcess[str]:
        is_root = config.is_root()
        return subprocess.run(
            command,
            user=self.uid if is_root else None,
            group=self.gid if is_root else None,
            extra_groups=[] if is_root else None,
            cwd="/",
            env={"PATH": os.defpath, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,  # SIGINT must reach only this process
            check=False,
        )

    def check_access(self, directory: Path) -> None:
        if not config.is_root() or self._can_traverse(directory):
            return
        blocked = next(
            f for f in [*reversed(directory.parents), directory] if not self._can_traverse(f)
        )
        raise SetupError(
            f"PostgreSQL can't run as root, and its account (uid {self.uid}) "
            f"can't enter {blocked}. "
            "Set MEDIAINDEX_HOME to a folder outside it, such as /var/lib/mediaindex, "
            "or set DATABASE_URL."
        )

    def make_private(self, directory: Path) -> None:
        """Create `directory` with mode 0700 for this account. Reject one owned by another user."""
        directory.mkdir(mode=0o700, exist_ok=True)
        status = directory.lstat()
        if not stat.S_ISDIR(status.st_mode) or status.st_uid not in (self.uid, os.geteuid()):
            raise SetupError(f"{directory} is not a folder of ours. Remove it and start again.")
        directory.chmod(0o700)
        if config.is_root():
            os.chown(directory, self.uid, self.gid)

    def _can_traverse(self, directory: Path) -> bool:
        return self.run("test", "-x", directory).returncode == 0
