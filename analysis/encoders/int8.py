"""Linear layers in int8, which a CPU multiplies twice as fast as any float type."""

import logging
from functools import cache, reduce

import torch
from torch import Tensor, nn

logger = logging.getLogger(__name__)

_BLOCK_CHANNELS = 16
_HADAMARD = reduce(torch.kron, [torch.tensor([[1, 1], [1, -1]])] * 4) / _BLOCK_CHANNELS**0.5
_ZERO_POINT = 128
_MAX_RELATIVE_ERROR = 0.05


@cache
@torch.no_grad()
def is_int8_supported() -> bool:
    """Return whether the CPU has AVX2, and `Int8Linear` gives the right result with this torch.

    The oneDNN operators that it calls are not public API, so another build may lack or change them.
    """
    if not torch.cpu.get_capabilities().get("avx2"):
        return False
    linear = nn.Linear(64, 64, bias=False)
    inputs = torch.arange(64 * 64.0).view(64, 64).sin()
    linear.weight = nn.Parameter(inputs)
    try:
        # Not `torch.testing`, which takes a second to import.
        error = (Int8Linear(linear)(inputs) - linear(inputs)).abs().max()
        if error <= _MAX_RELATIVE_ERROR * linear(inputs).abs().max():
            return True
        cause = f"a product is off by {error:g}"
    except (AttributeError, RuntimeError, TypeError) as exception:
        cause = str(exception)
    logger.warning("Using float32, since int8 fails in torch %s: %s", torch.__version__, cause)
    return False


class Int8Linear(nn.Module):
    """Dynamic quantisation with one scale per token: no calibration, and independent of the batch.

    Transformers have a few outlier channels, whose scale would round the others to zero. A Hadamard
    rotation of both inputs and weights spreads the outliers and preserves the product.
    """

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = _rotate_channels(linear.weight.detach().float())
        scales = _get_row_peaks(weight) / _detect_max_weight()
        self._multiply = _Int8Matmul(weight.div_(scales).round_().char(), scales[:, 0])
        self._bias = torch.zeros(1) if linear.bias is None else linear.bias.detach().clone()

    def forward(self, inputs: Tensor) -> Tensor:
        tokens = _rotate_channels(inputs.flatten(0, -2))
        scales = _get_row_peaks(tokens) / 127
        # Flipping the top bit adds the zero point, many times faster than a cast to unsigned.
        rounded = (
            tokens.mul_(1 / scales).round_().char().view(torch.uint8).bitwise_xor_(_ZERO_POINT)
        )
        products = self._multiply(rounded)
        outputs = torch.addcmul(self._bias, products, scales, out=products)
        return outputs.unflatten(0, inputs.shape[:-1])


class _Int8Matmul:
    """Multiply uint8 rows with zero point `_ZERO_POINT` by the prepacked `weight`."""

    def __init__(self, weight: Tensor, scales: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._weight = (packed, scales, torch.zeros(len(weight), dtype=torch.long), None)

    def __call__(self, rows: Tensor) -> Tensor:
        output: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
        return torch.ops.onednn.qlinear_pointwise(rows, 1.0, _ZERO_POINT, *self._weight, *output)


@cache
def _detect_max_weight() -> int:
    """Return the largest weight that can't overflow: 127 with VNNI, and 63 without.

    Without VNNI, pairs of products are summed in 16 bits. The CPU flags are not enough to tell,
    since oneDNN may be restricted to an older instruction set.
    """
    multiply = _Int8Matmul(torch.full((64, 64), 127, dtype=torch.int8), torch.ones(64))
    products = multiply(torch.full((64, 64), 255, dtype=torch.uint8))
    return 127 if (products == 64 * 127 * (255 - _ZERO_POINT)).all() else 63


def _rotate_channels(rows: Tensor) -> Tensor:
    # `@` is three times slower for a matrix this narrow.
    mixed = torch.ops.mkldnn._linear_pointwise(
        rows.reshape(-1, _BLOCK_CHANNELS), _HADAMARD, None, "none", [], ""
    )
    return mixed.view(rows.shape)


def _get_row_peaks(rows: Tensor) -> Tensor:
    return torch.maximum(rows.amax(1, keepdim=True), -rows.amin(1, keepdim=True)).clamp(min=1e-8)
