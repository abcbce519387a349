"""A new installation gets the pinned packages and encoder revisions."""

import re
import runpy
import shutil
import subprocess
from dataclasses import asdict

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.weights import TOKENIZER_FILES, WEIGHT_FILES
from analysis.speech.checkpoints import CHECKPOINTS, DEFAULT_MODEL
from tests.support.installation import ROOT

PREPARE = runpy.run_path(str(ROOT / "bin/prepare"))


def test_every_requirement_has_a_pin_that_satisfies_it():
    pins = re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    versions = {canonicalize_name(name): version for name, version in pins}
    extras = PREPARE["read_extras"]()
    requirements = PREPARE["list_requirements"]() + extras["otio"] + extras["dev"]
    for requirement in map(Requirement, requirements):
        assert versions[canonicalize_name(requirement.name)] in requirement.specifier, requirement


@pytest.mark.parametrize(
    ("has_gpu", "pip_settings", "uses_cpu_index"),
    [(False, "", True), (True, "", False), (False, "global.index-url='file:///mirror'", False)],
)
def test_prepare_installs_with_the_pins_and_again_when_they_change(
    tmp_path, monkeypatch, has_gpu, pip_settings, uses_cpu_index
):
    (tmp_path / "bin").mkdir()
    (tmp_path / ".venv").mkdir()
    for name in (".python-version", "requirements.txt", "pyproject.toml", "bin/prepare"):
        (ROOT / name).copy(tmp_path / name)
    commands = []

    def record_command(command, **_):
        commands.append(command)
        return subprocess.CompletedProcess(command, 1, pip_settings)

    monkeypatch.delenv("MEDIAINDEX_TORCH_INDEX", raising=False)
    monkeypatch.setattr(shutil, "which", {"c++": "c++", "nvidia-smi": has_gpu}.get)
    monkeypatch.setattr(subprocess, "run", record_command)
    monkeypatch.setattr(subprocess, "Popen", record_command)
    for pins in ("torch==1", "torch==1", "torch==2"):
        (tmp_path / "constraints.txt").write_text(pins)
        runpy.run_path(str(tmp_path / "bin/prepare"))["main"]("run")
    installs = [each for each in commands if "install" in each]
    constraints = {each[each.index("--constraint") + 1] for each in installs}
    assert constraints == {tmp_path / "constraints.txt"}
    expected = ["opentimelineio", *["torchaudio"] * uses_cpu_index, "rich"]
    assert [Requirement(each[-1]).name for each in installs] == expected * 2


def test_the_offline_instructions_download_each_encoder_at_its_revision():
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/configuration.md").read_text(), re.DOTALL)
    (script,) = (block for block in blocks if "hf download" in block)
    stubs = 'micromamba() { :; }; hf() { echo "$@"; }\n'
    commands = subprocess.check_output(["bash", "-euc", stubs + script], text=True).splitlines()
    encoders = [value for value in asdict(FeatureSettings()).values() if isinstance(value, dict)]
    whisper = CHECKPOINTS[DEFAULT_MODEL]
    assert commands.pop().endswith(
        f"--revision {whisper.revision} --local-dir /opt/mediaindex/encoders/{whisper.name}"
    )
    assert commands == [
        f"download {name} {' '.join(WEIGHT_FILES + TOKENIZER_FILES)} --revision {revision}"
        f" --local-dir /opt/mediaindex/encoders/{name}"
        for name, revision in map(dict.values, encoders)
    ]
