"""Procedural synthesis of training sounds.

The corpus has few gunshots and screams, and almost no singing, drums or applause. Positives and
negatives use the same techniques, so synthesis artefacts don't predict the label.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import signal

from analysis.core.concepts import VIOLENCE
from analysis.decoding.audio import SAMPLE_RATE
from analysis.training.corpus import CorpusItem

SOURCE = "synthetic"
_LENGTH_S = 4.0
_VOWELS = (
    (800, 1200, 2800),
    (500, 1900, 2600),
    (320, 2400, 3100),
    (480, 850, 2700),
    (350, 750, 2500),
)


def _get_sample_times(duration_s: float) -> np.ndarray:
    return np.arange(int(duration_s * SAMPLE_RATE)) / SAMPLE_RATE


def _sample_log_uniform(random: Generator, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _generate_smooth_noise(random: Generator, count: int, rate_hz: float) -> np.ndarray:
    """Return `count` samples of unit-scale noise that changes about `rate_hz` times a second."""
    knots = random.normal(size=int(count / SAMPLE_RATE * rate_hz) + 2)
    return np.interp(np.arange(count) / SAMPLE_RATE * rate_hz, np.arange(len(knots)), knots)


def _apply_bandpass(samples: np.ndarray, low_hz: float, high_hz: float) -> np.ndarray:
    sections = signal.butter(1, (low_hz, min(high_hz, 7900)), "band", fs=SAMPLE_RATE, output="sos")
    return np.asarray(signal.sosfilt(sections, samples))


def _normalise_peak(samples: np.ndarray) -> np.ndarray:
    return np.asarray(samples / (np.abs(samples).max() + 1e-9))


def _mix_hits(
    samples: np.ndarray, starts_s: np.ndarray, gains: np.ndarray | float = 1
) -> np.ndarray:
    hits = np.zeros(int(_LENGTH_S * SAMPLE_RATE))
    np.add.at(hits, (starts_s % _LENGTH_S * SAMPLE_RATE).astype(int), gains)
    return np.asarray(signal.fftconvolve(hits, samples)[: len(hits)])


def _synthesize_blast(random: Generator, decay_s: float, brightness_hz: float) -> np.ndarray:
    """Return noise with an instant attack, whose high frequencies decay first."""
    times = _get_sample_times(min(_LENGTH_S, 7 * decay_s))
    damping = random.uniform(0.15, 0.5)
    bands = (
        _apply_bandpass(random.normal(size=len(times)), hz / 1.5, hz * 1.5)
        * np.exp(-times / decay_s * (hz / 400) ** damping)
        * hz**-0.5
        / np.hypot(1, hz / brightness_hz)
        for hz in (60, 150, 400, 1000, 2400, 5500)
    )
    return _normalise_peak(_sum_padded(*bands))


def _synthesize_resonance(random: Generator, hz: float, decay_s: float, modes: int) -> np.ndarray:
    times = _get_sample_times(min(_LENGTH_S, 6 * decay_s))
    pitches = hz * np.cumprod([1, *random.uniform(1.2, 1.9, modes - 1)])[:, None]
    partials = np.sin(2 * np.pi * pitches * times) * np.exp(
        -times / decay_s * (pitches / hz) ** 0.5
    )
    return _normalise_peak(random.uniform(0.2, 1, modes) @ (partials * (pitches < 7500)))


def _sum_padded(*signals: np.ndarray) -> np.ndarray:
    length = max(map(len, signals))
    return np.sum([np.pad(samples, (0, length - len(samples))) for samples in signals], axis=0)


def _synthesize_voice(
    random: Generator, pitch_hz: np.ndarray, formants: np.ndarray, tilt: float
) -> np.ndarray:
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE
    count = min(30, int(7500 / pitch_hz.max()))
    source = sum(np.sin(n * phase) * n**-tilt for n in range(1, count + 1))
    source = source + _sample_log_uniform(random, 0.005, 0.15) * random.normal(size=len(phase))
    peaks = (signal.lfilter(*signal.iirpeak(hz, 5, SAMPLE_RATE), source) for hz in formants)
    return _normalise_peak(0.15 * source + sum(peaks))


def synthesize_gunfire(random: Generator) -> np.ndarray:
    crack = _synthesize_blast(
        random, _sample_log_uniform(random, 0.015, 0.07), _sample_log_uniform(random, 1500, 8000)
    )
    tail = _synthesize_blast(
        random, _sample_log_uniform(random, 0.15, 0.8), _sample_log_uniform(random, 500, 4000)
    )
    shot = _sum_padded(crack, _sample_log_uniform(random, 0.08, 0.7) * tail)
    starts_s = (
        np.zeros(1),
        np.cumsum(random.uniform(0.2, 0.9, random.integers(2, 5))),
        np.arange(random.integers(4, 25)) * random.uniform(0.06, 0.14),
    )[random.choice(3, p=(0.45, 0.25, 0.3))]
    return np.tanh(
        _normalise_peak(_mix_hits(shot, starts_s + 0.1)) * _sample_log_uniform(random, 0.8, 8)
    )


def synthesize_explosion(random: Generator) -> np.ndarray:
    boom = _synthesize_blast(
        random, _sample_log_uniform(random, 0.35, 1.3), _sample_log_uniform(random, 200, 2500)
    )
    boom *= np.exp(
        0.3 * _generate_smooth_noise(random, len(boom), _sample_log_uniform(random, 8, 60))
    )
    boom = _sum_padded(
        _normalise_peak(boom), random.random() * _synthesize_blast(random, 0.08, 3000)
    )
    return np.tanh(np.pad(boom, (SAMPLE_RATE // 5, 0)) * _sample_log_uniform(random, 1, 6))


def synthesize_scream(random: Generator) -> np.ndarray:
    """Return a high-pitched voice with a pitch glide and roughness."""
    count = len(_get_sample_times(random.uniform(0.6, 2.6)))
    along = np.linspace(0, 1, count)
    arch = np.interp(along, (0, 0.12, 0.5, 0.8, 1), random.normal((-0.4, 0, 0, -0.08, -0.4), 0.07))
    shake = _sample_log_uniform(random, 0.004, 0.05) * _generate_smooth_noise(
        random, count, _sample_log_uniform(random, 60, 300)
    )
    pitch_hz = _sample_log_uniform(random, 380, 1700) * np.exp(
        arch + shake + 0.025 * _generate_smooth_noise(random, count, 10)
    )
    voice = _synthesize_voice(
        random, pitch_hz, random.normal((1050, 1600, 3100), 130), random.uniform(0.3, 1)
    )
    voice *= 1 + random.uniform(0.1, 0.7) * _generate_smooth_noise(
        random, count, _sample_log_uniform(random, 70, 400)
    )
    return voice * np.interp(along, (0, 0.07, 0.8, 1), (0, 1, 0.8, 0))


def synthesize_singing(random: Generator) -> np.ndarray:
    """Return notes of a scale with vibrato, in one or three voices."""
    key_hz, size = _sample_log_uniform(random, 130, 700), random.uniform(0.95, 1.2)
    voices = []
    for interval in (0, -5, 4)[: random.choice((1, 1, 1, 3))]:
        notes: list[np.ndarray] = []
        last = 0
        while sum(len(note) for note in notes) < _LENGTH_S * SAMPLE_RATE:
            times, step = (
                _get_sample_times(_sample_log_uniform(random, 0.25, 2.5)),
                random.choice((0, 2, 4, 5, 7, 9)),
            )
            vibrato = random.uniform(0, 0.8) * np.sin(2 * np.pi * random.uniform(4.5, 7) * times)
            semitones = step + (last - step) * np.exp(-times / 0.04) + vibrato + interval
            pitch_hz = key_hz * 2 ** (
                (semitones + 0.15 * _generate_smooth_noise(random, len(times), 15)) / 12
            )
            note = _synthesize_voice(
                random, pitch_hz, size * random.choice(_VOWELS), random.uniform(0.6, 1.6)
            )
            notes.append(note * signal.windows.tukey(len(note), random.uniform(0.05, 0.4)))
            last = step
        voices.append(np.concatenate(notes))
    return _sum_padded(*voices)


def synthesize_drums(random: Generator) -> np.ndarray:
    times = _get_sample_times(0.5)
    sweep = np.cumsum(random.uniform(45, 140) * (1 + 1.5 * np.exp(-times / 0.02))) / SAMPLE_RATE
    kit = (
        np.sin(2 * np.pi * sweep) * np.exp(-times / _sample_log_uniform(random, 0.04, 0.15)),
        _sum_padded(
            _synthesize_resonance(random, 190, 0.05, 3),
            _apply_bandpass(_synthesize_blast(random, 0.12, 8000), 900, 7000),
        ),
        0.5
        * _normalise_peak(
            _apply_bandpass(
                _synthesize_blast(random, _sample_log_uniform(random, 0.05, 1), 8000), 5000, 7900
            )
        ),
        _synthesize_resonance(
            random, _sample_log_uniform(random, 80, 300), _sample_log_uniform(random, 0.08, 0.4), 4
        ),
    )
    beats_s = np.arange(0, _LENGTH_S, random.uniform(0.11, 0.3))
    patterns = [np.resize(random.random(8) < random.uniform(0.1, 0.7), len(beats_s)) for _ in kit]
    return _sum_padded(
        *(_mix_hits(drum, beats_s[on]) for drum, on in zip(kit, patterns, strict=True))
    )


def synthesize_applause(random: Generator) -> np.ndarray:
    hands = []
    for _ in range(int(_sample_log_uniform(random, 1, 25))):
        hz, rate_hz = _sample_log_uniform(random, 600, 2500), random.uniform(2.5, 6)
        clap = _apply_bandpass(
            _synthesize_blast(random, _sample_log_uniform(random, 0.006, 0.02), 8000), hz, 1.7 * hz
        )
        starts_s = np.cumsum(random.normal(1 / rate_hz, 0.02, int(_LENGTH_S * rate_hz)))
        hands.append(_mix_hits(clap, starts_s + random.random(), random.uniform(0.3, 1)))
    return _sum_padded(*hands)


def synthesize_knocks(random: Generator) -> np.ndarray:
    """Return resonant impacts, such as doors, steps, crockery and bells."""
    body = _synthesize_resonance(
        random, _sample_log_uniform(random, 70, 2000), _sample_log_uniform(random, 0.01, 0.5), 6
    )
    touch = _synthesize_blast(
        random, _sample_log_uniform(random, 0.004, 0.025), _sample_log_uniform(random, 500, 6000)
    )
    starts_s = np.arange(random.integers(1, 8)) * random.uniform(0.15, 0.7)
    return _mix_hits(_sum_padded(body, random.uniform(0.2, 2) * touch), starts_s + 0.1)


def synthesize_weather(random: Generator) -> np.ndarray:
    """Return slowly modulated noise without an onset, such as wind, surf, traffic or a crowd."""
    count, hz = int(_LENGTH_S * SAMPLE_RATE), _sample_log_uniform(random, 30, 1500)
    noise = _apply_bandpass(random.normal(size=count), hz, hz * _sample_log_uniform(random, 2, 20))
    return noise * np.exp(
        random.uniform(0.1, 1)
        * _generate_smooth_noise(random, count, _sample_log_uniform(random, 0.5, 3))
    )


def synthesize_whistle(random: Generator) -> np.ndarray:
    """Return a siren, alarm or whistle: the pitch of a scream, with regular modulation."""
    turns = _sample_log_uniform(random, 0.2, 6) * _get_sample_times(_LENGTH_S) * 2 * np.pi
    shape = (np.sin, signal.square, signal.sawtooth)[random.integers(3)]
    pitch_hz = _sample_log_uniform(random, 450, 2400) * np.exp(
        random.uniform(0, 0.35) * shape(turns)
    )
    return _synthesize_voice(random, pitch_hz, random.uniform(600, 3500, 2), random.uniform(0.8, 3))


# By generator: the concept that it produces, if any, and the number of items.
_GENERATORS: dict[Callable[[Generator], np.ndarray], tuple[str | None, int]] = {
    synthesize_gunfire: ("gunshots", 300),
    synthesize_explosion: ("explosions", 150),
    synthesize_scream: ("screams", 240),
    synthesize_singing: (None, 360),
    synthesize_drums: (None, 210),
    synthesize_applause: (None, 120),
    synthesize_knocks: (None, 150),
    synthesize_weather: (None, 90),
    synthesize_whistle: (None, 90),
}


def list_items() -> list[CorpusItem]:
    """Return the synthetic items. Each is its own group, and its path is `generator.seed`."""
    names = ("explosions", "fights", "fire", "gunshots", "screams")
    return [
        CorpusItem(
            Path(f"{generator.__name__.removeprefix('synthesize_')}.{seed}"),
            SOURCE,
            f"{generator.__name__.removeprefix('synthesize_')}.{seed}",
            {name: name == concept for name in names} | {VIOLENCE: concept is not None},
            is_held_out=False,
        )
        for generator, (concept, count) in _GENERATORS.items()
        for seed in range(count)
    ]


def synthesize_item(item: CorpusItem) -> np.ndarray:
    generator = next(
        generator
        for generator in _GENERATORS
        if generator.__name__.removeprefix("synthesize_") == item.path.stem
    )
    return generator(np.random.default_rng(int(item.path.suffix[1:])))
