"""Audio augmentation: short scenes mixed from labelled sounds.

Both classes get the same random pitch, reverb, equalisation, level, position and backgrounds, so
that a model can't learn recording conditions. Any sound may be cut in or out, as in edited
programmes, so that a sudden onset alone doesn't indicate an explosion.
"""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from analysis.decoding.audio import SAMPLE_RATE

SCENE_SAMPLES = 5 * SAMPLE_RATE
_FRAME_SAMPLES = SAMPLE_RATE // 5


class SceneMixer:
    def __init__(self, backgrounds: Sequence[np.ndarray], seed: Sequence[int]) -> None:
        self._backgrounds = backgrounds
        self._random = np.random.default_rng(seed)

    def mix_scene(self, event: np.ndarray) -> np.ndarray:
        """Return a scene with `event` at a random position, over up to two backgrounds."""
        random = self._random
        level_db = random.uniform(-38, -8)
        placed, loud_index = self._insert_event(self._shift_pitch(event))
        scene = scale_to_level(
            self._cut_randomly(self._apply_reverb_and_eq(placed), loud_index), level_db
        )
        for _ in range(random.choice(3, p=(0.2, 0.6, 0.2))):
            background = self._backgrounds[int(random.integers(len(self._backgrounds)))]
            looped = np.resize(np.roll(background, random.integers(len(background))), SCENE_SAMPLES)
            edited = self._cut_randomly(
                self._apply_reverb_and_eq(looped),
                int(random.integers(SCENE_SAMPLES - _FRAME_SAMPLES)),
            )
            scene += scale_to_level(edited, level_db - random.uniform(4, 25))
        return scene.clip(-1, 1).astype(np.float32)

    def _shift_pitch(self, samples: np.ndarray) -> np.ndarray:
        return np.asarray(signal.resample_poly(samples, 20, self._random.integers(17, 25)))

    def _cut_randomly(self, samples: np.ndarray, kept_index: int) -> np.ndarray:
        random = self._random
        if random.random() < 0.4:
            samples[: max(0, kept_index - int(random.uniform(0, 0.6) * SAMPLE_RATE))] = 0
        if random.random() < 0.3:
            samples[kept_index + int(random.uniform(0.6, 2) * SAMPLE_RATE) :] = 0
        return samples

    def _insert_event(self, event: np.ndarray) -> tuple[np.ndarray, int]:
        """Return the scene, and the sample index of a loud frame of `event` in it."""
        random = self._random
        # Crop a long event so that one of its loud frames falls inside the scene.
        loud = np.flatnonzero((power := _compute_frame_power(event)) >= power.max() / 4)
        loud_start = int(random.choice(loud)) * _FRAME_SAMPLES
        starts = [int(random.integers(SCENE_SAMPLES - 2 * _FRAME_SAMPLES)) - loud_start]
        if len(event) < SCENE_SAMPLES // 2 and random.random() < 0.3:
            period = int(random.uniform(0.1, 0.9) * SAMPLE_RATE)
            starts += [starts[0] + period * count for count in range(1, random.integers(2, 8))]
        scene = np.zeros(SCENE_SAMPLES)
        for start in starts:
            part = event[max(0, -start) : max(0, SCENE_SAMPLES - start)]
            scene[max(0, start) :][: len(part)] += part
        return scene, starts[0] + loud_start

    def _apply_reverb_and_eq(self, samples: np.ndarray) -> np.ndarray:
        """Return `samples` with random reverberation and equalisation."""
        random = self._random
        if random.random() < 0.35:
            decay = np.exp(-np.linspace(0, 7, int(random.uniform(0.15, 1.2) * SAMPLE_RATE)))
            impulse_response = random.normal(size=len(decay)) * decay
            impulse_response *= random.uniform(0.1, 1) / np.linalg.norm(impulse_response)
            impulse_response[0] = 1
            samples = signal.fftconvolve(samples, impulse_response)[:SCENE_SAMPLES]
        octaves = np.log2(np.fft.rfftfreq(SCENE_SAMPLES, 1 / SAMPLE_RATE).clip(min=62.5) / 62.5)
        gains_db = random.normal(0, 3.5, 8)
        gains_db[:2] -= random.choice((0, 0, 18)) * np.array((1, 0.4))
        gains_db[-1] -= random.choice((0, 0, 30))
        gains = 10 ** (np.interp(octaves, np.arange(8), gains_db) / 20)
        return np.fft.irfft(np.fft.rfft(samples) * gains, SCENE_SAMPLES)


def _compute_frame_power(samples: np.ndarray) -> np.ndarray:
    framed = np.pad(samples, (0, -len(samples) % _FRAME_SAMPLES)).reshape(-1, _FRAME_SAMPLES)
    return np.asarray(np.square(framed).mean(axis=1))


def scale_to_level(samples: np.ndarray, level_db: float) -> np.ndarray:
    """Return `samples` scaled so that their loudest 200 ms frame is at `level_db`."""
    return np.asarray(
        samples * 10 ** (level_db / 20) / np.sqrt(_compute_frame_power(samples).max() + 1e-10)
    )
