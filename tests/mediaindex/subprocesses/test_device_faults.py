"""GPU errors cause a retry or a CPU fallback, never a failed job."""

import pytest
import torch

from analysis.core.errors import DeviceError, MediaError
from analysis.core.feature_settings import FeatureSettings
from mediaindex.cli import extraction
from mediaindex.core import config
from mediaindex.core.errors import SetupError
from mediaindex.subprocesses import analysis_client as analyser_module
from mediaindex.subprocesses import device_fallback
from mediaindex.subprocesses.__main__ import AnalysisServer
from mediaindex.subprocesses.analysis_client import AnalysisClient
from mediaindex.subprocesses.rpc_client import RpcClient

OUT_OF_MEMORY = torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB")
NO_KERNEL = "CUDA error: no kernel image is available for execution on the device"


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (OUT_OF_MEMORY, DeviceError),
        (torch.OutOfMemoryError(), DeviceError),
        (torch.AcceleratorError(NO_KERNEL), DeviceError),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED"), DeviceError),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR"), DeviceError),
        (RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR"), DeviceError),
        (MediaError("barracuda.mp4, cuda.mp4 can't be decoded"), MediaError),
        (RuntimeError("shapes cannot be multiplied"), type(None)),
    ],
)
def test_the_subprocess_distinguishes_device_errors_from_media_errors(error, expected):
    assert type(AnalysisServer(None).translate_error(error)) is expected


@pytest.fixture
def index_movie(monkeypatch, tmp_path):
    """Return a function that loads and extracts, and returns (method, device, process index)s."""
    monkeypatch.setenv("CALL_LOG", str(log := tmp_path / "calls"))
    monkeypatch.setenv("MEDIAINDEX_DEVICE", "cuda:1")
    monkeypatch.setattr(
        analyser_module, "RpcClient", lambda _: RpcClient("tests.support.faulty_device")
    )
    analyser = AnalysisClient()

    def index_movie(faults):
        monkeypatch.setenv("FAULTS", faults)
        analyser.load(FeatureSettings(), lambda _: None)
        analyser.extract(tmp_path, [], [], tmp_path, lambda _: None)
        calls = [line.split() for line in log.read_text().splitlines()]
        pids = list(dict.fromkeys(pid for _, _, pid in calls))
        return [(method, device, pids.index(pid)) for method, device, pid in calls]

    yield index_movie
    analyser.stop()


def test_a_device_error_is_retried_in_a_new_subprocess(index_movie):
    assert index_movie("1")[1:] == [
        ("extract", "cuda:1", 0),
        ("load", "cuda:1", 1),
        ("extract", "cuda:1", 1),
    ]


@pytest.mark.parametrize("faults", ["0 1", "1 3"])
def test_repeated_device_errors_cause_a_temporary_cpu_fallback(
    index_movie, faults, monkeypatch, caplog
):
    assert index_movie(faults)[-1] == ("extract", "cpu", 2)
    assert "Trying again on the CPU" in caplog.text
    assert index_movie("")[-1] == ("extract", "cpu", 2)
    later = device_fallback.time.monotonic() + device_fallback.CPU_FALLBACK_S
    monkeypatch.setattr("time.monotonic", lambda: later)
    assert index_movie("")[-1] == ("extract", "cuda:1", 3)


def test_a_fault_on_the_cpu_too_pauses_the_worker(index_movie):
    with pytest.raises(SetupError, match="fail on the CPU too: CUDA out of memory"):
        index_movie("1 3 5")


def test_analyze_falls_back_to_the_cpu(monkeypatch, tmp_path, caplog):
    class FailingExtractor:
        def __init__(self, settings, weights_dir, device):
            self.device = device

        def extract(self, path, on_progress):
            if self.device != "cpu":
                raise OUT_OF_MEMORY
            return "features"

    monkeypatch.setattr(extraction, "FeatureExtractor", FailingExtractor)
    assert extraction.FallbackExtractor(FeatureSettings()).extract(tmp_path, print) == "features"
    assert "Using the CPU, since the device failed: CUDA out of memory" in caplog.text


def test_a_bad_device_name_stops_the_command(monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_DEVICE", "gpu")
    with pytest.raises(SetupError, match="MEDIAINDEX_DEVICE must be auto, cpu, cuda or cuda:N"):
        config.validate_environment()
