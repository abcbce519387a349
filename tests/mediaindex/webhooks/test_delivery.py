"""Webhooks, against a listener on loopback."""

import base64
import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from mediaindex.catalogue import restore_pause
from mediaindex.models import Delivery, Job
from mediaindex.webhooks import delivery
from tests.support.movies import add_movie


@pytest.fixture
def listener():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.requests.append((self.path, self.headers, body))
            self.send_response(server.status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status = [], 204
        server.url = f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def location(version):
    return add_movie("a.mxf", version, [{}, {"violence": 0.75, "gunshots": None}]).locations.get()


def deliver_webhooks():
    delivery.deliver_due(lambda: None)


def test_the_signature_is_that_of_the_specifications_example():
    body, secret = b'{"test": 2432232314}', "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
    signed = delivery.sign_message(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", "1614265330", body)
    assert signed == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_an_indexed_movie_sends_one_signed_message(listener, location):
    webhook = delivery.create_webhook(listener.url.replace("//", "//ada:p%40ss@"))
    delivery.enqueue_file_event(location)
    deliver_webhooks()
    deliver_webhooks()
    ((_, headers, body),) = listener.requests
    signed = headers["webhook-id"], headers["webhook-timestamp"], body
    assert headers["webhook-signature"] == delivery.sign_message(webhook.secret, *signed)
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'ada:p@ss').decode()}"
    assert webhook.shown_url == listener.url
    message = json.loads(body)
    assert (message["type"], message["data"]["path"]) == ("film.indexed", "/films/a.mxf")
    assert (message["data"]["movie"]["violence"], message["data"]["movie"]["segments"]) == (0.75, 1)


def test_the_documented_verifier_rejects_forged_and_replayed_messages(listener, location):
    manual = (Path(__file__).parents[3] / "docs/operating.md").read_text()
    (sample,) = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    exec(sample, namespace := {})
    verify_message = namespace["verify_message"]
    webhook = delivery.create_webhook(listener.url)
    delivery.enqueue_file_event(location)
    deliver_webhooks()
    ((_, headers, body),) = listener.requests
    assert verify_message(webhook.secret, headers, body)
    assert not verify_message(webhook.secret, headers, body + b" ")
    assert not verify_message(webhook.secret, {}, body)
    for offset_s, expected in ((-400, False), (-200, True), (400, False)):
        timestamp = str(int(time.time()) + offset_s)
        signature = delivery.sign_message(webhook.secret, "id", timestamp, body)
        signed = {"webhook-id": "id", "webhook-timestamp": timestamp}
        assert (
            verify_message(webhook.secret, signed | {"webhook-signature": signature}, body)
            == expected
        )
        assert not verify_message(webhook.secret, signed | {"webhook-signature": "é"}, body)


def test_a_restored_copy_sends_only_tests_until_it_is_resumed(listener, location):
    webhook = delivery.create_webhook(listener.url)
    delivery.enqueue_file_event(location)
    restore_pause.pause_activities()
    delivery.enqueue_ping(webhook)
    for expected in (["ping"], ["ping", "film.indexed"]):
        deliver_webhooks()
        assert [json.loads(body)["type"] for _, _, body in listener.requests] == expected
        restore_pause.resume_activity("webhooks")


def test_a_url_is_added_only_once(db):
    delivery.create_webhook("http://127.0.0.1/hook")
    with pytest.raises(ValidationError, match="already"):
        delivery.create_webhook("http://127.0.0.1/hook")


def test_a_failure_message_includes_its_error(listener, location):
    delivery.create_webhook(listener.url)
    Job.objects.update(state="failed", error="it is damaged")
    delivery.enqueue_file_event(location)
    deliver_webhooks()
    message = json.loads(listener.requests[0][2])
    assert (message["type"], message["data"]["error"]) == ("film.failed", "it is damaged")


@pytest.mark.parametrize("status", [500, 307])
def test_a_delivery_is_retried_under_one_id_then_abandoned_and_can_be_resent(
    listener, location, status
):
    webhook, listener.status = delivery.create_webhook(listener.url), status
    delivery.enqueue_file_event(location)
    for attempt_count in range(1, len(delivery.RETRY_AFTER_S) + 2):
        deliver_webhooks()
        deliver_webhooks()  # too soon
        assert len(listener.requests) == attempt_count
        Delivery.objects.update(due_at=timezone.now())
    assert Delivery.objects.values_list("state", "error").get() == (
        "abandoned",
        f"the answer was HTTP {status}",
    )

    listener.status = 200
    delivery.requeue_undelivered(webhook)
    deliver_webhooks()
    assert Delivery.objects.get().state == "delivered"
    assert len({(path, headers["webhook-id"]) for path, headers, _ in listener.requests}) == 1


def test_a_refused_connection_is_reported(db, listener):
    webhook = delivery.create_webhook(listener.url)
    listener.shutdown()
    listener.server_close()
    assert "refused" in delivery.send_ping(webhook)


@pytest.mark.parametrize(
    "url", ["", "mam/hook", "ftp://mam/", "http://", "http://[", "http://a\n/"]
)
def test_only_http_urls_are_accepted(db, url):
    with pytest.raises(ValidationError, match="http://"):
        delivery.create_webhook(url)
