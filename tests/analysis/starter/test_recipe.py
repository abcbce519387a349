"""Starter training from end to end, on a generated corpus and with stub encoders.

The stubs embed prompts in dimensions that hold only noise, so the zero-shot heads score at chance,
and any accuracy comes from the labels.
"""

import zlib
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.io import wavfile
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from analysis.core.feature_settings import Pretrained
from analysis.encoders import registry
from analysis.encoders.registry import EncoderSpec
from analysis.features.audio_pass import CELL_SAMPLES
from analysis.features.extract import FeatureExtractor
from analysis.features.recipes import RECIPES
from analysis.models import load_model
from analysis.models.exchange import export_model, unpack_export
from analysis.models.scoring import score_features
from analysis.starter import calibration, recipe, synthesis
from analysis.starter.__main__ import main
from tests.support import media

STUB_AUDIO = Pretrained("stub/audio", "0")
NOISE_SIZE = 4
ALL_ABSENT = ("", "violence;fights;explosions")
# By dataset: the suffix, and the present and absent concepts of its items in turn.
DATASETS = {
    "hockey-fights": ("png", [("violence;fights", ""), ALL_ABSENT] * 10),
    "surveillance-fights": ("png", [("violence;fights", ""), ALL_ABSENT] * 10),
    "staged-interactions": ("png", [("violence;fights", ""), ALL_ABSENT] * 10),
    "everyday-actions": ("png", [ALL_ABSENT] * 5),
    "everyday-photos": ("png", [ALL_ABSENT] * 5),
    "fire-frames": ("png", [ALL_ABSENT] * 2),
    "gun-photos": ("png", [ALL_ABSENT] * 2),
    "effects": ("wav", [("violence;explosions", "")] * 20),
    "sesa": ("wav", [("violence;explosions", ""), ALL_ABSENT] * 5),
    "esc10": ("wav", [ALL_ABSENT] * 5),
    "ambience": ("wav", [ALL_ABSENT] * 5),
    "librispeech": ("wav", [ALL_ABSENT] * 5),
    "music": ("wav", [ALL_ABSENT] * 5),
    "singing": ("wav", [ALL_ABSENT] * 5),
}


def hash_to_noise(data):
    return np.random.default_rng(zlib.crc32(data)).normal(size=NOISE_SIZE)


class StubEncoder:
    def __init__(self, checkpoint, device, weights_dir):
        pass

    @classmethod
    def load_text_tower(cls, checkpoint, weights_dir, use_int8):
        def embed_texts(texts):
            noise = [hash_to_noise(text.encode()) for text in texts]
            return torch.tensor(np.pad(noise, ((0, 0), (cls.size - NOISE_SIZE, 0)))).float()

        return embed_texts

    def to_embeddings(self, rows):
        embeddings = np.pad(normalize(rows), ((0, 0), (0, self.size - len(rows[0]))))
        embeddings[:, -NOISE_SIZE:] = [0.01 * hash_to_noise(row.tobytes()) for row in embeddings]
        return embeddings.astype(np.float16)


class ColourEncoder(StubEncoder):
    size, full_size = 768, (32, 32)

    def __call__(self, images, size, merges_tokens=False):
        return self.to_embeddings([np.mean(image, axis=(0, 1)) for image in images])


class ConstantActionEncoder(StubEncoder):
    size = 512

    def __call__(self, clips):
        return self.to_embeddings(np.ones((len(clips), 1)))


class SpectrumEncoder(StubEncoder):
    size, window_cells = 8 + NOISE_SIZE, 2

    def __call__(self, windows):
        spectra = np.abs(np.fft.rfft(np.reshape(windows, (-1, CELL_SAMPLES))))[:, 1:]
        return self.to_embeddings(spectra.reshape(len(spectra), 8, -1).mean(axis=2) + 1e-6)


def draw_colour(is_positive, random):
    return random.integers(30, 90, 3) + ((150, 0, 0) if is_positive else (0, 0, 150))


def draw_noise(is_positive, random):
    kernel = (1, -2, 1) if is_positive else np.hanning(12) / 3
    return np.convolve(random.normal(0, 0.05, 16_000), kernel, "same").astype(np.float32)


def write_item(path, is_positive, random):
    """Positives are red images and high-pitched noise; negatives are blue and low-pitched."""
    if path.suffix == ".png":
        Image.new("RGB", (32, 32), tuple(draw_colour(is_positive, random).tolist())).save(path)
    else:
        wavfile.write(path, 16_000, draw_noise(is_positive, random))
    return path


@pytest.fixture
def corpus(tmp_path):
    random = np.random.default_rng(0)
    for name, (suffix, labels) in DATASETS.items():
        (directory := tmp_path / "corpus" / name).mkdir(parents=True)
        rows = ["file,group,present,absent"]
        for index, (present, absent) in enumerate(labels):
            write_item(directory / f"{index}.{suffix}", bool(present), random)
            rows.append(f"{index}.{suffix},{index},{present},{absent}")
        (directory / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "corpus"


def write_programme(path, start_s, random):
    """Write 64 s of blue video with low-pitched noise, and a positive 8 s from `start_s`."""
    is_positive = np.isin(np.arange(64) - start_s, range(8))
    frames = np.repeat([draw_colour(each, random) for each in is_positive], 2, axis=0)
    audio = np.concatenate([draw_noise(each, random) for each in is_positive])
    wavfile.write(sound := path.with_suffix(".wav"), 16_000, audio)
    options = ("-i", sound, "-vf", "setpts=12.5*PTS", "-r", 2, "-c:v", "ffv1", "-c:a", "flac")
    return media.write_video(path, frames[:, None, None] + np.zeros((36, 64, 3)), *options)


@pytest.fixture
def programmes(tmp_path):
    (directory := tmp_path / "programmes").mkdir()
    random, rows = np.random.default_rng(2), ["file,start,end,concept,certainty"]
    for name, start_s in (("a-1.mkv", 8), ("a-2.mkv", 20), ("b.mkv", 40)):
        write_programme(directory / name, start_s, random)
        rows.append(f"{name},{start_s},{start_s + 8},violence,sure")
    (directory / "spans.csv").write_text("\n".join(rows))
    return directory


@pytest.fixture
def run_training(monkeypatch, programmes, tmp_path):
    """Return a function that runs the command with one added audio encoder."""
    monkeypatch.setattr("analysis.encoders.siglip.SiglipEncoder", ColourEncoder)
    monkeypatch.setattr("analysis.encoders.xclip.XclipEncoder", ConstantActionEncoder)
    monkeypatch.setitem(RECIPES, 5, replace(RECIPES[5], gate_threshold=-1))
    # With so few negatives, the zero-shot outputs' noise would use the whole false positive budget.
    monkeypatch.setattr(calibration, "_PRIOR_VIOLENCE_WEIGHTS", {"violence": 1.0})
    generators = {key: (concept, 1) for key, (concept, _) in synthesis._GENERATORS.items()}
    monkeypatch.setattr(synthesis, "_GENERATORS", generators)
    monkeypatch.setattr(recipe, "_SCENE_COUNTS", dict.fromkeys(recipe._SCENE_COUNTS, 1))

    def run_training(corpus):
        output = tmp_path / "tiny.safetensors"
        options = ["--cache", tmp_path / "cache", "--output", output]
        options += ["--audio-encoder", STUB_AUDIO.name]
        monkeypatch.setattr("sys.argv", ["starter", *map(str, [corpus, programmes, *options])])
        with threadpool_limits(1):
            main()
        return output.read_bytes()

    spec = EncoderSpec(STUB_AUDIO, f"{__name__}:SpectrumEncoder", SpectrumEncoder.size)
    registry.AUDIO_ENCODERS.append(spec)
    yield run_training
    registry.AUDIO_ENCODERS.remove(spec)


def test_a_starter_is_trained_exported_and_scores_new_files(
    run_training, corpus, starter, tmp_path, capsys
):
    model = load_model(unpack_export(export_model(run_training(corpus))))

    assert (model.name, model.settings.sound_encoder) == ("tiny", STUB_AUDIO)
    assert model.weights.keys() == starter.weights.keys()
    assert model.details["heads"] == starter.details["heads"]
    assert {"fights", "explosions"}.isdisjoint(model.details["description_only"])
    assert "fire" in model.details["description_only"]
    item_counts = [len(labels) for _, labels in DATASETS.values()]
    assert len(model.trained_on) == 3 + sum(count - round(count / 5) for count in item_counts)

    movies = model.details["development"]["violence_in_films"]
    assert list(movies) == ["pooled", "a", "b"]
    assert movies["pooled"]["average_precision"] > 0.9
    assert movies["pooled"]["scenes_found"] == 1

    metrics = model.details["development"]["concepts"]
    assert metrics["fights, picture"]["auc"] > 0.95
    assert metrics["explosions, sound"]["auc"] > 0.9
    assert "| fights, picture |" in capsys.readouterr().out

    extractor, random = FeatureExtractor(model.settings), np.random.default_rng(1)
    for name, concept in (("new.png", "fights"), ("new.wav", "explosions")):
        paths = (write_item(tmp_path / name, is_positive, random) for is_positive in (False, True))
        negative, positive = (score_features(model, extractor.extract(path)) for path in paths)
        assert negative.concepts[concept] < positive.concepts[concept]
        assert min(positive.concepts[concept], positive.violence) >= 0.5


def test_a_corpus_without_a_calibration_dataset_is_rejected(run_training, corpus):
    (corpus / "music/labels.csv").unlink()
    with pytest.raises(SystemExit, match="lacks the sets music"):
        run_training(corpus)
