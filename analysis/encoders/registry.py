"""The supported checkpoints. To add one, implement a protocol of `base` and list it here.

Classes are named as strings, so that reading the registry doesn't import torch.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import CLAP, SIGLIP2, XCLIP, Pretrained
from analysis.encoders.base import ActionEncoder, AudioEncoder, Encoder, ImageEncoder

if TYPE_CHECKING:
    from analysis.encoders.device import Device


@dataclass(frozen=True)
class EncoderSpec[E: Encoder]:
    checkpoint: Pretrained
    class_path: str
    embedding_size: int

    def import_class(self) -> type[E]:
        encoder_class: type[E] = resolve_name(self.class_path)
        return encoder_class


IMAGE_ENCODERS: list[EncoderSpec[ImageEncoder]] = [
    EncoderSpec(SIGLIP2, "analysis.encoders.siglip:SiglipEncoder", 768),
]
ACTION_ENCODERS: list[EncoderSpec[ActionEncoder]] = [
    EncoderSpec(XCLIP, "analysis.encoders.xclip:XclipEncoder", 512),
]
AUDIO_ENCODERS: list[EncoderSpec[AudioEncoder]] = [
    EncoderSpec(CLAP, "analysis.encoders.clap:ClapEncoder", 512),
]


def get_spec[E: Encoder](specs: Iterable[EncoderSpec[E]], name: str) -> EncoderSpec[E]:
    """Return the entry for the Hugging Face repository `name`, or raise `WeightsError`."""
    for spec in specs:
        if spec.checkpoint.name == name:
            return spec
    raise WeightsError(f"this release has no encoder for {name}")


def load_encoder[E: Encoder](
    specs: Iterable[EncoderSpec[E]],
    checkpoint: Pretrained,
    device: Device,
    weights_dir: Path | None,
) -> E:
    return get_spec(specs, checkpoint.name).import_class()(checkpoint, device, weights_dir)
