"""Time feature extraction on each file, with the features that each model kind requires."""

import argparse
import time
from pathlib import Path
from statistics import median

from analysis.core.feature_settings import FeatureSettings
from analysis.features.extract import FeatureExtractor
from analysis.features.handcrafted import ARF, AUDIO_SVM
from benchmarks import machine
from benchmarks.tables import print_table

HANDCRAFTED_FEATURES = {"fusion": [], "audio-svm": [AUDIO_SVM], "arf": [ARF]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()

    extractor = FeatureExtractor(FeatureSettings())
    print(f"{machine.describe_machine()}; encoders on {extractor.device}; median of {args.runs}\n")
    print_table(
        ("File", *(f"`{kind}`" for kind in HANDCRAFTED_FEATURES)),
        (_measure_file(extractor, path, args.runs) for path in args.files),
    )


def _measure_file(extractor: FeatureExtractor, path: Path, runs: int) -> tuple[str, ...]:
    def time_extraction(keys: list[str]) -> float:
        started_at = time.perf_counter()
        extractor.extract(path, handcrafted_keys=keys)
        return time.perf_counter() - started_at

    interleaved = [[*map(time_extraction, HANDCRAFTED_FEATURES.values())] for _ in range(runs)]
    times_s = [*map(median, zip(*interleaved, strict=True))]
    return f"`{path.name}`", *(f"{each:.1f} s, {each / times_s[0]:.2f}" for each in times_s)


if __name__ == "__main__":
    main()
