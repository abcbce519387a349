"""Pages and health checks respond while clients hold idle connections and stalled downloads."""

import json
import time
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, repeat

import pytest
from django.contrib.admindocs.views import extract_views_from_urlpatterns
from django.db import connection
from django.urls import reverse
from waitress.adjustments import Adjustments

from mediaindex import urls
from mediaindex.accounts import tokens
from mediaindex.exports import download
from mediaindex.exports.formats import Export
from mediaindex.web import dispatching, exporting, server
from tests.support.connections import fetch_path, open_idle_connection, open_stalled_download
from tests.support.movies import add_movie

pytestmark = pytest.mark.django_db(transaction=True)

CSV_PATH, JSON_PATH = "/api/search/export/csv/", "/api/search/export/json/"


@pytest.fixture
def token(version, admin_user, monkeypatch):
    """Return an API token, and patch CSV exports to stream forever."""
    add_movie("a.mxf", version, [{"violence": 0.9}] * 3)
    create_response = download.build_response

    def create_endless_response(export):
        if export.name.endswith(".csv"):
            chunks = chain(export.chunks, repeat(bytes(1 << 18)))
            export = Export(export.name, export.content_type, chunks)
        return create_response(export)

    monkeypatch.setattr(download, "build_response", create_endless_response)
    return tokens.create_token(admin_user, "test")[1]


@contextmanager
def run_server():
    with (
        server.open_listener("127.0.0.1", 0) as listener,
        server.serve_in_background(listener, "127.0.0.1"),
    ):
        yield listener.getsockname()[1]
    with connection.cursor() as cursor:  # close the request threads' connections
        cursor.execute(f"SELECT pg_terminate_backend(pid) {OTHER_CONNECTIONS}")


OTHER_CONNECTIONS = (
    "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
)


def count_database_connections():
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT count(*) {OTHER_CONNECTIONS}")
        return cursor.fetchone()[0]


@pytest.mark.slow
def test_pages_respond_with_200_idle_connections_and_50_stalled_downloads(token):
    initial_count = count_database_connections()
    with run_server() as port, ExitStack() as clients:
        for _ in range(50):
            stalled = clients.enter_context(open_stalled_download(port, CSV_PATH, token))
            assert stalled.recv(12) == b"HTTP/1.1 200"
        assert count_database_connections() - initial_count <= exporting.PRODUCER_THREADS
        for _ in range(200):
            clients.enter_context(closing(open_idle_connection(port)))

        assert fetch_path(port, "/healthz", token) == (200, b"ok\n")
        assert fetch_path(port, "/api/queue/", token)[0] == 200
        assert len(json.loads(fetch_path(port, JSON_PATH, token)[1])["hits"]) == 3


@pytest.mark.slow
def test_an_export_past_the_limit_is_refused_until_a_stalled_one_times_out(token, monkeypatch):
    monkeypatch.setattr(exporting, "MAX_EXPORTS", 1)
    monkeypatch.setattr(dispatching, "IDLE_TIMEOUT_S", 2)
    monkeypatch.setattr(Adjustments, "cleanup_interval", 0)
    with run_server() as port, open_stalled_download(port, CSV_PATH, token) as stalled:
        assert stalled.recv(12) == b"HTTP/1.1 200"
        assert fetch_path(port, JSON_PATH, token)[0] == 503
        deadline = time.monotonic() + 30
        while (status := fetch_path(port, JSON_PATH, token)[0]) == 503:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert status == 200


def test_every_search_export_route_uses_the_export_pool():
    names = {
        f"{':'.join(namespace)}:{name}" if namespace else name: pattern.count("<")
        for _, pattern, namespace, name in extract_views_from_urlpatterns(urls.urlpatterns)
        if "export/<" in pattern
    }
    paths = [reverse(name, args=[1, "csv"][-count:]) for name, count in names.items()]
    assert len(paths) >= 4
    assert all(map(dispatching.EXPORT_PATH.fullmatch, paths))
