"""Marks tests by what they depend on. `-m "not slow"` selects the quick subset."""

MARKERS = {
    "browser": "drives Chromium",
    "e2e": "runs the command in an installation of its own",
    "encoders": "loads the pretrained encoders",
    "media": "encodes and decodes media files",
    "slow": "has any of the markers above, or takes seconds for another reason",
}
MARKERS_BY_FIXTURE = {"page": "browser", "new_installation": "e2e", "extractor": "encoders"}
MARKERS_BY_PATH = {
    "tests/e2e/": "e2e",
    "tests/analysis/encoders/": "encoders",
    "tests/analysis/features/": "encoders",
    "tests/analysis/speech/test_recognition.py": "encoders",
    "tests/mediaindex/dialogue/test_transcription.py": "encoders",
    "tests/analysis/starter/": "encoders",
    "tests/analysis/test_pipeline.py": "encoders",
    "tests/analysis/decoding/": "media",
    "tests/analysis/playback/": "media",
    "tests/analysis/sources/": "media",
    "tests/analysis/shots/": "media",
    "tests/mediaindex/indexing/": "media",
    "tests/mediaindex/playback/test_chunks.py": "media",
    "tests/mediaindex/purging/": "media",
    "tests/analysis/training/test_training.py": "slow",
    "tests/mediaindex/web/test_deployment.py": "slow",
}


def pytest_configure(config):
    for name, description in MARKERS.items():
        config.addinivalue_line("markers", f"{name}: {description}")


def pytest_itemcollected(item):
    names = {name for fixture, name in MARKERS_BY_FIXTURE.items() if fixture in item.fixturenames}
    names |= {name for path, name in MARKERS_BY_PATH.items() if item.nodeid.startswith(path)}
    names |= {marker.name for marker in item.iter_markers()} & MARKERS.keys()
    if names:
        for name in names | {"slow"}:
            item.add_marker(name)
