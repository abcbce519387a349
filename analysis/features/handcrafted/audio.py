"""Standard audio descriptors. Inputs have the shape (frames, samples) or (frames, bins)."""

from functools import cache

import numpy as np
from numpy.polynomial.chebyshev import cheb2poly
from scipy.special import entr
from torchaudio.functional import create_dct, melscale_fbanks

from analysis.decoding.audio import SAMPLE_RATE

_EPSILON = 1e-12
_MEL_BANDS = 26


def apply_window(frames: np.ndarray) -> np.ndarray:
    return frames * np.hamming(frames.shape[1])


def compute_magnitudes(frames: np.ndarray) -> np.ndarray:
    return np.abs(np.fft.rfft(frames))


def compute_zero_crossing_rate(frames: np.ndarray) -> np.ndarray:
    return np.diff(frames < 0).mean(axis=1)


def compute_energy_entropy(frames: np.ndarray, parts: int) -> np.ndarray:
    """Return the entropy in bits: highest for a steady signal, and low for a burst."""
    energies = np.square(frames).reshape(len(frames), parts, -1).sum(axis=2) + _EPSILON
    return entr(_normalise_rows(energies)).sum(axis=1) / np.log(2)


def compute_centroid(spectra: np.ndarray) -> np.ndarray:
    """Return the spectral centroid, as a fraction of the Nyquist frequency."""
    return _normalise_rows(spectra) @ np.linspace(0, 1, spectra.shape[1])


def compute_kurtosis(spectra: np.ndarray) -> np.ndarray:
    """Return the kurtosis of the frequencies, weighted by magnitude."""
    squares = (np.linspace(0, 1, spectra.shape[1]) - compute_centroid(spectra)[:, None]) ** 2
    second, fourth = (
        (_normalise_rows(spectra) * moment).sum(axis=1) for moment in (squares, squares**2)
    )
    return fourth / (second**2 + _EPSILON)


def compute_roll_off(spectra: np.ndarray, fraction: float = 0.9) -> np.ndarray:
    """Return the frequency below which `fraction` of the magnitude lies, relative to Nyquist."""
    return (_normalise_rows(spectra).cumsum(axis=1) >= fraction).argmax(axis=1) / (
        spectra.shape[1] - 1
    )


def compute_energy_flux(spectra: np.ndarray) -> np.ndarray:
    """Return the summed squared change in bin energy, for every frame but the first."""
    return np.square(np.diff(spectra**2, axis=0)).sum(axis=1)


def compute_normalised_flux(spectra: np.ndarray) -> np.ndarray:
    """Return the flux of the normalised power spectra, for every frame but the first."""
    return np.square(np.diff(_normalise_rows(spectra**2), axis=0)).sum(axis=1)


def compute_mfcc(spectra: np.ndarray, count: int) -> np.ndarray:
    """Return `count` coefficients, excluding the zeroth, which is the loudness."""
    bands, cosines = _build_mel_bases(spectra.shape[1], count + 1)
    return np.log(spectra**2 @ bands + 1e-10) @ cosines[:, 1:]


def compute_lpc(frames: np.ndarray, order: int) -> np.ndarray:
    """Return a1... of each frame's whitening filter 1 + a1/z + ..., by Levinson's recursion."""
    power = np.abs(np.fft.rfft(frames, 2 * frames.shape[1])) ** 2
    lags = np.fft.irfft(power)[:, : order + 1]
    # A little white noise keeps the equations solvable for silence and pure tones.
    error = lags[:, 0] * (1 + 1e-9) + _EPSILON
    taps = np.zeros_like(lags)
    taps[:, 0] = 1
    for step in range(1, order + 1):
        reflection = -(taps[:, :step] * lags[:, step:0:-1]).sum(axis=1) / error
        taps[:, : step + 1] += reflection[:, None] * taps[:, step::-1]
        error *= 1 - reflection**2
    return taps[:, 1:]


def compute_line_spectral_pairs(taps: np.ndarray) -> np.ndarray:
    """Return ascending angles in (0, pi), for an even number of prediction coefficients."""
    whole, half = np.pad(taps, ((0, 0), (1, 1))), taps.shape[1] // 2
    whole[:, 0] = 1
    angles = []
    for sign in (1, -1):
        # Divide out the fixed root at -1 or 1. What is left is a polynomial in the cosine.
        signs = (-sign) ** np.arange(whole.shape[1])
        mirrored = ((whole + sign * whole[:, ::-1]) * signs).cumsum(axis=1) * signs
        powers = mirrored[:, half::-1] * np.r_[1, [2] * half] @ _build_chebyshev_matrix(half)
        companion = np.tile(np.eye(half, k=-1), (len(taps), 1, 1))
        companion[:, :, -1] = -powers[:, :-1] / powers[:, -1:]
        angles.append(np.arccos(np.linalg.eigvals(companion).real.clip(-1, 1)))
    return np.sort(np.hstack(angles), axis=1)


@cache
def _build_chebyshev_matrix(degree: int) -> np.ndarray:
    """Return a matrix whose row n expresses cos(nx) as a polynomial in cos(x)."""
    units = enumerate(np.eye(degree + 1))
    return np.array([np.pad(cheb2poly(unit), (0, degree - n)) for n, unit in units])


def _normalise_rows(rows: np.ndarray) -> np.ndarray:
    return rows / (rows.sum(axis=1, keepdims=True) + _EPSILON**2)


@cache
def _build_mel_bases(bins: int, coefficients: int) -> tuple[np.ndarray, np.ndarray]:
    bands = melscale_fbanks(bins, 0, SAMPLE_RATE / 2, _MEL_BANDS, SAMPLE_RATE)
    return bands.numpy(), create_dct(coefficients, _MEL_BANDS, "ortho").numpy()
