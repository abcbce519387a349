"""Properties of every extracted feature file. Zeroed or random bytes violate them."""

import numpy as np

from analysis.core.series import Series
from analysis.features.handcrafted import HandcraftedFeatures
from analysis.features.record import Features

_NORM_TOLERANCE = 0.02  # encoders may run in bfloat16
_TIME_TOLERANCE_S = 1.0


def check_features(features: Features) -> bool:
    """Return whether `features` could have come from the extractor."""
    embeddings = (features.video, features.audio, features.action)
    levels = (features.loudness_db, features.motion, features.fast_motion)
    shots_s = np.array([(shot.start_s, shot.end_s) for shot in features.shots]).reshape(-1, 2)
    return bool(
        all(map(_check_series, (*embeddings, *levels)))
        and all(map(_check_unit_norms, embeddings))
        and features.loudness_db.values.all()  # 0 dB would take a full-scale square wave
        and (shots_s[:, 0] < shots_s[:, 1]).all()
        and (np.diff(shots_s[:, 0]) > 0).all()
        and ((shots_s >= 0) & (shots_s <= features.duration_s + _TIME_TOLERANCE_S)).all()
    )


def check_handcrafted(handcrafted: HandcraftedFeatures) -> bool:
    return all(map(_check_series, (handcrafted.video, handcrafted.audio)))


def _check_series(series: Series) -> bool:
    times_s = series.times_s
    return bool(
        times_s.shape == series.values.shape[:1]
        and np.isfinite(times_s).all()
        and (times_s[1:] >= times_s[:-1]).all()
        and np.count_nonzero(times_s == 0) <= 1
        and np.isfinite(series.values).all()
    )


def _check_unit_norms(series: Series) -> bool:
    norms = np.linalg.norm(series.values.astype(np.float32), axis=-1)
    return not len(series.times_s) or np.allclose(norms, 1, rtol=0, atol=_NORM_TOLERANCE)
