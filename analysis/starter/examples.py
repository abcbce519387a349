"""Loading of corpus items as examples, through the same extraction as indexing."""

import hashlib
import inspect
import zlib
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal

import numpy as np
from rich.console import Console
from rich.progress import track

from analysis.core.errors import MediaError, TrainingError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.spans import Span
from analysis.decoding.audio import SAMPLE_RATE, AudioChunk, downmix_to_mono
from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from analysis.decoding.windows import WINDOW_SAMPLES, AudioWindow
from analysis.features.extract import FeatureExtractor, extract_handcrafted
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.record import Features
from analysis.models.heads import Modality
from analysis.starter import degradation, mixing, synthesis
from analysis.training.corpus import CorpusItem
from analysis.training.movies import SpanLabel, TrainingMovie


@dataclass(frozen=True)
class Example:
    item: CorpusItem
    features: Features
    checksum: str = ""
    """The checksum of the item's file; empty for an augmented copy."""
    augmentation: Literal["mixed", "degraded", "excerpt"] | None = None

    @property
    def is_mixed(self) -> bool:
        return self.augmentation == "mixed"

    @property
    def is_real(self) -> bool:
        """Whether it is used in calibration and evaluation, beside training."""
        return self.item.source != synthesis.SOURCE and self.augmentation in (None, "mixed")

    @property
    def modality(self) -> Modality:
        """The modality that its labels train. A video's audio would only identify its dataset."""
        return "audio" if self.features.info.kind == "sound" else "video"

    def to_movie(self) -> TrainingMovie:
        item, whole = self.item, Span(0.0, self.features.duration_s)
        labels = [SpanLabel(whole, name, present) for name, present in item.labels.items()]
        group = f"{item.source}/{item.group}"
        return TrainingMovie(self.checksum, group, whole.end_s, labels, lambda: self.features)


class ExampleLoader:
    """Extracts the features of corpus items, and caches them under `cache`."""

    def __init__(self, settings: FeatureSettings, cache: Path, weights_dir: Path | None) -> None:
        self._settings, self._weights_dir = settings, weights_dir
        self._cache = cache / settings.key
        self._cache.mkdir(parents=True, exist_ok=True)

    @cached_property
    def extractor(self) -> FeatureExtractor:
        return FeatureExtractor(self._settings, self._weights_dir)

    def load_all(self, items: Sequence[CorpusItem], keys: Sequence[str] = ()) -> list[Example]:
        return self._map_with_progress(lambda item: self.load(item, keys), items, "Reading")

    def load(self, item: CorpusItem, keys: Sequence[str] = ()) -> Example:
        try:
            checksum = hashlib.sha256(item.path.read_bytes()).hexdigest()
            stored = self._get_or_create(checksum, lambda: self.extractor.extract(item.path))
            features = Features.from_bytes(stored)

            def load_handcrafted(key: str) -> HandcraftedFeatures:
                name, info = f"{checksum}-{key}", features.info
                return HandcraftedFeatures.from_bytes(
                    self._get_or_create(name, lambda: extract_handcrafted(item.path, info, key))
                )

            return Example(item, features.with_handcrafted(*map(load_handcrafted, keys)), checksum)
        except (MediaError, OSError) as error:
            raise TrainingError(f"{item.path}: {error}") from error

    def degrade_copies(self, examples: Sequence[Example]) -> list[Example]:
        """Return each of `examples` as a worn print or a dark transfer."""
        recipe = hashlib.sha256(inspect.getsource(degradation).encode()).hexdigest()[:16]

        def degrade_copy(example: Example) -> Example:
            degrade_frame = degradation.FrameDegrader(seed=int(example.checksum, 16))
            stored = self._get_or_create(
                f"{recipe}-{example.checksum}",
                lambda: self.extractor.extract(example.item.path, augment_frame=degrade_frame),
            )
            return Example(example.item, Features.from_bytes(stored), augmentation="degraded")

        return self._map_with_progress(degrade_copy, examples, "Degrading")

    def mix_scenes(
        self, events: Sequence[CorpusItem], backgrounds: Sequence[Example]
    ) -> list[Example]:
        """Mix each of `events` over `backgrounds`. A repeated event gets a different scene."""
        load_backgrounds = cache(
            lambda: [load_audio(background.item) for background in backgrounds]
        )
        event_audio, template = (
            cache(lambda index: load_audio(events[index])),
            backgrounds[0].features,
        )
        first_indices = {item.path: index for index, item in reversed(list(enumerate(events)))}
        code = inspect.getsource(mixing) + inspect.getsource(synthesis)
        recipe = hashlib.sha256(
            (code + "".join(background.checksum for background in backgrounds)).encode()
        )

        def mix_scene(index: int) -> Example:
            item, first = events[index], first_indices[events[index].path]
            seed = (index - first, zlib.crc32(f"{item.source}/{item.path.name}".encode()))
            stored = self._get_or_create(
                f"{recipe.hexdigest()[:16]}-{item.source}-{item.group}-{item.path.name}-{seed[0]}",
                lambda: self._embed_audio(
                    mixing.SceneMixer(load_backgrounds(), seed).mix_scene(event_audio(first)),
                    template,
                ),
            )
            return Example(item, Features.from_bytes(stored), augmentation="mixed")

        return self._map_with_progress(mix_scene, range(len(events)), "Mixing")

    def _embed_audio(self, samples: np.ndarray, template: Features) -> Features:
        event_audio = self.extractor.create_audio_pass()
        for start in range(0, len(samples), WINDOW_SAMPLES):
            event_audio.add(AudioWindow(start, samples[start : start + WINDOW_SAMPLES]))
        vectors, loudness_db = event_audio.finish(lambda: None)
        whole = Span(0.0, len(samples) / SAMPLE_RATE)
        return replace(
            template,
            duration_s=whole.end_s,
            shots=[template.shots[0]._replace(end_s=whole.end_s)],
            audio_spans=[whole],
            audio=vectors,
            loudness_db=loudness_db,
        )

    def _get_or_create(
        self, name: str, create: Callable[[], Features | HandcraftedFeatures]
    ) -> bytes:
        file = self._cache / name.replace("/", "-")
        if not file.exists():
            with NamedTemporaryFile(dir=self._cache, delete=False) as temporary:
                temporary.write(create().to_bytes())
            Path(temporary.name).replace(file)
        return file.read_bytes()

    def _map_with_progress[In, Out](
        self, function: Callable[[In], Out], inputs: Sequence[In], description: str
    ) -> list[Out]:
        # One short file can't keep every inference thread busy.
        with ThreadPoolExecutor(self.extractor.device.thread_count + 1) as pool:
            results: Iterable[Out] = pool.map(function, inputs)
            console = Console(stderr=True)
            return list(
                track(results, description, total=len(inputs), console=console, transient=True)
            )


def load_audio(item: CorpusItem) -> np.ndarray:
    if item.source == synthesis.SOURCE:
        return synthesis.synthesize_item(item)
    chunks = Decoder(item.path, probe_media(item.path))
    return downmix_to_mono(
        np.concatenate([chunk.samples for chunk in chunks if isinstance(chunk, AudioChunk)])
    )
