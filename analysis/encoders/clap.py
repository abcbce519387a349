"""Audio embeddings from the audio tower of CLAP."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import batch_norm, interpolate
from torchaudio.functional import melscale_fbanks
from torchaudio.transforms import Spectrogram

from analysis.core.feature_settings import Pretrained
from analysis.decoding.audio import SAMPLE_RATE
from analysis.encoders.base import TextTower
from analysis.encoders.checkpoint import Checkpoint
from analysis.encoders.device import Device, to_unit_vectors
from analysis.encoders.layer import to_patches
from analysis.encoders.swin import PatchMerger, build_strip_layer
from analysis.encoders.text import load_joint_text_tower

# CLAP expects 48 kHz. At 16 kHz, a third of the FFT size gives the same bins up to 8 kHz.
_CLAP_SAMPLE_RATE, _CLAP_FFT_SIZE, _CLAP_BAND_HZ = 48_000, 1024, (50, 14_000)
_FFT_SIZE, _HOP_SAMPLES = 342, SAMPLE_RATE // 100
_POWER_EPSILON = 1e-7
# The size of one strip of the spectrogram, and of a patch.
_BAND_COUNT, _STEP_COUNT, _PATCH_SIDE = 64, 256, 4


class ClapEncoder:
    window_cells = 5

    def __init__(self, checkpoint: Pretrained, device: Device, weights_dir: Path | None) -> None:
        weights = Checkpoint.load(checkpoint, device, weights_dir)
        encoder = weights.select_module("audio_model.audio_encoder")
        self._band_statistics = [
            encoder.copy_tensor(f"batch_norm.{name}")
            for name in ("running_mean", "running_var", "weight", "bias")
        ]
        self._network = nn.Sequential(
            encoder.build_linear("patch_embed.proj", allows_int8=False),
            encoder.build_norm("patch_embed.norm"),
        )
        grid = _BAND_COUNT // _PATCH_SIDE, _STEP_COUNT // _PATCH_SIDE
        for stage in encoder.iter_modules("layers"):
            for index, block in enumerate(stage.iter_modules("blocks")):
                self._network.append(build_strip_layer(block, grid, is_shifted=index % 2 == 1))
            if stage.has_module("downsample"):
                self._network.append(PatchMerger(stage.select_module("downsample"), grid))
                grid = grid[0] // 2, grid[1] // 2
        self._network.extend([encoder.build_norm("norm"), nn.Unflatten(1, grid)])
        self._project = nn.Sequential(
            weights.build_linear("audio_projection.linear1", allows_int8=False),
            nn.ReLU(),
            weights.build_linear("audio_projection.linear2", allows_int8=False),
        )
        self._device = device
        self._spectrogram = Spectrogram(_FFT_SIZE, hop_length=_HOP_SAMPLES).to(device.name)
        bands = melscale_fbanks(
            _CLAP_FFT_SIZE // 2 + 1, *_CLAP_BAND_HZ, _BAND_COUNT, _CLAP_SAMPLE_RATE
        )
        self._mel_filters = (
            bands[: _FFT_SIZE // 2 + 1].T * (_CLAP_SAMPLE_RATE / SAMPLE_RATE) ** 2
        ).to(device.name)

    @staticmethod
    def load_text_tower(
        checkpoint: Pretrained, weights_dir: Path | None, use_int8: bool
    ) -> TextTower:
        return load_joint_text_tower("ClapModel", checkpoint, weights_dir)

    @torch.inference_mode()
    def __call__(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Return one unit vector per cell."""
        mean, variance, weight, bias = self._band_statistics
        levels = batch_norm(self._compute_log_mel(np.stack(windows)), mean, variance, weight, bias)
        steps = self._network(to_patches(levels[..., None], _PATCH_SIDE)).mean(dim=1)
        # Average the time steps of each cell, weighted by their overlap with it.
        cells = steps.repeat_interleave(self.window_cells, 1).unflatten(1, (self.window_cells, -1))
        return to_unit_vectors(self._project(cells.mean(dim=2).flatten(0, 1)))

    def _compute_log_mel(self, windows: np.ndarray) -> Tensor:
        power = self._mel_filters @ self._spectrogram(
            torch.from_numpy(windows).to(self._device.name)
        )
        levels_db = 10 * (power + _POWER_EPSILON).log10()
        stretched = interpolate(levels_db, _STEP_COUNT, mode="linear", align_corners=True)
        return stretched.to(self._device.dtype)
