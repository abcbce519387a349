"""Export and import of a model version. An import is validated by scoring synthetic features."""

import hashlib
import re
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from analysis.core import archive
from analysis.core.concepts import CONCEPTS, VIOLENCE
from analysis.core.errors import FormatError
from analysis.core.feature_settings import FeatureSettings
from analysis.core.media import MediaInfo
from analysis.core.series import EMPTY_SERIES, Series
from analysis.core.spans import Span
from analysis.core.timecode import Timecode
from analysis.core.tracks import RATE_HZ
from analysis.encoders.registry import ACTION_ENCODERS, AUDIO_ENCODERS, IMAGE_ENCODERS, get_spec
from analysis.features.handcrafted import ARF, AUDIO_SVM, AUDIO_SVM_V1, HandcraftedFeatures
from analysis.features.recipes import RECIPES
from analysis.features.record import Features
from analysis.models import STARTER, Model, arf, audio_svm, load_model, scoring
from analysis.models.fusion import Fusion
from analysis.models.heads import MODALITIES
from analysis.shots import Shot

MAX_BYTES = 200 * 10**6
_CONTENT_TYPE = "model export"


def export_model(weights: bytes) -> bytes:
    """Wrap `weights` with a checksum, since safetensors doesn't detect corruption."""
    header = {"sha256": hashlib.sha256(weights).hexdigest()}
    return archive.pack_archive(
        _CONTENT_TYPE, header, {"version": np.frombuffer(weights, np.uint8)}
    )


def unpack_export(data: bytes) -> bytes:
    """Return the version in an export; raise `FormatError` if it is corrupt or unusable."""
    if len(data) > MAX_BYTES:
        raise FormatError(f"it is over the limit of {MAX_BYTES // 10**6} MB")
    with archive.unpack_archive(_CONTENT_TYPE, data) as (header, arrays):
        weights = arrays["version"].tobytes()
        if hashlib.sha256(weights).hexdigest() != header["sha256"]:
            raise FormatError("it is damaged: its checksum is wrong")
    try:
        model = load_model(weights)
        _check_fields(model)
        with np.errstate(all="ignore"):
            tracks = scoring.score_features(
                model, create_synthetic_features(model.settings)
            ).tracks.values
    except FormatError:
        raise
    except Exception as error:  # untrusted arrays and details can raise anything
        raise FormatError(f"its weights don't fit its kind ({error!r})") from error
    if not all(((tracks[n] >= 0) & (tracks[n] <= 1)).all() for n in (VIOLENCE, *model.concepts)):
        raise FormatError("it gives scores that are not from 0 to 1")
    return weights


def _check_fields(model: Model) -> None:
    imported, default = model.settings, FeatureSettings()
    supported: dict[str, Sequence[object]] = {
        "recipe": list(RECIPES),
        "picture_encoder": [spec.checkpoint for spec in IMAGE_ENCODERS],
        "action_encoder": [spec.checkpoint for spec in ACTION_ENCODERS],
        "sound_encoder": [spec.checkpoint for spec in AUDIO_ENCODERS],
        "sound_layers": [default.sound_layers],
    }
    for name, values in supported.items():
        if getattr(imported, name) not in values:
            raise FormatError(f"it reads features that this release can't make: see its {name}")
    sizes = imported.picture_width, imported.picture_height
    checks = {
        "name": re.fullmatch(r"[a-zA-Z0-9][-\w]{0,49}", model.name, re.ASCII),
        "concepts": set(model.concepts) <= set(CONCEPTS),
        "thresholds": all(0 < threshold < 1 for threshold in model.thresholds.values()),
        "picture size": all(isinstance(size, int) and size in range(32, 513, 16) for size in sizes),
        "sampling": 0.1 <= imported.min_gap_s <= imported.busy_gap_s <= imported.max_gap_s <= 60,
    }
    if invalid := [name for name, is_valid in checks.items() if not is_valid]:
        raise FormatError(f"its {invalid[0]} can't be right")


def create_synthetic_features(
    settings: FeatureSettings, duration_s: float = 12, seed: int = 0
) -> Features:
    """Return random features with realistic shapes, and a shot every 3 s."""
    random, whole = np.random.default_rng(seed), Span(0.0, float(duration_s))
    starter = load_model(STARTER.read_bytes())
    assert isinstance(starter, Fusion)
    video, audio = (starter.get_head(name).weights for name in MODALITIES)
    image_mean, action_mean, audio_mean = (
        np.resize(mean, spec.embedding_size)
        for mean, spec in (
            (video["input_mean"], get_spec(IMAGE_ENCODERS, settings.picture_encoder.name)),
            (
                video["action.default_embedding"],
                get_spec(ACTION_ENCODERS, settings.action_encoder.name),
            ),
            (audio["input_mean"], get_spec(AUDIO_ENCODERS, settings.sound_encoder.name)),
        )
    )

    def create_series(rate_hz: float, mean: np.ndarray, spread: float = 0.1) -> Series:
        times_s = np.arange(0.5 / rate_hz, duration_s, 1 / rate_hz)
        noise = random.standard_normal((len(times_s), *mean.shape), np.float32)
        return Series(times_s, (mean + spread * noise).astype(np.float16))

    arf_video, arf_audio = (
        create_series(arf.RATE_HZ, np.ones(arf.ALL_COLUMNS.stop)[s])
        for s in (arf.VIDEO_COLUMNS, arf.AUDIO_COLUMNS)
    )
    cell_times_s = np.arange(0.5 / RATE_HZ, duration_s, 1 / RATE_HZ)
    # Motion keeps its level for 6 s, so that it outlasts the temporal stage's smoothing.
    levels = np.random.default_rng(seed).uniform(0, 13, len(cell_times_s)) ** 2
    motion = Series(cell_times_s, levels[(cell_times_s // 6).astype(int)].astype(np.float16))
    return Features(
        settings,
        MediaInfo("video", "mov", "h264", "aac", 64, 36, 0, Timecode(Fraction(25)), False, 0, None),
        whole.end_s,
        None,
        [Shot(s, min(s + 3, whole.end_s), "cut") for s in np.arange(*whole, 3).tolist()],
        [whole],
        [whole],
        create_series(1, image_mean, 0.02),
        create_series(RATE_HZ, audio_mean, 0.06),
        create_series(RATE_HZ, np.array(-30)),
        motion,
        action=create_series(1, action_mean, 0.02),
        fast_motion=motion,
    ).with_handcrafted(
        HandcraftedFeatures(ARF, arf_video, arf_audio),
        *(
            HandcraftedFeatures(
                key, EMPTY_SERIES, create_series(5, np.ones(len(audio_svm.COLUMNS)))
            )
            for key in (AUDIO_SVM, AUDIO_SVM_V1)
        ),
    )
