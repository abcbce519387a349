"""Train both published systems on labelled films, and score each film with that film left out."""

from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from analysis.core.series import Series
from analysis.features.handcrafted import ARF, AUDIO_SVM
from analysis.models import STARTER, Model, load_model
from analysis.models.scoring import score_features
from analysis.starter.evaluation import format_tables
from analysis.starter.examples import ExampleLoader
from analysis.starter.programme_metrics import evaluate_programmes
from analysis.starter.programmes import Programme, load_programmes
from analysis.training import arf, audio_svm, folds
from analysis.training.evaluation import Metrics
from analysis.training.learner import FitResult, TrainingTask
from analysis.training.train import finalize_model

type FitModel = Callable[[TrainingTask], FitResult]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("programmes", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("build/features"))
    parser.add_argument("--rows", type=int, default=arf.MAX_ROWS, help="per network of `arf`")
    args = parser.parse_args()

    starter = load_model(STARTER.read_bytes())
    loader = ExampleLoader(starter.settings, args.cache, None)
    programmes = load_programmes(args.programmes, loader, (ARF, AUDIO_SVM))
    fit_arf = partial(arf.fit_model, max_rows=args.rows)
    fit_violence = partial(fit_arf, concepts=())
    evaluate = partial(_evaluate_learner, starter)
    rows = {
        "starter": starter.details["development"]["violence_in_films"]["pooled"],
        "audio-svm": evaluate(audio_svm.fit_model, programmes),
        "arf": evaluate(fit_arf, programmes),
        "arf, no concepts": evaluate(fit_violence, programmes),
        "arf, no concepts, standardised by film": evaluate(
            fit_violence, list(map(_standardise_features, programmes))
        ),
        "arf, no concepts, on its training films": evaluate(fit_violence, programmes, False),
    }
    print(format_tables({"violence_in_films": rows}))


def _evaluate_learner(
    starter: Model, fit: FitModel, programmes: Sequence[Programme], leaves_out: bool = True
) -> Metrics:
    def train_without(group: str | None) -> Model:
        movies = [each.to_movie() for each in programmes if each.group != group]
        task = TrainingTask("trial", folds.assign_folds(movies), starter)
        return finalize_model(task, fit(task))

    left_out = {each.group: each.group if leaves_out else None for each in programmes}
    models = {group: train_without(group) for group in set(left_out.values())}
    scored = [
        (each, score_features(models[left_out[each.group]], each.example.features))
        for each in programmes
    ]
    metrics: Metrics = evaluate_programmes(scored)["violence_in_films"]["pooled"]
    return metrics


def _standardise_features(programme: Programme) -> Programme:
    """Give each of `arf`'s features zero mean and unit variance within the programme."""

    def standardise_series(series: Series) -> Series:
        values = series.values.astype(np.float32)
        return Series(series.times_s, (values - values.mean(0)) / values.std(0).clip(min=1e-6))

    features = programme.example.features
    stored = features.get_handcrafted(ARF)
    standardised = replace(
        stored, video=standardise_series(stored.video), audio=standardise_series(stored.audio)
    )
    example = replace(programme.example, features=features.with_handcrafted(standardised))
    return replace(programme, example=example)


if __name__ == "__main__":
    main()
