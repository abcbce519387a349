"""Movies backed by real media files, with given scores."""

import hashlib

from mediaindex.catalogue import movies
from mediaindex.catalogue.discovery import File
from mediaindex.core import storage
from mediaindex.models import Job, Location
from tests.support.movies import SHOT_S, score_movie
from tests.support.numbered import probe_features


def add_master(path, version, scores=()):
    """Add the file at `path`. `scores` maps the index of a 2 s shot to its dict of scores."""
    features = probe_features(path, SHOT_S)
    file = File(path, path.stat().st_size, path.stat().st_mtime_ns)
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    storage.save_file(
        storage.get_features_name(checksum, features.settings.key), features.to_bytes()
    )
    movie = movies.add_movie(file, checksum, features, 1)
    location = Location.objects.create(movie=movie, **file._asdict())
    Job.objects.create(location=location, state="done")
    score_movie(movie, version, [dict(scores).get(n, {}) for n in range(len(features.shots))])
    return movie
