"""Settings for every test. PostgreSQL starts only when a test asks for the database."""

import os
import shutil
import tempfile
from pathlib import Path

import django
import pytest
from django.conf import settings

from mediaindex.core import home

# At import time, because the fixture plugins import Django's models.
# HOME is outside pytest's temporary directories, whose mode 0700 locks out PostgreSQL's user.
HOME = tempfile.mkdtemp(prefix="mediaindex-test-")
for name in ("DATABASE_URL", "MEDIAINDEX_STORAGE_DIR", "MEDIAINDEX_ALLOWED_HOSTS"):
    os.environ.pop(name, None)
os.environ |= {"MEDIAINDEX_HOME": HOME, "DJANGO_SETTINGS_MODULE": "mediaindex.settings"}
os.environ.setdefault("MEDIAINDEX_TEST_RUN_DIR", HOME)  # xdist workers inherit the controller's
# The tests of transcription name a model themselves.
os.environ["MEDIAINDEX_SPEECH_MODEL"] = "off"
# Otherwise idle threads spin, and take the processor from the other xdist workers.
os.environ |= {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
home.prepare_home()
django.setup()
# Otherwise pytest-django would set up an xdist worker with this process's home.
del os.environ["DJANGO_SETTINGS_MODULE"]

pytest_plugins = [
    "tests.support.analysis_fixtures",
    "tests.support.markers",
    "tests.support.system_fixtures",
]


def pytest_unconfigure():
    shutil.rmtree(HOME)


@pytest.fixture(scope="session")
def postgres(migrated_cluster):
    """Run the embedded PostgreSQL server for the session."""
    from mediaindex.core.postgres import server
    from tests.support.installation import copy_cluster

    copy_cluster(migrated_cluster, Path(HOME))
    with server.run_server():
        yield


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgres):
    database = settings.DATABASES["default"]
    database["TEST"]["TEMPLATE"] = database["NAME"]
