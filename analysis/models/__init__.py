"""Model versions, which compute score tracks from features without torch."""

from pathlib import Path
from typing import Any

from analysis.core import archive
from analysis.core.errors import FormatError
from analysis.core.feature_settings import FeatureSettings
from analysis.models.arf import Arf
from analysis.models.audio_svm import AudioSvm, AudioSvmV1
from analysis.models.base import Model
from analysis.models.fusion import Fusion

__all__ = ["KINDS", "STARTER", "Model", "load_model"]

STARTER = Path(__file__).parents[1] / "starter" / "fusion-1.safetensors"
KINDS: dict[str, type[Model]] = {kind.kind: kind for kind in (Fusion, Arf, AudioSvm)}


def load_model(data: bytes) -> Model:
    with archive.unpack_archive("model", data) as (header, weights):
        return _get_model_class(header["kind"], header["details"])(
            header["name"],
            FeatureSettings.from_dict(header["settings"]),
            tuple(header["concepts"]),
            weights,
            header["details"],
            header["evaluation"],
            header["thresholds"],
            frozenset(header["trained_on"]),
        )


def _get_model_class(kind: str, details: dict[str, Any]) -> type[Model]:
    if kind not in KINDS:
        raise FormatError(f"this release has no model kind {kind!r}")
    if kind == AudioSvm.kind and "measures" not in details:
        return AudioSvmV1
    if (handcrafted := details.get("measures")) not in (None, KINDS[kind].handcrafted_key):
        raise FormatError(f"this release can't make the measures {handcrafted!r}")
    return KINDS[kind]
