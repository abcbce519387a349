"""Model versions for tests."""

from dataclasses import replace

from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from analysis.models.exchange import create_synthetic_features
from analysis.training.evaluation import evaluate_movies, score_movies
from analysis.training.movies import SpanLabel, TrainingMovie
from mediaindex.scoring import registry


def register_candidate(name):
    model = replace(registry.load_version(registry.get_version("fusion-1")), name=name)
    return registry.register_version(model.to_bytes())


def evaluate_on_noise(model):
    features, concepts = create_synthetic_features(model.settings, 120), (VIOLENCE, "explosions")
    spans = [Span(start_s, start_s + 4) for start_s in range(0, 120, 12)]
    labels = [SpanLabel(span, concept, True) for span in spans for concept in concepts]
    film = TrainingMovie("a" * 64, "a", 120, labels, lambda: features, frozenset(concepts))
    return evaluate_movies(score_movies(model, [film]))
