"""Reproduce the two papers' tables on a corpus. The results are not comparable with theirs."""

from argparse import ArgumentParser
from collections.abc import Sequence
from dataclasses import replace

from sklearn.metrics import balanced_accuracy_score
from sklearn.svm import SVC

from analysis.core.concepts import CONCEPTS
from analysis.models import Model
from analysis.models.audio_svm import AudioSvm, to_log_scale
from analysis.training import audio_svm, metrics
from analysis.training.evaluation import Metrics, evaluate_movies, score_movies
from analysis.training.movies import TrainingMovie
from benchmarks.accuracy.corpus import BenchmarkCorpus
from benchmarks.tables import print_table

FEATURES = {
    "f1, entropy, max / mean": 22.5,
    "f2, entropy, max / median": 25.5,
    "f3, amplitude, max / mean": 28.5,
    "f4, energy, mean": 29,
    "f5, energy, variance": 21.5,
    "f6, zero crossings, max / mean": 23.5,
    "f7, flux, max / mean": 20.5,
    "f8, roll-off, max / mean": 24.5,
}
F_SCORES = dict(
    zip(CONCEPTS, (0.12, 0.01, 0.19, 0.11, 0.19, 0.26, 0.24, 0.09, 0.12, 0.12), strict=True)
)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    BenchmarkCorpus.add_arguments(parser)
    reports = {"audio-svm": _print_audio_svm, "arf": _print_arf}
    parser.add_argument("--kind", choices=reports, help="default: both")
    args = parser.parse_args()
    corpus = BenchmarkCorpus(args.corpus, args.cache)
    for kind in [args.kind] if args.kind else reports:
        reports[kind](corpus)


def _print_audio_svm(corpus: BenchmarkCorpus) -> None:
    task, test_task = (
        corpus.create_task(corpus.load_audio_svm_examples(is_held_out))
        for is_held_out in (False, True)
    )
    training, test = (
        audio_svm.SegmentDataset.from_task(task),
        audio_svm.SegmentDataset.from_task(test_task),
    )

    def measure_feature_error(column: int) -> str:
        rows, test_rows = (to_log_scale(each.rows[:, [column]]) for each in (training, test))
        svm = SVC(class_weight="balanced").fit(rows, training.violent)
        return f"{1 - balanced_accuracy_score(test.violent, svm.predict(test_rows)):.1%}"

    print_table(
        ("Feature alone", "Error here", "Published"),
        (
            (name, measure_feature_error(n), f"{error}%")
            for n, (name, error) in enumerate(FEATURES.items())
        ),
    )

    def with_kernel(kernel: str) -> tuple[object, ...]:
        model = audio_svm.fit_model(task, [kernel]).model
        assert isinstance(model, AudioSvm)
        predicted = model.compute_margins(test.rows) > 0
        precision, recall, _ = metrics.compute_binary_metrics(test.violent, predicted)
        rates = balanced_accuracy_score(test.violent, predicted), recall, precision or 0
        published = "85.5%, 90.5%, 82.4%" if kernel == "poly" else ""
        return kernel, f"{model.details['cost']:g}", *(f"{x:.1%}" for x in rates), published

    print_table(
        ("Kernel", "C", "Accuracy", "Recall", "Precision", "Published"),
        map(with_kernel, audio_svm.KERNELS),
    )


def _print_arf(corpus: BenchmarkCorpus) -> None:
    model, clips = (
        corpus.train_arf(),
        [each.to_movie() for each in corpus.load_arf_examples(is_held_out=True)],
    )
    concepts = _compute_metrics(model, clips)["concepts"]
    print_table(
        ("Concept", "F-score here", "Published"),
        (
            (name, concepts.get(name, {}).get("f_score", "no labels"), f)
            for name, f in F_SCORES.items()
        ),
    )

    def build_violence_row(name: str, variant: Model, published: str) -> tuple[object, ...]:
        on_clips, on_reels = (
            _compute_metrics(variant, movies)["violence"] for movies in (clips, corpus.reels)
        )
        best_f = on_reels["best_unsegmented_f_score"]
        at_threshold = " / ".join(f"{x or 0:.2f}" for x in on_reels["frames"].values())
        precisions = on_clips["average_precision"], on_reels["average_precision"]
        return name, *precisions, at_threshold, best_f, published

    unsmoothed = replace(model, details=model.details | {"smoothing_frames": 1})
    print_table(
        ("Violence", "AP, clips", "AP, reels", "P / R / F, reels", "Best F, reels", "Published"),
        [
            build_violence_row("No median filter", unsmoothed, "0.23 / 0.41 / 0.30"),
            build_violence_row("As published", model, "0.27 / 0.46 / 0.34"),
            build_violence_row("No concepts", corpus.train_arf(concepts=()), ""),
        ],
    )


def _compute_metrics(model: Model, movies: Sequence[TrainingMovie]) -> Metrics:
    return evaluate_movies(score_movies(model, movies))


if __name__ == "__main__":
    main()
