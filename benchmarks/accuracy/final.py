"""The shipped starter's metrics on the held-out groups. Never tune on these."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from analysis.core.concepts import THRESHOLD, VIOLENCE
from analysis.core.tracks import get_cell_slice
from analysis.models import Model
from analysis.models.scoring import score_features
from analysis.starter import evaluation, recipe
from analysis.starter.examples import Example
from analysis.training.evaluation import evaluate_movies, score_movies
from benchmarks.accuracy import reels
from benchmarks.accuracy.corpus import BenchmarkCorpus
from benchmarks.accuracy.development import FIGHT_DATASETS, compute_peaks
from benchmarks.tables import print_table


def print_report(corpus: BenchmarkCorpus, negative_movies: Sequence[Path]) -> None:
    model, held_out = (
        corpus.starter,
        recipe.load_examples(corpus.list_items(True), corpus.loader),
    )
    plain = [each for each in held_out if not each.is_mixed]
    print("Set aside\n")
    print(
        evaluation.format_tables(evaluation.evaluate_examples((model, each) for each in held_out))
    )
    _print_official_test(model, [each for each in plain if each.item.source == "sesa"])
    _print_reels(corpus)
    _print_negative_movies(corpus, plain, negative_movies)
    _print_spliced_clips(corpus, [each for each in plain if each.item.source in FIGHT_DATASETS])


def _print_official_test(model: Model, examples: Sequence[Example]) -> None:
    predicted = compute_peaks(model, [each.to_movie() for each in examples]) >= THRESHOLD
    is_correct = predicted == [each.item.labels[VIOLENCE] for each in examples]
    print(f"Accuracy on the {len(examples)} sounds of sesa's test split: {is_correct.mean():.1%}\n")


def _print_reels(corpus: BenchmarkCorpus) -> None:
    def build_row(model: Model) -> tuple[object, ...]:
        values = evaluate_movies(score_movies(model, corpus.reels))["violence"]
        return model.kind, *values["frames"].values(), values["average_precision"]

    print_table(
        ("Reels", "Precision", "Recall", "F-score", "Average precision"),
        map(build_row, (corpus.starter, corpus.train_arf())),
    )


def _print_negative_movies(
    corpus: BenchmarkCorpus, examples: Sequence[Example], movies: Sequence[Path]
) -> None:
    def build_row(path: Path) -> tuple[object, ...]:
        features = corpus.loader.extractor.extract(path)
        flagged_s = sum(
            s.end_s - s.start_s for s in score_features(corpus.starter, features).segments
        )
        return path.name, f"{features.duration_s:.0f} s", f"{flagged_s / features.duration_s:.1%}"

    items = reels.plan_reel(examples, seed=0, violent_fraction=0)
    print_table(
        ("Calm", "Length", "Flagged"), map(build_row, (corpus.write_reel("calm", items), *movies))
    )


def _print_spliced_clips(corpus: BenchmarkCorpus, clips: Sequence[Example]) -> None:
    """Measure the cost of frame sampling: fight clips in one reel, against each clip alone."""
    clips = sorted(clips, key=lambda clip: clip.checksum)
    model, reel = corpus.starter, corpus.load_reel("fights", [reels.ReelClip(c) for c in clips])
    track = model.predict(reel.load()).video
    spliced = np.array(
        [track[get_cell_slice(label.span, len(track))].max() for label in reel.labels]
    )
    alone = np.array([np.nanmax(model.predict(clip.features).video) for clip in clips])
    targets = np.array([clip.item.labels[VIOLENCE] for clip in clips])
    sources = np.array([clip.item.source for clip in clips])
    print_table(
        ("AUC by picture", "Clips", "Each alone", "In one reel"),
        (
            (
                name,
                own.sum(),
                *(f"{roc_auc_score(targets[own], s[own]):.3f}" for s in (alone, spliced)),
            )
            for name, own in (*((s, sources == s) for s in FIGHT_DATASETS), ("All", sources != ""))
        ),
    )
