"""Detection of new content within a shot, as distinct from continuing motion."""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from analysis.decoding.differences import downsample_signatures
from analysis.decoding.frame_skipping import STRIDE_S
from analysis.decoding.frames import ScaledFrame

# A pixel has changed if it differs by more than this many grey levels.
_CHANGED_LEVELS = 12
# Motion is new if it exceeds the recent maximum in its neighbourhood by this many levels.
_NEW_MOTION_LEVELS, _NEW_MOTION_FILTER_SIZE = 20, 5
# The minimum fractions of the frame that must change, or have new colours.
_CHANGED_FRACTION, _NEW_COLOUR_FRACTION = 0.01, 0.015
_CHROMA_STEP, _CHROMA_BIN_COUNT = 4, 64
_HISTORY_LENGTH = 10
# The minimum fraction of the frame with new motion, by lag in observations.
_NEW_MOTION_FRACTIONS = {1: 0.02, 2: 0.05}


def _compute_difference(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return each pixel's absolute difference, maximised over the planes."""
    return np.asarray(np.abs(a - b).max(axis=0))


def _has_new_motion(difference: np.ndarray, baseline: np.ndarray, fraction: float) -> bool:
    def exceeds_baseline(levels: np.ndarray) -> bool:
        return bool(
            np.count_nonzero(difference > levels + _NEW_MOTION_LEVELS) > fraction * difference.size
        )

    # The first test is cheap, and rejects most frames.
    return exceeds_baseline(baseline) and exceeds_baseline(
        maximum_filter(baseline, _NEW_MOTION_FILTER_SIZE)
    )


def has_changed(a: ScaledFrame, b: ScaledFrame) -> bool:
    difference = _compute_difference(
        downsample_signatures(a.signature), downsample_signatures(b.signature)
    )
    return bool(
        np.count_nonzero(difference > _CHANGED_LEVELS) > _CHANGED_FRACTION * difference.size
    )


class _Observation(NamedTuple):
    time_s: float
    planes: np.ndarray
    colours: np.ndarray
    differences: dict[int, np.ndarray]


class NoveltyDetector:
    """Detects abrupt changes within one shot. A pan adds content too gradually to trigger it."""

    def __init__(self) -> None:
        self._history: deque[_Observation] = deque(maxlen=_HISTORY_LENGTH)

    def is_sudden(self, frame: ScaledFrame) -> bool:
        """Return whether `frame` has new motion or new colours, relative to the last second."""
        earlier = list(self._history)
        if earlier and frame.time_s < earlier[-1].time_s + STRIDE_S:
            return False
        planes = downsample_signatures(frame.signature)
        differences = {
            lag: _compute_difference(planes, earlier[-lag:][0].planes if earlier else planes)
            for lag in _NEW_MOTION_FRACTIONS
        }
        colours = _quantise_chroma(planes)
        self._history.append(_Observation(frame.time_s, planes, colours, differences))
        if len(earlier) <= max(_NEW_MOTION_FRACTIONS):
            return False
        return _has_new_colours(colours, earlier[:-1]) or any(
            _has_new_motion(
                differences[lag],
                _get_max_difference(earlier[: len(earlier) + 1 - lag], lag),
                fraction,
            )
            for lag, fraction in _NEW_MOTION_FRACTIONS.items()
        )


def _get_max_difference(history: list[_Observation], lag: int) -> np.ndarray:
    return np.asarray(np.max([observation.differences[lag] for observation in history], axis=0))


def _quantise_chroma(planes: np.ndarray) -> np.ndarray:
    """Return each pixel's index in a quantised chroma palette."""
    blue, red = (planes[1:] // _CHROMA_STEP).reshape(2, -1).astype(np.intp)
    return np.asarray(blue * _CHROMA_BIN_COUNT + red)


def _has_new_colours(colours: np.ndarray, history: list[_Observation]) -> bool:
    known = np.zeros((_CHROMA_BIN_COUNT, _CHROMA_BIN_COUNT), bool)
    known.put(np.concatenate([observation.colours for observation in history]), True)

    def exceeds_palette(palette: np.ndarray) -> bool:
        return bool(np.count_nonzero(~palette.take(colours)) > _NEW_COLOUR_FRACTION * len(colours))

    # The second test tolerates adjacent chroma bins. It is slower, but few frames reach it.
    return exceeds_palette(known) and exceeds_palette(maximum_filter(known, 3))
