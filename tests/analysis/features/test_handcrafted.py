"""The published systems' features, each against another implementation or a known answer."""

import numpy as np
import pytest
from scipy import fft, linalg, signal, stats
from skimage.feature import hog
from transformers.audio_utils import mel_filter_bank

from analysis.core.errors import FormatError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.spans import Span
from analysis.decoding.probe import probe_media
from analysis.features.extract import extract_handcrafted
from analysis.features.handcrafted import ARF, AUDIO_SVM, AUDIO_SVM_V1, HandcraftedFeatures, audio
from analysis.features.handcrafted.image import (
    COLOURS,
    compute_colour_fractions,
    compute_gradient_histogram,
)
from analysis.models import load_model
from analysis.models.audio_svm import MAX_SEGMENT_S, AudioSvm, compute_statistics, split_at_changes
from analysis.models.exchange import export_model, unpack_export
from tests.support import media

FRAMES = audio.apply_window(
    signal.lfilter([1], [1, -1.3, 0.8], np.random.default_rng(0).normal(size=(5, 640)))
)
SPECTRA = audio.compute_magnitudes(FRAMES)


def make_tone(hz, samples=640):
    return np.sin(2 * np.pi * hz * np.arange(samples) / 16_000 + 0.1)[None]


def extract_and_reload(path, key):
    return HandcraftedFeatures.from_bytes(
        extract_handcrafted(path, probe_media(path), key).to_bytes()
    )


def write_recording(tmp_path, formula, seconds):
    media.run_ffmpeg(
        "-f", "lavfi", "-i", f"aevalsrc='{formula}':s=16000:d={seconds}", tmp_path / "a.wav"
    )
    return tmp_path / "a.wav"


def test_gradients_agree_with_scikit_image():
    grey = media.make_texture(1, 120, 72).mean(axis=2).astype(np.float32)
    expected = hog(grey, 9, pixels_per_cell=(24, 40), cells_per_block=(3, 3), block_norm="L2")
    np.testing.assert_allclose(compute_gradient_histogram(grey), expected, atol=1e-3)


def test_each_colour_gets_its_own_name():
    from PIL.ImageColor import getrgb

    for name in COLOURS:
        rgb = np.array([getrgb("saddlebrown" if name == "brown" else name)], np.uint8)
        assert COLOURS[compute_colour_fractions(rgb).argmax()] == name
    flag = np.array([(0, 0, 200), (255, 255, 255), (255, 255, 255), (220, 0, 0)], np.uint8)
    fractions = {
        name: fraction
        for name, fraction in zip(COLOURS, compute_colour_fractions(flag), strict=True)
        if fraction
    }
    assert fractions == {"blue": 0.25, "white": 0.5, "red": 0.25}


def test_linear_prediction_solves_the_normal_equations():
    for frame, taps in zip(FRAMES, audio.compute_lpc(FRAMES, 16), strict=True):
        lags = np.correlate(frame, frame, "full")[len(frame) - 1 :]
        np.testing.assert_allclose(taps, -linalg.solve_toeplitz(lags[:16], lags[1:17]), atol=1e-5)


def test_line_spectral_pairs_are_the_roots_of_the_two_polynomials():
    taps = audio.compute_lpc(FRAMES, 16)
    for row, pairs in zip(taps, audio.compute_line_spectral_pairs(taps), strict=True):
        whole = np.r_[1, row, 0]
        angles = np.angle(np.r_[np.roots(whole + whole[::-1]), np.roots(whole - whole[::-1])])
        np.testing.assert_allclose(pairs, np.sort(angles[(angles > 1e-6) & (angles < 3.1415)]))


def test_mfcc_agrees_with_another_filter_bank_and_scipy():
    bands = mel_filter_bank(321, 26, 0, 8000, 16_000)
    expected = fft.dct(np.log(SPECTRA**2 @ bands), norm="ortho")[:, 1:13]
    np.testing.assert_allclose(audio.compute_mfcc(SPECTRA, 12), expected, atol=1e-3)


def test_every_descriptor_gives_the_frequency_of_a_tone():
    spectra = audio.compute_magnitudes(make_tone(2000))
    assert audio.compute_zero_crossing_rate(make_tone(2000)) == pytest.approx(0.25, abs=0.002)
    assert audio.compute_centroid(spectra) == pytest.approx(0.25)
    assert audio.compute_roll_off(spectra) == pytest.approx(0.25)
    assert audio.compute_roll_off(np.ones((1, 101))) == 0.9


def test_kurtosis_agrees_with_scipy():
    counts = np.array([3, 0, 7, 1, 9, 2])
    expected = stats.kurtosis(np.repeat(np.arange(6), counts), fisher=False)
    assert audio.compute_kurtosis(counts[None]) == pytest.approx(expected)


def test_normalised_flux_is_nil_for_a_steady_tone_and_two_for_a_new_one():
    spectra = audio.compute_magnitudes(
        np.vstack([make_tone(1000), make_tone(1000) / 2, make_tone(3000)])
    )
    assert audio.compute_normalised_flux(spectra) == pytest.approx([0, 2], abs=1e-9)


def test_energy_flux_is_the_squared_change_of_each_bins_energy():
    assert audio.compute_energy_flux(np.array([[1, 2], [1, 2], [3, 1]])).tolist() == [
        0,
        8**2 + 3**2,
    ]


def test_a_jump_in_level_raises_the_flux_statistic(tmp_path):
    def compute_f7(gain, key):
        path = write_recording(tmp_path, f"(random(0)-0.5)*if(between(t,5,5.4),1,{gain})", 10)
        return compute_statistics(extract_and_reload(path, key).audio.get_range(1, 9))[6]

    assert compute_f7(1, AUDIO_SVM) < 1.5
    assert compute_f7(0.01, AUDIO_SVM) > 10
    assert compute_f7(0.01, AUDIO_SVM_V1) < 2


def test_a_version_without_a_feature_key_reads_the_normalised_flux(tmp_path):
    weights = {"mean": np.zeros(8), "scale": np.ones(8), "vectors": np.eye(8)[[6]]}
    weights |= {"coefficients": np.ones(1), "bias": np.full(1, -1.5)}
    details = {"kernel": "linear", "gamma": 1, "offset": 0}
    path = write_recording(tmp_path, "(random(0)-0.5)*if(between(t,2,2.4),1,0.01)", 5)

    def load_svm(details):
        return load_model(AudioSvm("a", FeatureSettings(), (), weights, details).to_bytes())

    def compute_margin(model):
        rows = compute_statistics(
            extract_and_reload(path, model.handcrafted_key).audio.get_range(1, 4.6)
        )
        return model.compute_margins(rows[None])[0]

    stored, retrained = load_svm(details), load_svm(details | {"measures": AUDIO_SVM})
    assert (stored.kind, stored.handcrafted_key) == ("audio-svm", "audio-svm-1")
    assert compute_margin(stored) < 0 < compute_margin(retrained)
    assert (
        load_model(unpack_export(export_model(stored.to_bytes()))).handcrafted_key == "audio-svm-1"
    )
    with pytest.raises(FormatError, match="can't make the measures 'audio-svm-99'"):
        load_svm(details | {"measures": "audio-svm-99"})


def test_entropy_counts_the_parts_that_hold_the_energy():
    frames = np.array([[1.0] * 8, [1, 1, 1, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 5]])
    assert audio.compute_energy_entropy(frames, 4) == pytest.approx([2, 1, 0], abs=1e-6)


def test_the_eight_statistics_of_a_known_case():
    frames = np.array(
        [
            [1, 0.2, 0.1, 2, 0.1, 1, 0.2],
            [2, 0.4, 0.1, 4, 0.1, 1, 0.2],
            [6, 0.8, 0.4, 9, 0.4, 4, 0.8],
        ]
    )
    assert compute_statistics(frames) == pytest.approx([2, 3, 4, 5, 26 / 3, 2, 2, 2], rel=1e-4)


def test_frames_run_unbroken_across_the_windows_of_the_pass(tmp_path):
    audio = extract_and_reload(
        write_recording(tmp_path, "0.5*sin(2*PI*1000*t+0.1)", 6), AUDIO_SVM
    ).audio
    assert np.diff(audio.times_s) == pytest.approx(0.2)
    _, peak, amplitude, energy, crossings, flux, _ = audio.values[2:].astype(float).T
    assert peak / amplitude == pytest.approx(np.pi / 2, abs=0.02)
    assert energy == pytest.approx(0.125 * np.square(np.hamming(6400)).sum(), rel=0.01)
    assert (crossings, flux) == (pytest.approx(0.125, abs=0.001), pytest.approx(0, abs=1e-4))


def test_audio_is_cut_where_it_changes(tmp_path):
    path = write_recording(tmp_path, "if(between(t,3,6),random(0)-0.5,0.05*sin(1400*t))", 30)
    segments = list(split_at_changes(extract_and_reload(path, AUDIO_SVM).audio, Span(0, 30)))
    assert [segment.end_s for segment in segments[:2]] == pytest.approx([3, 6], abs=0.31)
    assert len(segments) == 5
    assert max(segment.duration_s for segment in segments) <= MAX_SEGMENT_S


def test_arf_features_of_a_movie(programme):
    handcrafted = extract_and_reload(programme, ARF)
    assert (handcrafted.video.values.shape, handcrafted.audio.values.shape) == (
        (150, 93),
        (150, 98),
    )
    np.testing.assert_allclose(handcrafted.video.times_s, handcrafted.audio.times_s)
    values = handcrafted.audio.values.astype(float)
    np.testing.assert_allclose(values[80, 49:], values[74:87, :49].var(axis=0), 0.05, 0.002)


def test_activity_counts_the_cuts_within_a_second(tmp_path):
    frames = np.concatenate(
        [media.make_pan_frames(seed, count, 0) for seed, count in enumerate((50, 20, 60))]
    )
    activity = extract_and_reload(media.write_video(tmp_path / "a.mp4", frames), ARF).video.values[
        :, -1
    ]
    assert activity[[10, 30, 60, 90, 120]].tolist() == [0, 1, 2, 1, 0]


def test_silence_has_finite_features(tmp_path):
    for key in (ARF, AUDIO_SVM):
        assert np.isfinite(
            extract_and_reload(write_recording(tmp_path, "0", 2), key).audio.values
        ).all()
