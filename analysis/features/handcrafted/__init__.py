"""The handcrafted features of the two published systems, stored beside the embeddings."""

from dataclasses import dataclass
from typing import Self

from analysis.core import archive
from analysis.core.series import Series

# The keys of stored files. A change to the values requires a new key.
ARF = "arf-1"
AUDIO_SVM = "audio-svm-2"
AUDIO_SVM_V1 = "audio-svm-1"
"""Uses normalised spectral flux. Only versions that were trained on it read it."""
HANDCRAFTED_KEYS = (ARF, AUDIO_SVM, AUDIO_SVM_V1)


@dataclass(frozen=True)
class HandcraftedFeatures:
    key: str
    video: Series
    audio: Series

    def to_bytes(self) -> bytes:
        arrays = self.video.to_arrays("picture") | self.audio.to_arrays("sound")
        return archive.pack_archive("measures", {"key": self.key}, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with archive.unpack_archive("measures", data) as (header, arrays):
            video, audio = (Series.from_arrays(arrays, name) for name in ("picture", "sound"))
            return cls(header["key"], video, audio)
