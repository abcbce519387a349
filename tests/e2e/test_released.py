"""Each release's stored data can be restored, read back and re-scored to the same values."""

import base64
import json

import numpy as np
import pytest

from analysis.features.record import Features
from analysis.models import exchange, load_model
from tests import released
from tests.support.installation import wait_until

# The port differs from run to run.
VOLATILE_FIELDS = {"still"}


def select_fields(actual, expected):
    """`actual` without the fields that were added after `expected` was recorded."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        return {
            name: value if name in VOLATILE_FIELDS else select_fields(actual.get(name), value)
            for name, value in expected.items()
        }
    if isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        return list(map(select_fields, actual, expected, strict=True))
    return actual


def assert_equal_tracks(actual_tracks, expected_tracks):
    """Compare within the API's rounding: 0.001 for peaks, and 0.01 for values."""
    for actual, expected in zip(actual_tracks, expected_tracks, strict=True):
        assert actual["name"] == expected["name"]
        assert actual["peak"] == pytest.approx(expected["peak"], abs=0.0011)
        values, recorded = (list(base64.b64decode(each["values"])) for each in (actual, expected))
        assert values == pytest.approx(recorded, abs=1), expected["name"]


@pytest.fixture(scope="module", params=released.DIRECTORIES, ids=lambda path: path.name)
def directory(request):
    return request.param


@pytest.fixture(scope="module")
def expected(directory):
    return json.loads((directory / "expected.json").read_text())


@pytest.fixture(scope="module")
def restored(new_installation, directory, expected):
    """Yield the restored installation. Its `get` calls the API with the backup's token."""
    with new_installation(cluster=None) as restored:
        restored.run_checked("restore", directory / "backup")
        server = restored.start("serve", "--port", 0, "--no-worker")
        wait_until(lambda: "mediaindex is at" in server.output)
        restored.get = lambda path: json.loads(server.request(f"/api/{path}", expected["token"]))
        yield restored


def test_api_responses_match_the_recorded_ones(restored, expected):
    for path, response in expected["responses"].items():
        current = restored.get(path)
        if path == "models/":  # this release offers its own starter beside the stored versions
            offered = current["results"].pop()
            assert (offered["name"], offered["stage"]) == ("starter-2", "candidate")
        actual = select_fields(current, response)
        if "tracks" in response:
            assert_equal_tracks(actual["tracks"], response["tracks"])
            actual["tracks"] = response["tracks"]
        if path == "account/tokens/":  # this test has just used the token
            actual["results"][0]["used_at"] = response["results"][0]["used_at"]
        if path == "search/?dialogue=gate":  # a hit has its line's times, no longer its shot's
            response["results"][0] |= {
                "start_s": 4.0,
                "end_s": 6.0,
                "timecode_in": "10:00:04:00",
                "timecode_out": "10:00:06:00",
            }
        assert (path, actual) == (path, response)
    assert restored.execute_sql("SELECT secret FROM mediaindex_webhook") == [(expected["secret"],)]


def test_flagged_time_that_an_edit_dropped_returns_to_review(restored):
    summary = restored.get("movies/7/review/")
    states = [scene["state"] for scene in summary["scenes"]]
    assert states == ["confirmed", "unreviewed", "unreviewed"]
    assert summary["sign_off"]["state"] == "reopened"


def test_only_the_media_is_missing(restored):
    findings = map(json.loads, restored.run("verify", "--json").stdout.splitlines())
    assert [finding["kind"] for finding in findings] == ["share"]


def test_every_version_reproduces_its_recorded_tracks(restored, expected):
    for name, tracks in expected["tracks"].items():
        restored.run_checked("models", "promote", name, "--reason", "test", "--wait")
        assert restored.get("movies/2/")["result"]["model"] == name
        assert_equal_tracks(restored.get("movies/2/timeline/")["tracks"], tracks)
    assert restored.get("movies/1/review/")["scenes"][0]["note"] == "Żółć"


def test_an_exported_version_can_be_imported(directory):
    weights = exchange.unpack_export((directory / "fusion-2.mediaindex-model").read_bytes())
    assert load_model(weights).name == "fusion-2"


def test_extraction_reproduces_the_stored_features(directory, expected):
    from analysis.features.extract import FeatureExtractor

    checksum = expected["responses"]["movies/2/"]["checksum"]
    key = expected["responses"]["models/"]["results"][0]["settings_key"]
    (path,) = directory.glob(f"backup/storage/movies/*/{checksum}/features-{key}.safetensors")
    stored = Features.from_bytes(path.read_bytes())
    assert stored.settings.key == key

    extracted = FeatureExtractor(stored.settings).extract(directory / "film.mkv")
    assert extracted.shots == stored.shots
    for actual, recorded in ((extracted.video, stored.video), (extracted.audio, stored.audio)):
        assert actual.times_s.tolist() == recorded.times_s.tolist()
        assert np.corrcoef(actual.values.ravel(), recorded.values.ravel())[0, 1] > 0.98
