"""`audio-svm`: an SVM on eight statistics per segment (Giannakopoulos et al., SETN 2006)."""

from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.core.concepts import VIOLENCE
from analysis.core.series import Series
from analysis.core.spans import Span
from analysis.core.tracks import apply_sigmoid, count_cells, get_cell_slice
from analysis.features.handcrafted import AUDIO_SVM, AUDIO_SVM_V1
from analysis.features.record import Features
from analysis.models.base import Model, Prediction

COLUMNS = ("entropy", "peak", "amplitude", "energy", "zero_crossings", "flux", "roll_off")
MAX_SEGMENT_S = 10.0
_SIDE_FRAMES = 5
# A change point needs a distance above 1 between the means of two adjacent seconds, in these units:
# 9 dB of energy, 0.06 of zero-crossing rate, 1.6 kHz of roll-off.
_CHANGE_SCALES = np.array((0.9, 0.06, 0.2))
_EPSILON = 1e-6


def compute_statistics(frames: np.ndarray) -> np.ndarray:
    """Return the paper's f1 to f8, from a segment's rows of `COLUMNS`."""
    entropy, peak, amplitude, energy, crossings, flux, roll_off = frames.astype(np.float64).T

    def compute_peak_ratio(high: np.ndarray, reference: float) -> float:
        return float((high.max() + _EPSILON) / (reference + _EPSILON))

    return np.array(
        [
            compute_peak_ratio(entropy, entropy.mean()),
            compute_peak_ratio(entropy, np.median(entropy)),
            compute_peak_ratio(peak, amplitude.mean()),
            energy.mean(),
            energy.var(),
            *(compute_peak_ratio(values, values.mean()) for values in (crossings, flux, roll_off)),
        ]
    )


def split_at_changes(audio: Series, within: Span) -> Iterator[Span]:
    """Yield `within` split at change points, in segments of at most `MAX_SEGMENT_S`."""
    first, last = np.searchsorted(audio.times_s, within)
    changes_s = audio.times_s[first:last][_find_change_points(audio.values[first:last])] - 0.1
    for start_s, end_s in pairwise([within.start_s, *changes_s, within.end_s]):
        count = int(np.ceil((end_s - start_s) / MAX_SEGMENT_S))
        yield from (Span(*edges) for edges in pairwise(np.linspace(start_s, end_s, count + 1)))


def _find_change_points(frames: np.ndarray) -> np.ndarray:
    if len(frames) < 2 * _SIDE_FRAMES:
        return np.empty(0, int)
    _, _, _, energy, crossings, _, roll_off = frames.astype(np.float64).T
    descriptors = np.column_stack([np.log10(energy + 1e-3), crossings, roll_off]) / _CHANGE_SCALES
    means = sliding_window_view(descriptors, _SIDE_FRAMES, axis=0).mean(axis=2)
    change = np.linalg.norm(means[_SIDE_FRAMES:] - means[:-_SIDE_FRAMES], axis=1)
    neighbourhoods = sliding_window_view(np.pad(change, _SIDE_FRAMES), 2 * _SIDE_FRAMES + 1)
    return (
        np.flatnonzero((change > 1) & (neighbourhoods.argmax(axis=1) == _SIDE_FRAMES))
        + _SIDE_FRAMES
    )


def to_log_scale(rows: np.ndarray) -> np.ndarray:
    """Return the logarithms of statistics, which span orders of magnitude."""
    return np.log(rows + _EPSILON)


class AudioSvm(Model):
    kind: ClassVar[str] = "audio-svm"
    handcrafted_key: ClassVar[str] = AUDIO_SVM

    def predict(self, features: Features) -> Prediction:
        audio = features.get_handcrafted(self.handcrafted_key).audio
        unknown = np.full(count_cells(features.duration_s), np.nan)
        violence = unknown.copy()
        for segment in (
            item for span in features.audio_spans for item in split_at_changes(audio, span)
        ):
            if len(frames := audio.get_range(*segment)):
                margin = self.compute_margins(compute_statistics(frames)[None])
                violence[get_cell_slice(segment, len(violence))] = apply_sigmoid(2 * margin)
        return Prediction({VIOLENCE: violence}, unknown, violence)

    def compute_margins(self, rows: np.ndarray) -> np.ndarray:
        """Return the decision function for each row of statistics. Positive means violent."""
        weights, vectors = self.weights, self.weights["vectors"]
        standardised = (to_log_scale(rows) - weights["mean"]) / weights["scale"]
        gamma, offset = self.details["gamma"], self.details["offset"]
        products = standardised @ vectors.T
        match self.details["kernel"]:
            case "linear":
                kernel = products
            case "poly":
                kernel = (gamma * products + offset) ** self.details["degree"]
            case "sigmoid":
                kernel = np.tanh(gamma * products + offset)
            case _:
                lengths = (standardised**2).sum(axis=1)[:, None] + (vectors**2).sum(axis=1)
                kernel = np.exp(-gamma * (lengths - 2 * products))
        return np.asarray(kernel @ weights["coefficients"] + weights["bias"])


class AudioSvmV1(AudioSvm):
    """A version whose `details` have no `measures` key. It was trained on `AUDIO_SVM_V1`."""

    handcrafted_key: ClassVar[str] = AUDIO_SVM_V1
