"""The settings that determine the values of stored features."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Pretrained:
    """A Hugging Face repository at one commit."""

    name: str
    revision: str


SIGLIP2 = Pretrained("google/siglip2-base-patch16-224", "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2")
CLAP = Pretrained("laion/clap-htsat-fused", "365dea6ef167def6676140ed93bbc43f84dabb28")
XCLIP = Pretrained("microsoft/xclip-base-patch32", "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963")


@dataclass(frozen=True)
class FeatureSettings:
    picture_encoder: Pretrained = SIGLIP2
    picture_width: int = 144
    picture_height: int = 144
    min_gap_s: float = 1.0
    """The interval between embedded frames of a shot, after new content appears."""
    busy_gap_s: float = 1.0
    """The interval during continuous motion."""
    max_gap_s: float = 4.0
    """The interval in a static shot."""
    action_encoder: Pretrained = XCLIP
    sound_encoder: Pretrained = CLAP
    sound_layers: int = 12
    recipe: int = 5
    """Selects the remaining parameters from `analysis.features.recipes.RECIPES`."""

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        fields = fields | {k: Pretrained(**v) for k, v in fields.items() if isinstance(v, dict)}
        return cls(**fields)

    @property
    def key(self) -> str:
        """The name of stored feature files. It hashes the field names as well as the values."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()[:12]
