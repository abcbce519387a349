"""Training of the three model kinds on linearly separable synthetic clips."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from analysis.core.concepts import VIOLENCE
from analysis.core.errors import TrainingError
from analysis.core.spans import Span
from analysis.features.handcrafted import ARF, AUDIO_SVM
from analysis.models import load_model
from analysis.models.arf import ALL_COLUMNS, Perceptron
from analysis.models.audio_svm import to_log_scale
from analysis.models.custom_concept import ConceptHead
from analysis.models.scoring import score_features
from analysis.training import arf, audio_svm, folds, network
from analysis.training.comparison import compare_models
from analysis.training.evaluation import ScoredMovie, evaluate_movies
from analysis.training.learner import TrainingTask
from analysis.training.movies import SpanLabel, TrainingMovie
from analysis.training.train import train_model
from tests.support import media

WHOLE = Span(0.0, 2.0)


@pytest.fixture(scope="module")
def movies(extractor, tmp_path_factory):
    """48 clips. The positive half has a red tint and bursts of noise."""
    directory, movies = tmp_path_factory.mktemp("clips"), []
    for index in range(48):
        violent = bool(index % 2)
        frames = media.make_pan_frames(index, 5) * ((1, 0.2, 0.2) if violent else (0.2, 1, 1))
        noise = "lt(mod(t,0.7),0.1)*(random(0)-0.5)" if violent else "0.01*random(0)"
        audio = f"aevalsrc='0.02*sin({900 + 40 * index}*t)+{noise}':s=16000:d=2"
        options = ("-f", "lavfi", "-i", audio, "-vf", "setpts=10*PTS", "-r", 2.5, "-c:v", "mjpeg")
        path = media.write_video(directory / f"{index}.mov", frames, *options, "-strict", -1)
        features = extractor.extract(path, handcrafted_keys=(ARF, AUDIO_SVM))
        labels = [SpanLabel(WHOLE, VIOLENCE, violent), SpanLabel(WHOLE, "fights", violent, "1vs1")]
        labels += [SpanLabel(WHOLE, "fire", False)]
        checksum = f"{index:012}".ljust(64, "0")
        movies.append(TrainingMovie(checksum, str(index), 2.0, labels, lambda f=features: f))
    return movies


@pytest.fixture(autouse=True)
def _small_networks(monkeypatch):
    monkeypatch.setattr(network, "HIDDEN_UNITS", 32)
    monkeypatch.setattr(network, "BATCH_SIZE", 50)
    monkeypatch.setattr(network, "EPOCHS", 8)
    with threadpool_limits(1):
        yield


@pytest.mark.parametrize("kind", ["fusion", "arf", "audio-svm"])
def test_each_kind_is_trained_and_evaluated_on_held_out_movies(kind, movies, starter):
    fractions = []
    model = train_model(
        kind, "new", movies, starter, lambda fraction, step: fractions.append(fraction)
    )
    model = load_model(model.to_bytes())
    assert (model.kind, model.name) == (kind, "new")
    assert fractions == sorted(fractions)
    assert model.evaluation["films"] == 12 == len(folds.filter_unseen(movies, model))
    metrics = model.evaluation["violence"]
    assert metrics["average_precision"] > 0.9
    assert metrics["frames"]["f_score"] > 0.9
    assert not compare_models(model, starter, movies).promotion_warnings
    assert "worse" in compare_models(starter, model, movies).promotion_warnings[0]
    # Fire has no positives, which leaves it unscored by `arf` and as it was in `fusion`.
    assert (score_features(model, movies[0].load()).concepts["fire"] is None) == (kind != "fusion")


def test_the_violence_network_reads_only_out_of_fold_scores(movies, starter):
    """Each stub concept network outputs 1 for a row that it was fitted on."""
    leaks = []

    class MemorisingPerceptron(Perceptron):
        def __call__(self, rows):
            seen = {row.tobytes() for row in self.weights["rows"]}
            return np.array([[row.tobytes() in seen] for row in rows], np.float32)

    def fit_stub(rows, targets, on_epoch):
        if rows.shape[1] > ALL_COLUMNS.stop:
            leaks.append(rows[:, ALL_COLUMNS.stop :].sum())
        else:
            assert MemorisingPerceptron({"rows": rows})(rows).all()
        return MemorisingPerceptron({"rows": rows})

    arf.fit_model(TrainingTask("new", folds.assign_folds(movies), starter), fit=fit_stub)
    assert leaks == [0, 0, 0, 0]


def test_tags_are_outputs(movies, starter):
    tagged = [
        replace(movie, labels=[*movie.labels, SpanLabel(WHOLE, "fights", True, "large")])
        if n % 4 == 1
        else movie
        for n, movie in enumerate(movies)
    ]
    model = arf.fit_model(TrainingTask("new", folds.assign_folds(tagged), starter)).model
    assert model.details["tags"] == {"fights": ["1vs1", "large"]}
    assert model.weights["fights.output_bias"].shape == (2,)


@pytest.mark.parametrize("kernel", audio_svm.KERNELS)
def test_the_stored_svm_matches_scikit_learn(kernel, movies, starter):
    task = TrainingTask("new", folds.assign_folds(movies), starter)
    model, segments = (
        audio_svm.fit_model(task, [kernel]).model,
        audio_svm.SegmentDataset.from_task(task),
    )
    rows = (to_log_scale(segments.rows) - model.weights["mean"]) / model.weights["scale"]
    details = model.details
    svm = SVC(C=details["cost"], kernel=kernel, gamma=1 / 8, coef0=details["offset"])
    expected = svm.fit(rows, segments.violent).decision_function(rows)
    np.testing.assert_allclose(model.compute_margins(segments.rows), expected, atol=1e-6)


def test_the_test_split_excludes_the_training_data_of_production(movies, starter):
    first = train_model("fusion", "first", movies[:32], starter)
    test = folds.split_train_test(movies, first).test
    assert test
    assert not any(first.has_seen(movie.checksum) for movie in test)
    assert first.trained_on < train_model("fusion", "second", movies, first).trained_on


def test_a_label_to_the_end_of_a_clip_completes_it():
    assert TrainingMovie(
        "", "", 1.64, [SpanLabel(Span(0, 1.64), VIOLENCE, True)], None
    ).is_complete(VIOLENCE)


def test_a_group_is_never_split(movies, starter):
    grouped = [replace(movie, group=str(index // 4)) for index, movie in enumerate(movies)]
    training, test = folds.split_train_test(grouped, starter)
    parts = [{movie.group for movie in part} for part in (test, *folds.assign_folds(training))]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 12


@pytest.mark.parametrize(
    ("kind", "chosen", "cause"),
    [
        ("fusion", slice(3), "at least 10 labels, and there are"),
        ("arf", slice(0, None, 2), "5 spans labelled violent.*There are 0"),
        ("audio-svm", slice(1, None, 2), "5 spans labelled not violent"),
    ],
)
def test_too_few_labels_says_what_is_missing(kind, chosen, cause, movies, starter):
    with pytest.raises(TrainingError, match=cause):
        train_model(kind, "new", movies[chosen], starter)


def test_partly_labelled_movies_are_used_for_training_but_not_evaluation(movies, starter):
    part = [replace(f, labels=[x._replace(span=Span(0, 1)) for x in f.labels]) for f in movies]
    model = train_model("fusion", "new", part, starter)
    assert model.evaluation["violence"] is None
    assert "there are 0 and 0" in compare_models(model, starter, part).promotion_warnings[0]


def test_evaluation_of_a_known_case():
    """Five 200 s movies, each with 10 s of violence, 5 s of it detected, and 5 s of false alarm."""
    track = np.full(400, 0.1)
    track[20:30], track[100:110], track[390:] = 0.9, 0.7, np.nan
    labels = [SpanLabel(Span(10, 20), VIOLENCE, True)]
    movie = TrainingMovie("", "", 200, labels, None, frozenset([VIOLENCE]))
    shots = [slice(start, start + 10) for start in range(0, 400, 10)]
    metrics = evaluate_movies([ScoredMovie(movie, {VIOLENCE: track}, shots)] * 5)["violence"]
    assert (
        metrics["frames"] == metrics["shots"] == {"precision": 0.5, "recall": 0.5, "f_score": 0.5}
    )
    assert metrics["false_alarms_per_hour"] == round(3600 / 190, 3)
    assert metrics["share_analysed"] == 0.975


def test_a_picked_threshold_becomes_a_half(movies, starter):
    features = movies[0].load()
    model = train_model("audio-svm", "new", movies, starter)
    shown = float(model.compute_tracks(features).values[VIOLENCE][0])
    moved = model.with_threshold(VIOLENCE, shown).compute_tracks(features).values[VIOLENCE]
    assert moved[0] == pytest.approx(0.5, abs=0.02)


def test_a_custom_concept_follows_its_description_and_examples(extractor, starter, tmp_path):
    from analysis.encoders.text import TextEncoder

    for name in ("smptebars", "mandelbrot"):
        media.run_ffmpeg("-f", "lavfi", "-i", name, "-frames:v", 1, tmp_path / f"{name}.png")
    bars, fractal = (extractor.extract(tmp_path / f"{n}.png") for n in ("smptebars", "mandelbrot"))
    texts = TextEncoder(starter.settings.picture_encoder)(["the mandelbrot set", "a giraffe"])

    def compute_peaks(text, examples):
        concept = ConceptHead.from_descriptions("new", texts[[text]], np.array(examples), starter)
        concept = ConceptHead.from_bytes(concept.to_bytes())
        return [
            score_features(starter, movie, custom_concepts=[concept]).concepts["new"]
            for movie in (bars, fractal)
        ]

    assert compute_peaks(0, [])[0] < 0.5 < compute_peaks(0, [])[1]
    assert compute_peaks(1, bars.video.values)[0] > compute_peaks(1, [])[0]
