import pytest

from analysis.models import STARTER, load_model
from tests.support import media


@pytest.fixture(scope="session")
def programme(tmp_path_factory):
    return media.write_programme(tmp_path_factory.mktemp("media") / "programme.mkv")


@pytest.fixture
def convert(programme, tmp_path):
    """Return a function that transcodes the programme."""

    def convert(name, options=""):
        media.run_ffmpeg("-i", programme, *options.split(), tmp_path / name)
        return tmp_path / name

    return convert


@pytest.fixture(scope="session")
def starter():
    return load_model(STARTER.read_bytes())


@pytest.fixture(scope="session")
def extractor(starter):
    from analysis.features.extract import FeatureExtractor

    return FeatureExtractor(starter.settings)
