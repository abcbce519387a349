"""The corpus of the accuracy benchmarks, with cached features, models and reels."""

import hashlib
import inspect
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from analysis.core.concepts import CONCEPTS
from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from analysis.features.handcrafted import ARF, AUDIO_SVM
from analysis.features.handcrafted.extractors import HANDCRAFTED_EXTRACTORS
from analysis.models import STARTER, Model, load_model
from analysis.models.arf import Arf
from analysis.models.exchange import create_synthetic_features
from analysis.models.fusion import Fusion
from analysis.starter.examples import Example, ExampleLoader
from analysis.training import arf, folds, network
from analysis.training.corpus import CorpusItem, read_corpus
from analysis.training.learner import TrainingTask
from analysis.training.movies import TrainingMovie
from analysis.training.train import finalize_model
from benchmarks.accuracy.reels import ReelClip, build_labels, encode_reel, plan_reel

REEL_COUNT = 3


@dataclass(frozen=True)
class BenchmarkCorpus:
    directory: Path
    cache: Path

    @staticmethod
    def add_arguments(parser: ArgumentParser) -> None:
        parser.add_argument("corpus", type=Path)
        parser.add_argument("--cache", type=Path, default=Path("build/features"))

    @cached_property
    def starter(self) -> Fusion:
        model = load_model(STARTER.read_bytes())
        assert isinstance(model, Fusion)
        return model

    @cached_property
    def loader(self) -> ExampleLoader:
        return ExampleLoader(self.starter.settings, self.cache, None)

    @cached_property
    def _items(self) -> list[CorpusItem]:
        return read_corpus(self.directory)

    def list_items(self, is_held_out: bool) -> list[CorpusItem]:
        return [item for item in self._items if item.is_held_out == is_held_out]

    def load_arf_examples(self, is_held_out: bool) -> list[Example]:
        return self.loader.load_all(self.list_items(is_held_out), (ARF,))

    def load_audio_svm_examples(self, is_held_out: bool) -> list[Example]:
        """Return the audio files with only the features of `audio-svm`, so that no encoder runs."""
        blank, examples = create_synthetic_features(self.starter.settings), []
        for item in self.list_items(is_held_out):
            if (info := probe_media(item.path)).kind != "sound":
                continue
            decoder, extractor = Decoder(item.path, info), HANDCRAFTED_EXTRACTORS[AUDIO_SVM](info)
            for window in decoder.iter_windowed():
                extractor.add(window)
            features = replace(
                blank,
                info=info,
                duration_s=decoder.coverage.duration_s,
                audio_spans=decoder.coverage.audio_spans,
                handcrafted={AUDIO_SVM: extractor.finish()},
            )
            checksum = hashlib.sha256(item.path.read_bytes()).hexdigest()
            examples.append(Example(item, features, checksum))
        return examples

    def create_task(self, examples: Sequence[Example]) -> TrainingTask:
        return TrainingTask(
            "trial", folds.assign_folds([each.to_movie() for each in examples]), self.starter
        )

    def train_arf(self, concepts: Sequence[str] = CONCEPTS) -> Model:
        """Return `arf` trained on the starter's training data."""
        code = "".join(map(inspect.getsource, (arf, network, sys.modules[Arf.__module__])))
        digest = hashlib.sha256(f"{code}{concepts}".encode()).hexdigest()
        file = self.cache / f"arf-{digest[:16]}.safetensors"
        if not file.exists():
            task = self.create_task(self.load_arf_examples(is_held_out=False))
            file.write_bytes(finalize_model(task, arf.fit_model(task, concepts)).to_bytes())
        return load_model(file.read_bytes())

    @cached_property
    def reels(self) -> list[TrainingMovie]:
        """Reels spliced from the held-out groups."""
        held_out = self.loader.load_all(self.list_items(is_held_out=True))
        return [
            self.load_reel(f"reel-{seed}", plan_reel(held_out, seed)) for seed in range(REEL_COUNT)
        ]

    def write_reel(self, name: str, clips: Sequence[ReelClip]) -> Path:
        path = self.cache / f"{name}.mkv"
        if not path.exists():
            encode_reel(path, clips)
        return path

    def load_reel(self, name: str, clips: Sequence[ReelClip]) -> TrainingMovie:
        path = self.write_reel(name, clips)
        example = self.loader.load(CorpusItem(path, "reels", name, {}, is_held_out=True), (ARF,))
        duration_s = example.features.duration_s
        return TrainingMovie(
            example.checksum, name, duration_s, build_labels(clips), lambda: example.features
        )
