"""Building torch modules from a checkpoint's tensors.

Importing Transformers takes longer than loading every encoder, so only training uses it.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import Pretrained
from analysis.encoders.device import Device
from analysis.encoders.int8 import Int8Linear
from analysis.encoders.weights import WEIGHT_FILES, locate_checkpoint


@dataclass(frozen=True)
class Checkpoint:
    """The tensors whose names start with `prefix`, for use on `device`."""

    tensors: Mapping[str, Tensor]
    device: Device
    norm_epsilon: float = 1e-5
    description: str = "the checkpoint"
    prefix: str = ""

    @classmethod
    def load(
        cls, model: Pretrained, device: Device, weights_dir: Path | None, norm_epsilon: float = 1e-5
    ) -> Self:
        directory = locate_checkpoint(model, WEIGHT_FILES, weights_dir)
        try:
            tensors = load_file(directory / "model.safetensors")
        except (SafetensorError, OSError) as error:
            raise WeightsError(f"the encoder in {directory} can't be loaded: {error}") from error
        return cls(tensors, device, norm_epsilon, f"{directory}, for {model.name},")

    def select_module(self, name: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{name}.")

    def has_module(self, name: str) -> bool:
        return any(key.startswith(f"{self.prefix}{name}.") for key in self.tensors)

    def iter_modules(self, name: str) -> Iterator[Self]:
        """Yield the numbered modules of the list `name`."""
        names = (f"{name}.{index}" for index in count())
        return map(self.select_module, takewhile(self.has_module, names))

    def copy_tensor(self, name: str) -> Tensor:
        """A view would keep the whole memory-mapped file resident."""
        return self.get_mapped_tensor(name).to(self.device.name, self.device.dtype, copy=True)

    def build_linear(self, *names: str, allows_int8: bool = True) -> nn.Module:
        """Return one layer whose output concatenates those of `names`. A kernel is flattened."""
        weight = torch.cat([self.get_mapped_tensor(f"{name}.weight").flatten(1) for name in names])
        linear = nn.Linear(1, 1, bias=False)  # on the meta device, it would import sympy
        linear.out_features, linear.in_features = weight.shape
        linear.weight = _to_parameter(weight.to(self.device.name, self.device.dtype))
        if f"{self.prefix}{names[0]}.bias" in self.tensors:
            linear.bias = _to_parameter(torch.cat([self.copy_tensor(f"{n}.bias") for n in names]))
        return Int8Linear(linear) if allows_int8 and self.device.int8 else linear

    def build_norm(self, name: str) -> nn.LayerNorm:
        weight, bias = (self.copy_tensor(f"{name}.{part}") for part in ("weight", "bias"))
        norm = nn.LayerNorm(len(weight), self.norm_epsilon)
        norm.weight, norm.bias = _to_parameter(weight), _to_parameter(bias)
        return norm

    def get_mapped_tensor(self, name: str) -> Tensor:
        if (key := self.prefix + name) not in self.tensors:
            raise WeightsError(f"{self.description} holds another model: it lacks {key}")
        return self.tensors[key]


def _to_parameter(tensor: Tensor) -> nn.Parameter:
    return nn.Parameter(tensor, requires_grad=False)
