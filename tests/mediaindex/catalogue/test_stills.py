"""Selection of a scene's still."""

import io
from dataclasses import replace

from PIL import Image

from analysis.core.spans import Span
from analysis.decoding.filmstrip import Filmstrip, FilmstripWriter
from analysis.models import scoring
from mediaindex.review.evidence import SceneScorer
from mediaindex.scoring import registry, results
from tests.support.movies import add_movie, build_features


def test_a_span_without_a_still_uses_one_from_its_own_shot(version):
    """The next shot's still, at 2.5 s, is nearer than its own, at 0.5 s."""
    movie, features, file = add_movie("a.mxf", version, [{}, {}]), build_features(2), io.BytesIO()
    assert SceneScorer(movie).build_scene(Span(1.5, 2.0)).still_ms == 500

    with FilmstripWriter(file) as writer:
        for time_s in (0.5, 2.5):
            writer.add(time_s, Image.new("L", (16, 9)))
    scored = scoring.score_features(registry.load_version(version), features)
    short = replace(scored.shots[0], start_s=1.5, peak_s=1.75, violence=0.9)
    scored = replace(scored, segments=[short])
    result = results.store_result(movie, version, features, scored, Filmstrip(file), [2.5])
    assert result.segments.get().still_ms == 500
