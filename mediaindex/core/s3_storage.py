"""The storage directory as a prefix in S3. Errors are `OSError`, as on a disk."""

from collections.abc import Iterator
from pathlib import PurePosixPath

from django.core.files import File
from storages.backends.s3 import S3Storage

from analysis.backends import get_backend
from analysis.backends.s3 import CLIENT_CONFIG, split_address, translate_s3_errors


class ObjectStorage(S3Storage):
    """Implements `storage.CatalogueStorage`."""

    def __init__(self, address: str) -> None:
        self._address, (bucket, prefix) = address, split_address(address)
        super().__init__(bucket_name=bucket, location=prefix, client_config=CLIENT_CONFIG)

    def path(self, name: str) -> str:
        return f"{self._address}/{name}"

    def _save(self, name: str, content: File) -> str:
        with translate_s3_errors(self.path(name)):
            return super()._save(name, content)

    def delete(self, name: str) -> None:
        with translate_s3_errors(self.path(name)):
            super().delete(name)

    def iter_matches(self, pattern: str) -> Iterator[str]:
        top, depth, previous = pattern.partition("*")[0].rpartition("/")[0], pattern.count("/"), ""
        for relative, _ in get_backend(self._address).iter_files(self.path(top)):
            name = "/".join(f"{top}/{relative}".lstrip("/").split("/")[: depth + 1])
            if name != previous and PurePosixPath(name).full_match(pattern):
                yield name
            previous = name

    def get_modified_s(self, name: str) -> float:
        backend, path = get_backend(self._address), self.path(name)
        statuses = [status for _, status in backend.iter_files(path)] or [backend.stat_file(path)]
        return max(status.changed_ns for status in statuses) / 1e9

    def delete_tree(self, name: str) -> None:
        for relative, _ in get_backend(self._address).iter_files(self.path(name)):
            self.delete(f"{name}/{relative}")
        self.delete(name)

    def get_free_bytes(self) -> None:
        """A bucket has no capacity."""
