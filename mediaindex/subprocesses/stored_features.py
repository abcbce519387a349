"""References to stored features, which any process can read and verify by checksum."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from analysis.core.errors import FormatError, ReadError
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.record import Features


class DamagedFeaturesError(FormatError):
    @classmethod
    def from_path(cls, path: Path) -> DamagedFeaturesError:
        return cls(
            f"the features in {path.parent} are missing or damaged; "
            "`mediaindex verify --repair` makes them again"
        )


class StoredFile(NamedTuple):
    path: Path
    checksum: str
    """SHA-256 of the content, or blank if none is recorded yet."""

    def read_bytes(self) -> bytes:
        """Raise `DamagedFeaturesError` on a mismatch, or `ReadError` on an I/O error."""
        try:
            data = self.path.read_bytes()
        except (FileNotFoundError, NotADirectoryError) as error:
            raise DamagedFeaturesError.from_path(self.path) from error
        except OSError as error:
            raise ReadError(f"{self.path} can't be read: {error.strerror}") from error
        if self.checksum and hashlib.sha256(data).hexdigest() != self.checksum:
            raise DamagedFeaturesError.from_path(self.path)
        return data


@dataclass(frozen=True)
class StoredFeatures:
    features: StoredFile
    handcrafted: tuple[StoredFile, ...] = ()

    def __call__(self) -> Features:
        try:
            handcrafted = (
                HandcraftedFeatures.from_bytes(file.read_bytes()) for file in self.handcrafted
            )
            return Features.from_bytes(self.features.read_bytes()).with_handcrafted(*handcrafted)
        except FormatError as error:
            raise DamagedFeaturesError.from_path(self.features.path) from error
