"""Detection of cuts, dissolves and fades in a sequence of frame signatures."""

from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.decoding.differences import (
    MIN_CONTRAST_LEVELS,
    MIN_CUT_FRACTION,
    downsample_signatures,
)
from analysis.shots import Transition, artefacts
from analysis.shots.similarity import is_pan, measure_mismatch

CONTEXT_FRAMES = 96
"""The number of frames on each side of a boundary that can affect its detection."""

_NEIGHBOURS = 5
_FLASH_FRAMES = 5
_BLANK_CONTRAST, _MIN_BLANK_CONTRAST = 2.5, 1.0
_GRADUAL_FRAMES = (4, 8, 12, 16, 24, 32, 48, 64)
_MISMATCH_THRESHOLD = 0.28
# The mismatch is asymmetric. Within this margin of the threshold, average both directions.
_MISMATCH_MARGIN = 0.07


class ShotBoundary(NamedTuple):
    frame: int
    """The first frame of the new shot."""
    transition: Transition


def find_changes(signatures: np.ndarray) -> list[ShotBoundary]:
    """Return the boundaries in `signatures`, of shape (frames, 3, 36, 64), in order."""
    if len(signatures) < 2:
        return []
    detector = _BoundaryDetector(signatures)
    jumps = detector.find_jumps()
    cuts = [
        index
        for index in jumps
        if not (detector.is_flash(index) or detector.is_lesser_step(index, jumps))
    ]
    changes = [ShotBoundary(index, "cut") for index in cuts]
    changes += [
        ShotBoundary(index, "gradual") for index in detector.find_gradual_transitions(jumps)
    ]
    return detector.merge_fades(sorted(changes))


class _BoundaryDetector:
    def __init__(self, signatures: np.ndarray) -> None:
        self._count = len(signatures)
        self._coarse = downsample_signatures(signatures)
        self._signatures = list(signatures)
        artefacts.remove_flicker(self._coarse)
        for index, source in list(artefacts.find_blends(self._coarse, self._measure_distances(1))):
            self._coarse[index], self._signatures[index] = self._coarse[source], signatures[source]
        self._contrast = self._coarse[:, 0].std(axis=(1, 2), dtype=np.float32)
        self._distances = cache(self._measure_distances)
        self._grain = artefacts.estimate_grain(self._distances(1), self._distances(2))
        self._exposure = artefacts.estimate_exposure(self._coarse[:, 0], self._grain)
        blank_contrast = np.maximum(_BLANK_CONTRAST * self._exposure, _MIN_BLANK_CONTRAST)
        self._blank = self._contrast < blank_contrast
        self._mismatch = cache(self._measure_mismatch)

    def _measure_mismatch(self, a: int, b: int) -> float:
        gain = 1 / max(self._exposure[a], self._exposure[b])
        return measure_mismatch(gain * self._signatures[a], gain * self._signatures[b])

    def _get_scale(self, lag: int) -> np.ndarray:
        """Return what the distance from each frame to the one `lag` later is measured against."""
        scale = self._contrast + MIN_CONTRAST_LEVELS * self._exposure
        return np.maximum(scale[:-lag], scale[lag:])

    def _measure_distances(self, lag: int) -> np.ndarray:
        """Return the distance in grey levels from each frame to the one `lag` later."""
        difference = np.abs(self._coarse[lag:] - self._coarse[:-lag])
        return np.asarray(difference.sum(axis=(1, 2, 3), dtype=np.int32) / self._coarse[0, 0].size)

    def _is_dissimilar(self, a: int, b: int, limit: float = _MISMATCH_THRESHOLD) -> bool:
        mismatch = self._mismatch(a, b)
        if abs(mismatch - limit) < _MISMATCH_MARGIN:
            mismatch = (mismatch + self._mismatch(b, a)) / 2
        return bool(mismatch > limit)

    def find_jumps(self) -> list[int]:
        """Return the indices of frames whose step is larger than the nearby motion explains."""
        grain = self._grain
        step = np.sqrt((self._distances(1) ** 2 - grain**2).clip(min=0))
        around = sliding_window_view(np.pad(step, _NEIGHBOURS), 2 * _NEIGHBOURS + 1)
        # The fourth largest step, so that the cuts of very short shots don't mask each other.
        typical = np.hypot(np.sort(around, axis=1)[:, -4], 0.5 * grain)
        scale = self._get_scale(1)
        jumps: list[int] = []
        for before in np.flatnonzero(
            (step > MIN_CUT_FRACTION * scale) & (step > 1.4 * typical)
        ).tolist():
            is_dissimilar = partial(self._is_dissimilar, before, before + 1)
            step_ratio = step[before] / (typical[before] + 0.5 * self._exposure[before])
            threshold = np.interp(step_ratio, (1.4, 2, 3, 6), (0.42, 0.3, 0.2, 0.1))
            if is_dissimilar(threshold) and (
                is_dissimilar(_MISMATCH_THRESHOLD) or not self._is_lighting_change(before)
            ):
                jumps.append(before + 1)
        return jumps

    def is_lesser_step(self, index: int, jumps: list[int]) -> bool:
        """Return whether an adjacent frame has a larger jump, so that one is a blend."""
        step = self._distances(1)
        return any(
            other in jumps and (step[index - 1], index) < (step[other - 1], other)
            for other in (index - 1, index + 1)
        )

    def _is_lighting_change(self, before: int) -> bool:
        """Return whether the frame after `before` differs from it only in lighting."""
        a, b = (self._coarse[index, 0].ravel() for index in (before, before + 1))
        return not self._blank[before : before + 2].any() and np.corrcoef(a, b)[0, 1] > 0.9

    def is_flash(self, index: int) -> bool:
        """Return whether a frame from just before `index` recurs just after it."""
        jump = self._distances(1)[index - 1]
        for lag in range(2, min(_FLASH_FRAMES + 2, self._count)):
            for before in range(max(0, index - lag), min(index, self._count - lag)):
                distance = self._distances(lag)[before]
                if distance < 0.3 * jump or (
                    distance < 0.7 * jump and not self._is_dissimilar(before, before + lag)
                ):
                    return True
        return False

    def find_gradual_transitions(self, jumps: list[int]) -> list[int]:
        """Return the midpoints of the ranges in which pixels move monotonically between scenes.

        Under motion, pixel values oscillate, so their path is longer than their net change.
        """
        taken = np.zeros(self._count, bool)
        jumped = np.cumsum(np.bincount(jumps, minlength=self._count))
        found = []
        for length in (length for length in _GRADUAL_FRAMES if length < self._count):
            direct, quarter = self._distances(length), length // 4
            quarters = [
                self._distances(quarter)[part * quarter :][: len(direct)] for part in range(4)
            ]
            path_ratio = (sum(quarters) + 1e-3) / (direct + 1e-3)
            scale = self._get_scale(length)
            likely = (
                (direct > 0.45 * scale)
                & (path_ratio < 1.45)
                & (np.max(quarters, axis=0) < 0.6 * direct)
            )
            likely &= jumped[length:] == jumped[:-length]
            starts = np.flatnonzero(likely)
            tried = np.zeros(self._count, bool)
            for start in starts[np.argsort(-(direct / path_ratio)[starts])].tolist():
                end = start + length
                if tried[start] or taken[start:end].any():
                    continue
                tried[max(0, start - quarter) : start + quarter] = True
                if self._is_transition(start, end, path_ratio[start]):
                    first, last = self._extend_transition(start, end)
                    taken[first:last] = True
                    found.append(self._find_midpoint(first, last))
        return found

    def _is_transition(self, start: int, end: int, path_ratio: float) -> bool:
        quarter = (end - start) // 4
        if sum(is_pan(*self._coarse[at : at + 2]) for at in range(start, end, quarter)) > 1:
            return False
        if self._blank[start] != self._blank[end]:
            return path_ratio < 1.2
        threshold = np.interp(path_ratio, (1.05, 1.45), (0.24, 0.42))
        return self._is_dissimilar(start, end, threshold)

    def _extend_transition(self, start: int, end: int) -> tuple[int, int]:
        """Return `start` and `end`, extended for as long as the same change continues."""
        direction = (self._coarse[end] - self._coarse[start]).ravel().astype(np.float32)
        radius = min(end - start, 24) + 8
        low, high = max(0, start - radius), min(self._count, end + radius + 1)
        progress = self._coarse[low:high].reshape(high - low, -1) @ direction
        min_rate = 0.25 * (progress[end - low] - progress[start - low]) / (end - start)
        while start - 2 >= low and progress[start - low] - progress[start - 2 - low] > 2 * min_rate:
            start -= 1
        while end + 2 < high and progress[end + 2 - low] - progress[end - low] > 2 * min_rate:
            end += 1
        return start, end

    def _find_midpoint(self, first: int, last: int) -> int:
        frames = self._coarse[first : last + 1]
        from_first, from_last = (
            np.abs(frames - end).sum(axis=(1, 2, 3)) for end in frames[[0, -1]]
        )
        return first + max(1, int(np.argmax(from_first > from_last)))

    def merge_fades(self, changes: list[ShotBoundary]) -> list[ShotBoundary]:
        """Merge the boundaries of a fade through black or white; drop a fade at either end."""
        dropped: set[ShotBoundary] = set()
        added = []
        for out, back in pairwise(changes):
            blank = out.frame + np.flatnonzero(self._blank[out.frame : back.frame])
            faded = "gradual" in (out.transition, back.transition)
            brief = 0 < len(blank) <= (25 if faded else _FLASH_FRAMES)
            if brief and back.frame - out.frame <= len(blank) + 48 * faded and out not in dropped:
                dropped |= {out, back}
                added.append(ShotBoundary(int(np.median(blank)), "gradual") if faded else back)
        for change, edge in zip(changes[:1] + changes[-1:], (0, self._count - 1), strict=False):
            if (
                change.transition == "gradual"
                and self._blank[edge]
                and abs(change.frame - edge) < 50
            ):
                dropped.add(change)
        return sorted({*(change for change in changes if change not in dropped), *added})
