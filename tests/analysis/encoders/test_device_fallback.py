"""Fallback from an unusable GPU or int8 kernel."""

import pytest
import torch

from analysis.encoders import int8
from analysis.encoders.device import Device

NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.mark.parametrize("name", ["auto", "cuda:99"])
def test_a_gpu_without_a_usable_kernel_falls_back_to_the_cpu(name, monkeypatch, caplog):
    def raise_kernel_error(*args):
        raise torch.AcceleratorError(NO_KERNEL)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(
        torch.fft, "rfft", raise_kernel_error
    )  # so that the test also holds on a working GPU
    assert Device.select(name).name == "cpu"
    assert "Using the CPU, since cuda" in caplog.text


@pytest.mark.parametrize("operator", [None, lambda rows: rows * 0])
def test_int8_falls_back_to_float32_if_torch_changes_its_operators(operator, monkeypatch, caplog):
    if not int8.is_int8_supported():
        assert not torch.cpu.get_capabilities().get("avx2")
        pytest.skip("this CPU has no AVX2")
    monkeypatch.setattr(int8, "_rotate_channels", operator)
    assert not int8.is_int8_supported.__wrapped__()
    assert "Using float32" in caplog.text
