"""Measure transcription against the same Whisper in Transformers.

    python -m benchmarks.speech SAMPLES [--only PART ...] [--model NAME] [--keep DIR]

With --keep, the reference's transcripts and times are saved there and reused. Leave it out to
compare speeds, which must come from one run.
"""

import argparse
import json
import tempfile
import wave
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from analysis.decoding.audio import SAMPLE_RATE
from analysis.decoding.subtitles.sidecar import read_sidecar
from analysis.speech import SpokenLine
from analysis.speech.checkpoints import DEFAULT_MODEL
from benchmarks import machine
from benchmarks.speech import engines, scores
from benchmarks.speech.engines import Engine, Run
from benchmarks.tables import print_table

MOVIES = {
    "tears-of-steel.mp4": "tears-of-steel.en.vtt",
    "elephants-dream.webm": "elephants-dream.en.srt",
}
NON_SPEECH_DIRECTORIES = ("music", "ambience", "effects")


class Benchmark:
    def __init__(self, args: argparse.Namespace) -> None:
        self._samples, self._model, self._cache = args.samples, args.model, args.keep
        self._is_verbose = args.verbose

    @cached_property
    def _product(self) -> Engine:
        return engines.load_product(self._model)

    @cached_property
    def _reference(self) -> Callable[[Path, str], list[SpokenLine]]:
        return engines.load_reference(self._model)

    def measure_sentences(self) -> None:
        paths = sorted((self._samples / "speech").glob("*.ogg"))
        runs = {p: (self._run_product(p), self._run_reference(p, p.name[:2])) for p in paths}
        languages = sorted({path.name[:2] for path in paths})
        rows = []
        for language in (*languages, ""):
            chosen = [path for path in paths if path.name.startswith(language)]
            texts = [path.with_suffix(".txt").read_text() for path in chosen]
            rates = (
                scores.measure_error_rate(texts, [_join_lines(runs[p][i].lines) for p in chosen])
                for i in (0, 1)
            )
            detected_count = sum(
                {line.language for line in runs[path][0].lines} == {path.name[:2]}
                for path in chosen
            )
            detected = f"{detected_count} of {len(chosen)}"
            rows.append([language or "all", *(f"{rate:.1%}" for rate in rates), detected])
        print_table(["Sentences", "WER", "Reference's WER", "Language right"], rows)

    def measure_movies(self) -> None:
        """Accuracy, line starts and speed, from one transcription by each engine."""
        directory, accuracy_rows, speed_rows = self._samples / "programmes", [], []
        for name, subtitles_name in MOVIES.items():
            cues = read_sidecar(directory / subtitles_name).cues
            run = self._run_product(directory / name)
            reference = self._run_reference(directory / name, "en")
            rates = (
                scores.measure_error_rate([_join_lines(cues)], [_join_lines(each.lines)])
                for each in (run, reference)
            )
            starts = scores.compare_starts(cues, run.lines)
            accuracy_rows.append(
                [
                    name,
                    *(f"{rate:.1%}" for rate in rates),
                    len(run.lines),
                    *(f"{sum(flags)} of {len(flags)}" for flags in starts),
                ]
            )
            for clock in ("wall_s", "cpu_s"):
                own_s, reference_s = getattr(run, clock), getattr(reference, clock)
                speed_rows.append(
                    [
                        name,
                        clock,
                        f"{own_s:.0f}",
                        f"{reference_s:.0f}",
                        f"{reference_s / own_s:.1f}",
                    ]
                )
        start_headings = ["Within 1 s: same first word", "Within 1 s: any shared word"]
        print_table(["Film", "WER", "Reference's WER", "Lines", *start_headings], accuracy_rows)
        print_table(["Film", "Clock", "Seconds", "Reference's", "Times faster"], speed_rows)

    def count_invented_lines(self) -> None:
        """Each directory is joined into one programme, with a second between its files."""
        rows = []
        for name in NON_SPEECH_DIRECTORIES:
            paths = sorted((self._samples / "corpus" / name).rglob("*.opus"))
            pause = np.zeros(SAMPLE_RATE, np.float32)
            clips = [engines.read_samples(path) for path in paths]
            minutes = sum(map(len, clips)) / SAMPLE_RATE / 60
            with tempfile.TemporaryDirectory() as directory:
                path = Path(directory, f"{name}.wav")
                _write_wave(path, (part for clip in clips for part in (clip, pause)))
                run = self._run_product(path)
            rate = 10 * len(run.lines) / minutes
            times = f"{run.wall_s:.0f}", f"{run.cpu_s:.0f}"
            rows.append([name, f"{minutes:.1f}", len(run.lines), f"{rate:.1f}", *times])
        print_table(["No speech", "Minutes", "Lines", "In 10 minutes", "wall_s", "cpu_s"], rows)

    def measure_memory(self) -> None:
        """The same speech, with 10 minutes and with 2 hours of other sound, in new processes."""
        speech = np.concatenate(
            [engines.read_samples(path) for path in sorted(self._samples.glob("speech/en-*.ogg"))]
        )
        noise = np.random.default_rng(0).normal(0, 0.01, 200 * SAMPLE_RATE)
        rows = []
        for repeat_count in (3, 36):
            with tempfile.TemporaryDirectory() as directory, ProcessPoolExecutor(1) as pool:
                path = Path(directory, "long.wav")
                _write_wave(path, [speech[: 10 * SAMPLE_RATE], noise] * repeat_count)
                peak_kb = pool.submit(engines.measure_peak_kb, self._model, path).result()
            rows.append([round(repeat_count * 210 / 60), round(peak_kb / 1024)])
        print_table(["Minutes", "Peak memory, MB"], rows)

    def _run_product(self, path: Path) -> Run:
        run = engines.time_engine(self._product, path)
        for line in run.lines if self._is_verbose else ():
            print(f"{path.name} {line.start_s:8.2f} {line.language} {line.text}", flush=True)
        return run

    def _run_reference(self, path: Path, language: str) -> Run:
        saved = self._cache and self._cache / f"{self._model}-{path.name}.json"
        if saved and saved.exists():
            lines, wall_s, cpu_s = json.loads(saved.read_text())
            return Run([SpokenLine(*line) for line in lines], wall_s, cpu_s)
        reference = self._reference  # loaded before the clock starts
        run = engines.time_engine(lambda path: reference(path, language), path)
        if saved:
            saved.parent.mkdir(parents=True, exist_ok=True)
            saved.write_text(json.dumps(run))
        return run


def _join_lines(lines: Iterable[tuple[float, float, str] | SpokenLine]) -> str:
    return " ".join(line[2] for line in lines)


def _write_wave(path: Path, blocks: Iterable[np.ndarray]) -> None:
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        for block in blocks:
            file.writeframes((block.clip(-1, 1) * 32767).astype("<i2").tobytes())


def main() -> None:
    parts = {
        "sentences": Benchmark.measure_sentences,
        "films": Benchmark.measure_movies,
        "invented": Benchmark.count_invented_lines,
        "memory": Benchmark.measure_memory,
    }
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("samples", type=Path, help="holds speech/, programmes/ and corpus/")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--keep", type=Path, help="a directory for the reference's results")
    parser.add_argument("--verbose", action="store_true", help="print each transcribed line")
    args = parser.parse_args()
    print(f"{machine.describe_machine()}, Whisper {args.model}\n", flush=True)
    benchmark = Benchmark(args)
    for name in args.only:
        parts[name](benchmark)


if __name__ == "__main__":
    main()
