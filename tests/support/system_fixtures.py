import os
import shutil
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connections
from filelock import FileLock
from playwright.sync_api import sync_playwright

from mediaindex.accounts import users
from mediaindex.cli import _run_command
from mediaindex.cli.parser import build_parser
from mediaindex.jobs import broker
from mediaindex.models import Rating
from mediaindex.scoring import registry
from tests.support.browser import BrowserSession
from tests.support.installation import CLUSTER_PATH, Installation


@pytest.fixture(scope="session")
def migrated_cluster():
    """Return a stopped cluster to copy. The xdist workers share it and PostgreSQL's binaries."""
    directory = Path(os.environ["MEDIAINDEX_TEST_RUN_DIR"])
    template = Installation(directory, {})
    with FileLock(directory / "template.lock"):
        if not (directory / "template.ready").exists():
            template.migrate()
            (directory / "template.ready").touch()
    if binaries := next(template.home.glob("postgres/programs-*"), None):
        os.environ["MEDIAINDEX_POSTGRES_DIR"] = str(binaries)
    return template.home / CLUSTER_PATH


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    yield
    broker.pool.close()  # or the test database can't be dropped


@pytest.fixture(autouse=True)
def _use_fast_hasher_and_temporary_storage(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_STORAGE_DIR", str(tmp_path / "storage"))
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    settings.MEDIA_ROOT = tmp_path / "storage"


@pytest.fixture
def version(db):
    registry.install_starter()
    return registry.get_production_version()


@pytest.fixture(scope="session")
def new_installation(postgres, migrated_cluster):
    """Return a factory of installations, whose database is migrated unless `cluster` is None."""
    return partial(Installation.create, cluster=migrated_cluster)


@pytest.fixture
def installation(new_installation):
    with new_installation() as created:
        yield created


@pytest.fixture
def empty_installation(new_installation):
    with new_installation(cluster=None) as created:
        yield created


@pytest.fixture
def page(monkeypatch):
    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not on PATH")
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright leaves an event loop running
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()
        connections.close_all()  # connections opened under that loop are unreachable afterwards


@pytest.fixture
def browser_session(live_server, version, page, settings, tmp_path):
    """Yield a signed-in session. Fail on console errors, exceptions or requests to other hosts."""
    settings.PLAYBACK_CACHE_DIR = tmp_path / "cache"
    password = users.create_user("ada", "reviewer")
    errors, requests = [], []
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
    page.set_viewport_size({"width": 1440, "height": 900})
    page.goto(f"{live_server.url}/login/?next=/account/")
    page.get_by_label("Username").fill("ada")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    page.wait_for_url(f"{live_server.url}/account/")
    yield BrowserSession(page, live_server.url)
    page.goto("about:blank")
    expected = ("status of 409", "net::ERR_FAILED")
    assert [text for text in errors if not any(part in text for part in expected)] == []
    assert all(url.startswith(live_server.url) for url in requests)


@pytest.fixture
def ratings(db):
    """Return the default ratings by name. A transactional test deletes the migration's rows."""
    if not Rating.objects.exists():
        import_module("mediaindex.migrations.0010_default_ratings").add_default_ratings(apps, None)
    return {rating.name: rating for rating in Rating.objects.all()}


@pytest.fixture
def run_cli(capsys):
    """Return a function that runs a command line in this process, and returns its output."""

    def run_command_line(*arguments):
        assert _run_command(build_parser().parse_args(list(map(str, arguments)))) == 0
        return capsys.readouterr().out

    return run_command_line
