"""A FUSE mount, served by a subprocess, that injects the faults of a network share."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.installation import ROOT, wait_until


class FuseShare:
    """Exposes the files of `source` at `path`, read-only."""

    def __init__(self, directory):
        self.source, self.path = directory / "source", directory / "share"
        self._fault_path, self._read_log_path = directory / "orders.json", directory / "reads.log"
        self._process = None

    def mount(self):
        for directory in (self.source, self.path):
            directory.mkdir(exist_ok=True)
        self.set_fault()
        self._read_log_path.touch()
        command = [sys.executable, "-m", __name__, self.source.parent]
        self._process = subprocess.Popen(command, cwd=ROOT, stderr=subprocess.DEVNULL)
        wait_until(lambda: self.path.is_mount() or self._process.poll() is not None)
        if not self.path.is_mount():
            pytest.skip("FUSE can't be mounted here; it needs libfuse3 and /dev/fuse")

    def unmount(self):
        self.set_fault()
        self._process.terminate()
        self._process.wait()

    def set_fault(self, *, error=None, hang=False, after_bytes=0):
        """After `after_bytes` more are read, fail reads with errno `error`, or `hang` all calls."""
        temporary_path = self._fault_path.with_suffix(".new")
        served_bytes = sum(self.get_bytes_read().values()) if self._read_log_path.exists() else 0
        temporary_path.write_text(json.dumps([error, hang, served_bytes + after_bytes]))
        temporary_path.replace(self._fault_path)

    def get_bytes_read(self):
        totals = {}
        for name, count in map(json.loads, self._read_log_path.read_text().splitlines()):
            totals[name] = totals.get(name, 0) + count
        return totals

    @classmethod
    @contextmanager
    def mount_temporarily(cls, directory):
        share = cls(directory)
        share.mount()
        try:
            yield share
        finally:
            share.unmount()

    def serve(self):
        import mfusepy

        share, served_bytes = self, [sum(self.get_bytes_read().values())]

        def apply_fault():
            """Block while a hang is set. Return the errno for reads, or None."""
            while True:
                error, hang, threshold_bytes = json.loads(share._fault_path.read_text())
                if served_bytes[0] < threshold_bytes or not hang:
                    return error if served_bytes[0] >= threshold_bytes else None
                time.sleep(0.05)

        class PassthroughOperations(mfusepy.Operations):
            use_ns = True

            def getattr(self, path, fh=None):
                apply_fault()
                status = os.lstat(f"{share.source}{path}")
                times = {f"st_{n}": getattr(status, f"st_{n}_ns") for n in ("mtime", "ctime")}
                return times | {n: getattr(status, n) for n in ("st_mode", "st_size", "st_nlink")}

            def readdir(self, path, fh):
                apply_fault()
                return os.listdir(f"{share.source}{path}")  # noqa: PTH208

            def read(self, path, size, offset, fh):
                with Path(f"{share.source}{path}").open("rb") as file:
                    data = os.pread(file.fileno(), size, offset)
                served_bytes[0] += len(data)
                with share._read_log_path.open("a") as log:
                    log.write(json.dumps([path[1:], len(data)]) + "\n")
                # Checked after counting, or concurrent reads could all pass the threshold.
                if error := apply_fault():
                    raise mfusepy.FuseOSError(error)
                return data

        # Like an NFS or SMB client, cache a file's pages while it is unchanged.
        options = {"auto_cache": True, "attr_timeout": 0, "entry_timeout": 0}
        mfusepy.FUSE(PassthroughOperations(), str(self.path), foreground=True, ro=True, **options)


if __name__ == "__main__":
    FuseShare(Path(sys.argv[1])).serve()
