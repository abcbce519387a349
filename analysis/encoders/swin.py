"""Layers of CLAP's Swin transformer that run on one strip of the spectrogram.

CLAP folds 10 s of spectrogram into a square of four strips, and its layers accept no other shape,
so one gunshot would affect all 10 s. These layers apply the same weights to one strip.
"""

import torch
from torch import Tensor, nn

from analysis.encoders.checkpoint import Checkpoint
from analysis.encoders.layer import Attention, TransformerLayer

_WINDOW_SIDE = 8


def build_strip_layer(
    weights: Checkpoint, grid: tuple[int, int], *, is_shifted: bool
) -> TransformerLayer:
    """`grid` is the rows and columns of the strip's tokens."""
    return TransformerLayer(
        [weights.build_norm(name) for name in ("layernorm_before", "layernorm_after")],
        _WindowAttention(weights.select_module("attention"), *grid, is_shifted=is_shifted),
        [weights.build_linear(name) for name in ("intermediate.dense", "output.dense")],
    )


class PatchMerger(nn.Module):
    """Halves both sides of the token `grid`."""

    def __init__(self, weights: Checkpoint, grid: tuple[int, int]) -> None:
        super().__init__()
        self.norm, self.reduction = weights.build_norm("norm"), weights.build_linear("reduction")
        self.grid = grid

    def forward(self, tokens: Tensor) -> Tensor:
        cells = tokens.unflatten(1, self.grid)
        corners = [cells[:, row::2, column::2] for column in range(2) for row in range(2)]
        return self.reduction(self.norm(torch.cat(corners, dim=-1).flatten(1, 2)))


class _WindowAttention(Attention):
    def __init__(self, weights: Checkpoint, rows: int, columns: int, *, is_shifted: bool) -> None:
        side, table = _WINDOW_SIDE, weights.copy_tensor("self.relative_position_bias_table")
        super().__init__(
            weights.build_linear("self.query", "self.key", "self.value"),
            weights.build_linear("output.dense"),
            len(weights.copy_tensor("self.query.bias")) // table.shape[1],
        )
        # The token indices of each window. A single window is never shifted.
        shift, height = side // 2 * (is_shifted and columns > side), min(rows, side)
        grid = torch.arange(rows * columns, device=table.device).view(rows, columns)
        grid = grid.roll((-shift, -shift), (0, 1))
        windows = grid.unfold(0, height, height).unfold(1, side, side).reshape(-1, height * side)
        positions = torch.stack([windows // columns, windows % columns])
        offsets = (_subtract_pairwise(positions) + side - 1).clamp(0, 2 * side - 2)
        bias = table[offsets[0] * (2 * side - 1) + offsets[1]]
        # Mask the pairs that are adjacent only because the cyclic shift wrapped around.
        bias[_subtract_pairwise((positions + shift) // side).any(dim=0)] = -torch.inf
        self.bias = bias.permute(0, 3, 1, 2).contiguous()
        self.order = windows.flatten()
        self.inverse_order = self.order.argsort()

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        windows = tokens.index_select(1, self.order).view(-1, self.bias.shape[-1], tokens.shape[-1])
        mixed = super().forward(windows, self.bias.repeat(len(tokens), 1, 1, 1))
        return mixed.view(tokens.shape).index_select(1, self.inverse_order)


def _subtract_pairwise(values: Tensor) -> Tensor:
    return values[..., :, None] - values[..., None, :]
