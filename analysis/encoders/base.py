"""The protocols that encoders implement. `registry` maps each checkpoint to its class.

Every encoder returns unit vectors in float16, and may be called from several threads at once.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from analysis.core.feature_settings import Pretrained

if TYPE_CHECKING:  # the registry is read by processes that must not load torch
    from PIL import Image
    from torch import Tensor

    from analysis.encoders.device import Device

CLIP_FRAME_COUNT = 4

type TextTower = Callable[[Sequence[str]], Tensor]
"""Returns one unnormalised embedding per text."""


class Encoder(Protocol):
    def __init__(
        self, checkpoint: Pretrained, device: Device, weights_dir: Path | None
    ) -> None: ...

    @staticmethod
    def load_text_tower(
        checkpoint: Pretrained, weights_dir: Path | None, use_int8: bool
    ) -> TextTower:
        """Load the text model that shares this encoder's space. It may ignore `use_int8`."""


class ImageEncoder(Encoder, Protocol):
    size: int
    """The length of an embedding."""
    full_size: tuple[int, int]
    """The width and height that it was trained on."""

    def __call__(
        self, images: Sequence[Image.Image], size: tuple[int, int], merges_tokens: bool = False
    ) -> np.ndarray:
        """Return one embedding per image at `size`. `merges_tokens` trades accuracy for speed."""


class ActionEncoder(Encoder, Protocol):
    size: int
    """The length of an embedding."""

    def __call__(self, clips: Sequence[Sequence[Image.Image]]) -> np.ndarray:
        """Return one embedding per clip of `CLIP_FRAME_COUNT` frames."""


class AudioEncoder(Encoder, Protocol):
    window_cells: int
    """The length of an input window, in cells of the score tracks."""

    def __call__(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Return one embedding per cell of `windows`, which are mono at `SAMPLE_RATE`."""
