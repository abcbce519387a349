"""Movies with random stored features. Importable before Django is set up."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from analysis.core.concepts import VIOLENCE
from analysis.decoding.filmstrip import Filmstrip, FilmstripWriter
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.record import Features
from analysis.models import Model, scoring
from analysis.models.exchange import create_synthetic_features

if TYPE_CHECKING:
    from mediaindex.models import Movie


def add_movie_with_features(
    name: str, duration_s: float, seed: int, with_handcrafted: bool = False
) -> Movie:
    """Add a movie with random features, scored by the production version. It has no media file."""
    from django.db import transaction

    from mediaindex.catalogue import movies
    from mediaindex.catalogue.discovery import File
    from mediaindex.core import scratch, storage
    from mediaindex.models import Job, Location
    from mediaindex.scoring import features, registry, results

    version, file = registry.get_production_version(), File(Path("/films", name), 1000, 0)
    model, checksum = registry.load_version(version), hashlib.sha256(name.encode()).hexdigest()
    synthetic = create_synthetic_features(model.settings, duration_s, seed)
    filmstrip_file = io.BytesIO()
    with FilmstripWriter(filmstrip_file) as writer:
        for shot in synthetic.shots:
            writer.add(shot.start_s + 0.5, Image.new("L", (16, 9)))
    storage.save_file(storage.get_filmstrip_name(checksum), filmstrip_file.getvalue())
    with scratch.create_scratch_directory() as scratch_directory, transaction.atomic():
        parts: dict[str, Features | HandcraftedFeatures] = {version.settings_key: synthetic}
        parts |= synthetic.handcrafted if with_handcrafted else {}
        files = {key: scratch_directory / key for key in parts}
        sizes = [files[key].write_bytes(part.to_bytes()) for key, part in parts.items()]
        features.save_features(checksum, files)
        movie = movies.add_movie(file, checksum, synthetic, sizes[0])
        features.register_features(movie, synthetic.settings, files)
        location = Location.objects.create(movie=movie, **file._asdict())
        Job.objects.create(location=location, state="done")
        scored = scoring.score_features(model, synthetic)
        results.store_result(movie, version, synthetic, scored, Filmstrip(filmstrip_file))
    return movie


def with_positive_fraction(fraction: float, model: Model, name: str) -> Model:
    """Return `model` with a violence threshold that `fraction` of random features reach."""
    scores = model.predict(create_synthetic_features(model.settings, 600)).values[VIOLENCE]
    thresholds = {VIOLENCE: float(np.quantile(scores, 1 - fraction))}
    return replace(model, name=name, thresholds=model.thresholds | thresholds)
