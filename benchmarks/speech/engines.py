"""The two transcribers under comparison. Each includes decoding the file, but not loading."""

import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from analysis.decoding.windows import AudioWindow
from analysis.speech import SpokenLine, find_main_language
from analysis.speech.conversion import locate_model
from analysis.speech.passages import MAX_PASSAGE_S, read_passages
from analysis.speech.recogniser import Recogniser
from mediaindex.core import config

type Engine = Callable[[Path], list[SpokenLine]]


class Run(NamedTuple):
    lines: list[SpokenLine]
    wall_s: float
    cpu_s: float


def time_engine(engine: Engine, path: Path) -> Run:
    wall_s, cpu_s = time.perf_counter(), time.process_time()
    lines = engine(path)
    return Run(lines, time.perf_counter() - wall_s, time.process_time() - cpu_s)


def load_product(model: str) -> Engine:
    recogniser = Recogniser(model, config.get_encoders_dir(), "cpu")

    def transcribe_file(path: Path) -> list[SpokenLine]:
        lines: list[SpokenLine] = []
        for passage in read_passages(path):
            lines += recogniser.transcribe_passage(passage, find_main_language(lines))
        return lines

    return transcribe_file


def load_reference(model: str) -> Callable[[Path, str], list[SpokenLine]]:
    """Transformers' defaults in float32: greedy, and sequential with timestamps past 30 s.

    It is given the language, which it would otherwise detect from a movie's opening music.
    """
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    directory = locate_model(model, config.get_encoders_dir())
    processor = transformers.WhisperProcessor.from_pretrained(directory)
    network = transformers.WhisperForConditionalGeneration.from_pretrained(
        directory, dtype=torch.float32
    )

    def transcribe_file(path: Path, language: str) -> list[SpokenLine]:
        samples = read_samples(path)
        is_long = len(samples) > MAX_PASSAGE_S * SAMPLE_RATE
        inputs = processor(
            samples,
            sampling_rate=SAMPLE_RATE,
            return_tensors="pt",
            truncation=False,
            padding="longest" if is_long else "max_length",
            return_attention_mask=True,
        )
        output = network.generate(
            **inputs,
            task="transcribe",
            language=language,
            return_timestamps=is_long,
            return_segments=True,
        )
        return [
            SpokenLine(
                float(segment["start"]),
                float(segment["end"]),
                processor.decode(segment["tokens"], skip_special_tokens=True).strip(),
                language,
            )
            for segment in output["segments"][0]
        ]

    return transcribe_file


def read_samples(path: Path) -> np.ndarray:
    decoder = Decoder(path, probe_media(path), decodes_video=False)
    windows = [each for each in decoder.iter_windowed() if isinstance(each, AudioWindow)]
    samples = np.zeros(windows[-1].start + len(windows[-1].samples), np.float32)
    for window in windows:
        samples[window.start :][: len(window.samples)] = window.samples
    return samples[: round(decoder.coverage.reached_s * SAMPLE_RATE)]


def measure_peak_kb(model: str, path: Path) -> int:
    load_product(model)(path)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
