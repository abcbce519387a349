"""A pre-norm transformer layer, with a fused QKV projection."""

from collections.abc import Callable, Sequence
from typing import Self

from torch import Tensor, nn
from torch.nn.functional import gelu, scaled_dot_product_attention

from analysis.encoders.checkpoint import Checkpoint

# Of SigLIP and X-CLIP.
CHANNELS_PER_HEAD = 64


class Attention(nn.Module):
    def __init__(self, qkv: nn.Module, output: nn.Module, head_channel_count: int) -> None:
        super().__init__()
        self.qkv_projection, self.output_projection = qkv, output
        self.head_channel_count = head_channel_count

    @classmethod
    def from_clip_weights(cls, weights: Checkpoint, *, allows_int8: bool = True) -> Self:
        return cls(
            weights.build_linear("q_proj", "k_proj", "v_proj", allows_int8=allows_int8),
            weights.build_linear("out_proj", allows_int8=allows_int8),
            CHANNELS_PER_HEAD,
        )

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        query, key, value = self.split_heads(tokens)
        return self.join_heads(scaled_dot_product_attention(query, key, value, bias))

    def split_heads(self, tokens: Tensor) -> Tensor:
        """Return the queries, keys and values, each (batch, heads, tokens, channels)."""
        projected: Tensor = self.qkv_projection(tokens)
        return projected.unflatten(2, (3, -1, self.head_channel_count)).permute(2, 0, 3, 1, 4)

    def join_heads(self, heads: Tensor) -> Tensor:
        return self.output_projection(heads.transpose(1, 2).flatten(2))


class TransformerLayer(nn.Module):
    def __init__(
        self,
        norms: Sequence[nn.Module],
        attention: Attention,
        feed_forward: Sequence[nn.Module],
        # Exact GELU is faster than SigLIP's tanh approximation, and differs by less than 0.0005.
        activation: Callable[[Tensor], Tensor] = gelu,
    ) -> None:
        super().__init__()
        self.attention_norm, self.feed_forward_norm = norms
        self.up_projection, self.down_projection = feed_forward
        self.attention, self.activation = attention, activation

    @classmethod
    def from_clip_weights(
        cls,
        weights: Checkpoint,
        activation: Callable[[Tensor], Tensor] = gelu,
        *,
        allows_int8: bool = True,
    ) -> Self:
        """Build a layer from tensors that are named as in CLIP."""
        return cls(
            [weights.build_norm(f"layer_norm{number}") for number in (1, 2)],
            Attention.from_clip_weights(
                weights.select_module("self_attn"), allows_int8=allows_int8
            ),
            [weights.build_linear(f"mlp.fc{number}", allows_int8=allows_int8) for number in (1, 2)],
            activation,
        )

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        return self.apply_feed_forward(self.apply_attention(tokens, bias))

    def apply_attention(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        return self.attention(self.attention_norm(tokens), bias).add_(tokens)

    def apply_feed_forward(self, tokens: Tensor) -> Tensor:
        hidden = self.activation(self.up_projection(self.feed_forward_norm(tokens)))
        return self.down_projection(hidden).add_(tokens)


def to_patches(pixels: Tensor, side: int) -> Tensor:
    """Convert (batch, rows, columns, channels) to the rows that a flattened kernel multiplies.

    That product is faster on a CPU than the equivalent convolution.
    """
    return pixels.unfold(1, side, side).unfold(2, side, side).flatten(3).flatten(1, 2)
