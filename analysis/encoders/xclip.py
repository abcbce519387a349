"""Action embeddings from the video tower of X-CLIP."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import silu

from analysis.core.feature_settings import Pretrained
from analysis.encoders.base import CLIP_FRAME_COUNT, TextTower
from analysis.encoders.checkpoint import Checkpoint
from analysis.encoders.cropping import resize_images
from analysis.encoders.device import Device, to_unit_vectors
from analysis.encoders.layer import Attention, TransformerLayer, to_patches
from analysis.encoders.text import load_joint_text_tower

_IMAGE_SIDE, _PATCH_SIDE = 224, 32
# ImageNet's mean and standard deviation, by channel.
_PIXEL_STATISTICS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_QUICK_GELU_SLOPE = 1.702


class XclipEncoder:
    """X-CLIP was trained on 8 frames. 4 give the same AUC on fights in half the time."""

    def __init__(self, checkpoint: Pretrained, device: Device, weights_dir: Path | None) -> None:
        weights = Checkpoint.load(checkpoint, device, weights_dir)
        vision = weights.select_module("vision_model")
        self._embed_patches = vision.build_linear("embeddings.patch_embedding", allows_int8=False)
        self._class_token = vision.copy_tensor("embeddings.class_embedding")
        self._positions = vision.copy_tensor("embeddings.position_embedding.weight")
        self._input_norm = vision.build_norm("pre_layernorm")
        self._layers = list(map(_MessageLayer, vision.iter_modules("encoder.layers")))
        self._project = nn.Sequential(
            vision.build_norm("post_layernorm"),
            weights.build_linear("visual_projection", allows_int8=False),
        )
        self._frame_positions = weights.copy_tensor("mit.position_embedding")
        self._integrate_frames = TransformerLayer.from_clip_weights(
            weights.select_module("mit.encoder.layers.0"), _apply_quick_gelu, allows_int8=False
        )
        self._pixel_mean, self._pixel_scale = torch.tensor(_PIXEL_STATISTICS, device=device.name)
        self._device = device
        self.size = self._frame_positions.shape[-1]

    @staticmethod
    def load_text_tower(
        checkpoint: Pretrained, weights_dir: Path | None, use_int8: bool
    ) -> TextTower:
        return load_joint_text_tower("XCLIPModel", checkpoint, weights_dir)

    @torch.inference_mode()
    def __call__(self, clips: Sequence[Sequence[Image.Image]]) -> np.ndarray:
        levels = torch.from_numpy(resize_images(chain(*clips), (_IMAGE_SIDE, _IMAGE_SIDE)))
        pixels = (levels.to(self._device.name) / 255 - self._pixel_mean) / self._pixel_scale
        patches = self._embed_patches(to_patches(pixels.to(self._device.dtype), _PATCH_SIDE))
        tokens = torch.cat([self._class_token.expand(len(patches), 1, -1), patches], dim=1)
        tokens = self._input_norm(tokens + self._positions)
        for layer in self._layers:
            # Only the class token of the last layer is read.
            tokens = layer(tokens, 1 if layer is self._layers[-1] else tokens.shape[1])
        frames = self._project(tokens.view(len(clips), CLIP_FRAME_COUNT, -1))
        frames = frames.repeat_interleave(self._frame_positions.shape[1] // CLIP_FRAME_COUNT, 1)
        mixed = self._integrate_frames(frames + self._frame_positions) + frames
        return to_unit_vectors(mixed.mean(dim=1))


class _MessageLayer(nn.Module):
    """A layer in which each frame also attends to a message from its clip's other frames."""

    def __init__(self, weights: Checkpoint) -> None:
        super().__init__()
        self.layer = TransformerLayer.from_clip_weights(weights, _apply_quick_gelu)
        self.message_projection = weights.build_linear("message_fc")
        self.message_norm = weights.build_norm("message_ln")
        self.message_attention = Attention.from_clip_weights(weights.select_module("message_attn"))

    def forward(self, tokens: Tensor, output_count: int) -> Tensor:
        """Return the first `output_count` tokens of each frame."""
        messages = self.message_projection(tokens[:, 0]).unflatten(0, (-1, CLIP_FRAME_COUNT))
        messages = messages + self.message_attention(self.message_norm(messages))
        tokens = torch.cat([tokens, messages.flatten(0, 1)[:, None]], dim=1)
        return self.layer.apply_feed_forward(self.layer.apply_attention(tokens)[:, :output_count])


def _apply_quick_gelu(values: Tensor) -> Tensor:
    """Return `values * sigmoid(slope * values)`, computed in place."""
    return silu(values.mul_(_QUICK_GELU_SLOPE), inplace=True).div_(_QUICK_GELU_SLOPE)
