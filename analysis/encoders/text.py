"""Text embeddings in the space of an image, action or audio encoder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from analysis.core.feature_settings import Pretrained
from analysis.encoders import weights
from analysis.encoders.base import TextTower
from analysis.encoders.registry import (
    ACTION_ENCODERS,
    AUDIO_ENCODERS,
    IMAGE_ENCODERS,
    EncoderSpec,
    get_spec,
)


class TextEncoder:
    def __init__(
        self, checkpoint: Pretrained, weights_dir: Path | None = None, use_int8: bool = False
    ) -> None:
        """`use_int8` trades a little precision for speed, which suits search queries."""
        specs: list[EncoderSpec[Any]] = [*IMAGE_ENCODERS, *ACTION_ENCODERS, *AUDIO_ENCODERS]
        encoder_class = get_spec(specs, checkpoint.name).import_class()
        self._tower = encoder_class.load_text_tower(checkpoint, weights_dir, use_int8)

    @torch.inference_mode()
    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Return one unit vector per text."""
        return torch.nn.functional.normalize(self._tower(texts)).numpy()


def load_joint_text_tower(
    class_name: str, checkpoint: Pretrained, weights_dir: Path | None
) -> TextTower:
    """Return the text tower of a two-tower model that has `get_text_features`."""
    import transformers  # Slow to import, and only training needs these towers.

    files = weights.WEIGHT_FILES + weights.TOKENIZER_FILES
    directory = weights.locate_checkpoint(checkpoint, files, weights_dir)
    network = weights.load_network(getattr(transformers, class_name), directory, torch.float32)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)

    def embed_texts(texts: Sequence[str]) -> torch.Tensor:
        tokens = tokenizer(list(texts), padding=True, return_tensors="pt")
        return network.get_text_features(**tokens).pooler_output

    return embed_texts
