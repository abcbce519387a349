"""Image embeddings from the vision tower of SigLIP 2."""

import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer
from torch import nn

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import Pretrained
from analysis.encoders.base import TextTower
from analysis.encoders.checkpoint import Checkpoint
from analysis.encoders.cropping import resize_images
from analysis.encoders.device import Device, to_unit_vectors
from analysis.encoders.int8 import is_int8_supported
from analysis.encoders.layer import CHANNELS_PER_HEAD, TransformerLayer, to_patches
from analysis.encoders.token_merging import merge_tokens, to_attention_bias
from analysis.encoders.weights import TOKENIZER_FILES, locate_checkpoint

_PATCH_SIDE = 16
_NORM_EPSILON = 1e-6
# By layer index. Merging in earlier layers loses the tokens that act as registers.
_KEPT_TOKEN_FRACTIONS = {6: 0.59, 9: 0.67}


class SiglipEncoder:
    def __init__(self, checkpoint: Pretrained, device: Device, weights_dir: Path | None) -> None:
        weights = Checkpoint.load(checkpoint, device, weights_dir, _NORM_EPSILON)
        vision = weights.select_module("vision_model")
        self._embed_patches = vision.build_linear("embeddings.patch_embedding", allows_int8=False)
        positions = vision.copy_tensor("embeddings.position_embedding.weight")
        side, self.size = math.isqrt(len(positions)), positions.shape[1]
        self.full_size = (side * _PATCH_SIDE, side * _PATCH_SIDE)
        self._trained_positions = positions.view(side, side, -1)
        self._positions = cache(self._select_positions)
        self._layers = list(
            map(TransformerLayer.from_clip_weights, vision.iter_modules("encoder.layers"))
        )
        self._output_norm = vision.build_norm("post_layernorm")
        self._pool_tokens = _PoolingHead(vision.select_module("head"))
        self._device = device

    @staticmethod
    def load_text_tower(
        checkpoint: Pretrained, weights_dir: Path | None, use_int8: bool
    ) -> TextTower:
        device = Device("cpu", torch.float32, 1, 1, use_int8 and is_int8_supported())
        weights = Checkpoint.load(checkpoint, device, weights_dir, _NORM_EPSILON)
        directory = locate_checkpoint(checkpoint, TOKENIZER_FILES, weights_dir)
        return _TextTower(weights.select_module("text_model"), directory / "tokenizer.json")

    @torch.inference_mode()
    def __call__(
        self, images: Sequence[Image.Image], size: tuple[int, int], merges_tokens: bool = False
    ) -> np.ndarray:
        levels = torch.from_numpy(resize_images(images, size)).to(self._device.name)
        patches = (to_patches(levels, _PATCH_SIDE) / 127.5 - 1).to(self._device.dtype)
        tokens = self._embed_patches(patches) + self._positions(size)
        counts = tokens.new_ones(tokens.shape[:2])
        for index, layer in enumerate(self._layers):
            if merges_tokens and index in _KEPT_TOKEN_FRACTIONS:
                keep = round(tokens.shape[1] * _KEPT_TOKEN_FRACTIONS[index])
                tokens, counts = merge_tokens(layer, tokens, counts, keep)
            else:
                tokens = layer(tokens, to_attention_bias(counts))
        return to_unit_vectors(self._pool_tokens(self._output_norm(tokens), counts))

    def _select_positions(self, size: tuple[int, int]) -> torch.Tensor:
        """Return position embeddings for a smaller patch grid than the encoder was trained on.

        Subsampling the trained embeddings stays closer to the full-size output than interpolating.
        A few grid positions act as registers, and a size that omits them is much less accurate, so
        evaluate any new size.
        """
        trained = self._trained_positions
        columns, rows = (
            torch.linspace(0, len(trained) - 1, pixels // _PATCH_SIDE).round().long()
            for pixels in size
        )
        return trained[rows][:, columns].flatten(0, 1)


class _TextTower:
    def __init__(self, weights: Checkpoint, tokenizer_path: Path) -> None:
        # This table is 0.8 GB, of which a query reads a few rows.
        self._token_embeddings = weights.get_mapped_tensor("embeddings.token_embedding.weight")
        self._positions = weights.copy_tensor("embeddings.position_embedding.weight")
        activation, layers = nn.GELU("tanh"), weights.iter_modules("encoder.layers")
        self._layers = nn.Sequential(
            *(TransformerLayer.from_clip_weights(layer, activation) for layer in layers)
        )
        self._head = nn.Sequential(
            weights.build_norm("final_layer_norm"), weights.build_linear("head", allows_int8=False)
        )
        try:
            self._tokenizer = Tokenizer.from_file(str(tokenizer_path))
        except Exception as error:  # tokenizers raises no narrower type
            raise WeightsError(f"{tokenizer_path} can't be loaded: {error}") from error
        # SigLIP 2 was trained on lower-case text, padded to the maximum length.
        self._tokenizer.enable_padding(length=len(self._positions))
        self._tokenizer.enable_truncation(len(self._positions))

    def __call__(self, texts: Sequence[str]) -> torch.Tensor:
        encodings = self._tokenizer.encode_batch([text.lower() for text in texts])
        tokens = self._token_embeddings[torch.tensor([each.ids for each in encodings])]
        return self._head(self._layers(tokens + self._positions)[:, -1])


class _PoolingHead(nn.Module):
    """Its single query is folded into the key projection, which avoids a key for each token."""

    def __init__(self, weights: Checkpoint) -> None:
        super().__init__()
        (queries, keys, self.values), (query_bias, _, self.value_bias) = (
            weights.copy_tensor(f"attention.{name}").unflatten(0, (3, -1, CHANNELS_PER_HEAD))
            for name in ("in_proj_weight", "in_proj_bias")
        )
        query = queries @ weights.copy_tensor("probe").flatten() + query_bias
        self.probe = torch.einsum("hd,hdc->hc", query * CHANNELS_PER_HEAD**-0.5, keys)
        self.output_projection = weights.build_linear("attention.out_proj", allows_int8=False)
        self.feed_forward = nn.Sequential(
            weights.build_norm("layernorm"),
            weights.build_linear("mlp.fc1", allows_int8=False),
            nn.GELU("tanh"),
            weights.build_linear("mlp.fc2", allows_int8=False),
        )

    def forward(self, tokens: torch.Tensor, counts: torch.Tensor) -> torch.Tensor:
        attention = (self.probe @ tokens.mT + counts.log()[:, None]).softmax(dim=-1)
        mixed = torch.einsum("bhc,hdc->bhd", attention @ tokens, self.values) + self.value_bias
        pooled = self.output_projection(mixed.flatten(1))
        return pooled + self.feed_forward(pooled)
