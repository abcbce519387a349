"""`arf`: a network for each concept, then one for violence (Schlüter et al., MediaEval 2012)."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from analysis.core.archive import Arrays, get_section
from analysis.core.concepts import VIOLENCE
from analysis.core.series import Series
from analysis.core.spans import Span
from analysis.core.tracks import apply_median_filter, apply_sigmoid
from analysis.features.handcrafted import ARF
from analysis.features.record import Features
from analysis.models import grid
from analysis.models.base import Model, Prediction

RATE_HZ = 25
SMOOTHING_FRAMES = 150
VIDEO_COLUMNS, AUDIO_COLUMNS, ALL_COLUMNS = slice(0, 93), slice(93, 191), slice(0, 191)
CONCEPT_COLUMNS = {
    **dict.fromkeys(("blood", "coldarms", "firearms", "gore"), VIDEO_COLUMNS),
    **dict.fromkeys(("gunshots", "screams"), AUDIO_COLUMNS),
    **dict.fromkeys(("carchase", "explosions", "fights", "fire"), ALL_COLUMNS),
}
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Perceptron:
    """One hidden layer of sigmoid units. A missing input (NaN) is imputed with its mean."""

    weights: Arrays

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, outputs), with NaN for a row whose inputs are all missing."""
        weights = self.weights
        outputs = np.full((len(rows), len(weights["output_bias"])), np.nan, np.float32)
        known = np.flatnonzero(~np.isnan(rows).all(axis=1))
        for block in np.array_split(known, len(known) // _BLOCK_ROWS + 1):
            hidden = self.normalise(rows[block]) @ weights["hidden"] + weights["hidden_bias"]
            outputs[block] = apply_sigmoid(
                apply_sigmoid(hidden) @ weights["output"] + weights["output_bias"]
            )
        return outputs

    def normalise(self, rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num((rows - self.weights["mean"]) / self.weights["scale"]).clip(-8, 8)


def build_frame_rows(features: Features) -> np.ndarray:
    """Return the video and audio features side by side at `RATE_HZ`, NaN where not analysed."""
    handcrafted = features.get_handcrafted(ARF)
    times_s = (np.arange(max(1, round(features.duration_s * RATE_HZ))) + 0.5) / RATE_HZ
    rows = np.full((len(times_s), ALL_COLUMNS.stop), np.nan, np.float32)

    def fill_columns(columns: slice, series: Series, analysed: list[Span]) -> None:
        for span in analysed if len(series.times_s) else ():
            first, last = np.searchsorted(times_s, span)
            # Hold each frame's values until the next frame.
            latest = np.searchsorted(series.times_s, times_s[first:last] + 1e-3) - 1
            rows[first:last, columns] = series.values[latest.clip(min=0)]

    fill_columns(VIDEO_COLUMNS, handcrafted.video, features.video_spans)
    fill_columns(AUDIO_COLUMNS, handcrafted.audio, features.audio_spans)
    return rows


def predict_concepts(networks: Mapping[str, Perceptron], rows: np.ndarray) -> dict[str, np.ndarray]:
    return {
        concept: network(rows[:, CONCEPT_COLUMNS[concept]]) for concept, network in networks.items()
    }


class Arf(Model):
    kind: ClassVar[str] = "arf"
    handcrafted_key: ClassVar[str | None] = ARF

    def predict(self, features: Features) -> Prediction:
        rows = build_frame_rows(features)
        networks = {name: Perceptron(get_section(self.weights, name)) for name in self.concepts}
        outputs = predict_concepts(networks, rows)
        violence = Perceptron(get_section(self.weights, VIOLENCE))

        def predict_violence(modality_columns: slice) -> np.ndarray:
            """Return the violence track with the inputs outside `columns` masked."""
            masked = np.full_like(rows, np.nan)
            masked[:, modality_columns] = rows[:, modality_columns]
            stacked = [
                outputs[name]
                if modality_columns in (ALL_COLUMNS, CONCEPT_COLUMNS[name])
                else outputs[name] * np.nan
                for name in self.details["violence_reads"]
            ]
            frames = violence(np.hstack([masked, *stacked]))[:, 0]
            return to_cells(apply_median_filter(frames, self.details["smoothing_frames"]))

        def to_cells(frames: np.ndarray) -> np.ndarray:
            return grid.from_rate(features, frames, RATE_HZ)

        values = {name: to_cells(tags.max(axis=1)) for name, tags in outputs.items()}
        return Prediction(
            values | {VIOLENCE: predict_violence(ALL_COLUMNS)},
            predict_violence(VIDEO_COLUMNS),
            predict_violence(AUDIO_COLUMNS),
        )
