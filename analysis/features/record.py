"""The stored features of a movie, from which it can be scored without decoding."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from fractions import Fraction
from typing import Self, get_args

import numpy as np

from analysis.core import archive
from analysis.core.errors import FormatError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo, Splice, StreamLayout, TransportRange
from analysis.core.selection import StreamSelection
from analysis.core.series import EMPTY_SERIES, Series
from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.shots import Shot, Transition

_TRANSITIONS: tuple[Transition, ...] = get_args(Transition.__value__)
# By attribute, the key in stored files. Released files depend on these keys.
_STORED_SERIES = {
    "video": "picture",
    "audio": "sound",
    "loudness_db": "loudness_db",
    "motion": "motion",
    "action": "action",
    "fast_motion": "fast_motion",
}
_STORED_SPANS = {"video_spans": "picture_spans", "audio_spans": "sound_spans"}


@dataclass(frozen=True)
class Features:
    settings: FeatureSettings
    info: MediaInfo
    duration_s: float
    error_message: str | None
    """Why part of the movie was not analysed; None if all of it was."""
    shots: list[Shot]
    video_spans: list[Span]
    audio_spans: list[Span]
    """The spans that were analysed."""
    video: Series
    """Unit image embeddings, at least one for every shot that has video."""
    audio: Series
    loudness_db: Series
    motion: Series = EMPTY_SERIES
    splices: Sequence[Splice] = ()
    action: Series = EMPTY_SERIES
    """Unit action embeddings, for the frames that reached the second stage."""
    selection: StreamSelection | None = None
    """None in the features of version 0.1, which analysed `info.sound_streams` whole."""
    parts: Sequence[TransportRange] = ()
    fast_motion: Series = EMPTY_SERIES
    """Empty in the features of version 0.1."""
    handcrafted: dict[str, HandcraftedFeatures] = field(default_factory=dict)
    """By key. Each is stored in its own file, and `to_bytes` omits them."""

    @property
    def layout(self) -> StreamLayout:
        return StreamLayout(self.info, self.splices, self.parts, self.error_message is not None)

    def with_handcrafted(self, *handcrafted: HandcraftedFeatures) -> Self:
        return replace(
            self, handcrafted=self.handcrafted | {each.key: each for each in handcrafted}
        )

    def get_handcrafted(self, key: str) -> HandcraftedFeatures:
        if key not in self.handcrafted:
            raise FormatError(f"these features lack the handcrafted features {key}")
        return self.handcrafted[key]

    def compute_shot_embeddings(self) -> list[np.ndarray | None]:
        """Return each shot's normalised mean image embedding, or None if it has no frames."""
        return [
            _compute_mean_direction(self.video.get_range(shot.start_s, shot.end_s))
            for shot in self.shots
        ]

    def to_bytes(self) -> bytes:
        info = asdict(self.info)
        info["timecode"]["rate"] = str(self.info.timecode.rate)
        header = {
            "settings": asdict(self.settings),
            "info": info,
            "duration_s": self.duration_s,
            "problem": self.error_message,
            "splices": self.splices,
            "selection": self.selection and asdict(self.selection),
            "parts": self.parts,
            **{key: getattr(self, name) for name, key in _STORED_SPANS.items()},
        }
        shots = [
            (start, end, _TRANSITIONS.index(transition)) for start, end, transition in self.shots
        ]
        arrays = {"shots": np.array(shots, np.float64)}
        for name, key in _STORED_SERIES.items():
            arrays |= getattr(self, name).to_arrays(key)
        return archive.pack_archive("features", header, arrays)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        with archive.unpack_archive("features", data) as (header, arrays):
            timecode = header["info"]["timecode"]
            timecode = Timecode(**timecode | {"rate": Fraction(timecode["rate"])})
            streams = tuple(header["info"]["sound_streams"])
            shots, selection = arrays["shots"].tolist(), header.get("selection")
            video_spans, audio_spans = (
                [Span(*span) for span in header[key]] for key in _STORED_SPANS.values()
            )
            arrays.update(EMPTY_SERIES.to_arrays("fast_motion") | arrays)
            video, audio, loudness_db, motion, action, fast_motion = (
                Series.from_arrays(arrays, key) for key in _STORED_SERIES.values()
            )
            return cls(
                FeatureSettings.from_dict(header["settings"]),
                MediaInfo(**header["info"] | {"timecode": timecode, "sound_streams": streams}),
                header["duration_s"],
                header["problem"],
                [
                    Shot(start, end, _TRANSITIONS[int(transition)])
                    for start, end, transition in shots
                ],
                video_spans,
                audio_spans,
                video,
                audio,
                loudness_db,
                motion,
                [Splice(*splice) for splice in header["splices"]],
                action,
                StreamSelection.from_dict(selection) if selection else None,
                [
                    TransportRange(start, end, start_s, {int(key): pids[key] for key in pids})
                    for start, end, start_s, pids in header.get("parts", ())
                ],
                fast_motion,
            )


def _compute_mean_direction(vectors: np.ndarray) -> np.ndarray | None:
    if not len(vectors):
        return None
    mean = vectors.mean(axis=0, dtype=np.float32)
    return np.asarray(mean / np.linalg.norm(mean), np.float16)
