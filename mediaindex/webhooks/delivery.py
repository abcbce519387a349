"""Queue and deliver webhook messages, signed according to the Standard Webhooks specification."""

import base64
import hmac
import json
import logging
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Now, NullIf
from django.utils import timezone
from urllib3.exceptions import HTTPError
from urllib3.util import parse_url

from analysis.core.concepts import VIOLENCE
from mediaindex import __version__
from mediaindex.core import locks
from mediaindex.core.text import to_printable
from mediaindex.models import Delivery, Location, Movie, RestorePause, Status, Webhook
from mediaindex.models.installation import Activity
from mediaindex.models.webhooks import DEFAULT_EVENTS, DeliveryState, Event

logger = logging.getLogger(__name__)

FORMAT = 1
TIMEOUT_S = 10
MAX_URL_LENGTH = 2000
RETRY_AFTER_S = (5, 30, 120, 600, 1800, 3600, 4 * 3600, 8 * 3600, *[12 * 3600] * 5)
RETENTION = timedelta(days=30)
BATCH_SIZE = 100
PING = "ping"


def create_webhook(url: str, events: Sequence[str] = DEFAULT_EVENTS) -> Webhook:
    try:
        parts = urlsplit(url) and parse_url(url)
    except ValueError:
        parts = None
    is_plain = url == to_printable(url) and " " not in url and len(url) <= MAX_URL_LENGTH
    if not (is_plain and parts and parts.scheme in ("http", "https") and parts.host):
        raise ValidationError({"url": "Give an address that starts with http:// or https://."})
    with transaction.atomic():
        locks.acquire_transaction_lock(locks.Lock.NEW_WEBHOOK)
        if Webhook.objects.filter(url=url).exists():
            message = "This address is a webhook already. For a new secret, remove it first."
            raise ValidationError({"url": message})
        return Webhook.objects.create(url=url, events=sorted(set(events)))


def get_webhooks_with_counts() -> QuerySet[Any]:
    """Return the webhooks, annotated with delivery counts by state and with `last_error`."""
    is_not_ping = ~Q(deliveries__event=PING)
    counts = {
        state: Count("deliveries", filter=is_not_ping & Q(deliveries__state=state))
        for state in DeliveryState.values
    }
    attempted = Delivery.objects.filter(webhook=OuterRef("id"), attempts__gt=0).order_by("-id")
    last_error = NullIf(
        Subquery(attempted.values("error")[:1]), Value(""), output_field=TextField()
    )
    return Webhook.objects.annotate(**counts, last_error=last_error).order_by("id")


def enqueue_file_event(location: Location) -> None:
    """Queue a message for each subscriber. Call this in the transaction that ends the index job."""
    if not (webhooks := list(Webhook.objects.all())):
        return
    file = Location.objects.with_status().select_related("movie", "library").get(id=location.id)
    has_failed = file.status == Status.FAILED
    data = {
        "file": file.id,
        "path": str(file.path),
        "library": file.library.name if file.library else None,
        "status": file.status,
        "error": file.error,
        "movie": None if has_failed else _serialize_movie(file.movie),
    }
    event = Event.FAILED if has_failed else Event.INDEXED
    _enqueue_deliveries([each for each in webhooks if event in each.events], event, data)


def enqueue_event(event: Event, build_data: Callable[[], object]) -> None:
    """Queue a message for each subscriber. Call this in the transaction that causes `event`."""
    if webhooks := list(Webhook.objects.filter(events__contains=[event])):
        _enqueue_deliveries(webhooks, event, build_data())


def identify_movie(movie: Movie) -> dict[str, Any]:
    """Return the fields that name a movie in a message. A purge finds messages by checksum."""
    fields = ("id", "checksum", "title", "identifier", "collection", "year", "duration_s")
    return {name: getattr(movie, name) for name in fields}


def enqueue_ping(webhook: Webhook) -> Delivery:
    """Queue a test message, which is not retried."""
    return _enqueue_deliveries([webhook], PING, {})[0]


def send_ping(webhook: Webhook) -> str:
    """Send a test message from this process. Return the error message, or "" on success."""
    with locks.hold_lock(locks.Lock.WEBHOOK, webhook.id):
        return _try_delivery(enqueue_ping(webhook))


def requeue_undelivered(webhook: Webhook) -> int:
    """Make every undelivered message due now, with its attempts reset. Return their count."""
    undelivered = webhook.deliveries.exclude(state=DeliveryState.DELIVERED).exclude(event=PING)
    return undelivered.update(state=DeliveryState.WAITING, attempts=0, due_at=Now())


def deliver_due(heartbeat: Callable[[], None]) -> None:
    """Send the due messages. An advisory lock assigns each webhook to one worker."""
    for webhook in Webhook.objects.all():
        if not _get_due_deliveries(webhook).exists():
            continue
        with locks.try_lock(locks.Lock.WEBHOOK, webhook.id) as is_acquired:
            for delivery in (
                _get_due_deliveries(webhook).order_by("due_at", "id")[:BATCH_SIZE]
                if is_acquired
                else ()
            ):
                heartbeat()
                if _try_delivery(delivery):
                    break  # after a failure, continue with the next webhook


def delete_expired_rows() -> None:
    Delivery.objects.exclude(state=DeliveryState.WAITING).filter(
        due_at__lt=Now() - RETENTION
    ).delete()


def sign_message(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = base64.b64decode(secret.removeprefix("whsec_"))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()


def _serialize_movie(movie: Movie) -> dict[str, Any]:
    result = movie.results.select_related("version").get(is_current=True)
    return identify_movie(movie) | {
        "model": result.version.name,
        "violence": result.violence,
        "segments": result.segments.count(),
        "concepts": dict(result.tracks.exclude(concept=VIOLENCE).values_list("concept", "peak")),
    }


def _enqueue_deliveries(webhooks: list[Webhook], event: str, data: object) -> list[Delivery]:
    now = timezone.now().isoformat(timespec="seconds")
    body = json.dumps({"type": event, "format": FORMAT, "timestamp": now, "data": data})
    return Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event=event, body=body) for webhook in webhooks
    )


def _get_due_deliveries(webhook: Webhook) -> QuerySet[Delivery]:
    due = webhook.deliveries.filter(state=DeliveryState.WAITING, due_at__lte=Now())
    if pause := RestorePause.objects.filter(activity=Activity.WEBHOOKS).first():
        # Only pings created since the restore.
        return due.filter(event=PING, created_at__gt=pause.created_at)
    return due


def _try_delivery(delivery: Delivery) -> str:
    is_last = delivery.event == PING or delivery.attempts >= len(RETRY_AFTER_S)
    state, wait_s = DeliveryState.DELIVERED, 0
    if error := _post_delivery(delivery):
        logger.warning("The webhook %s failed: %s", delivery.webhook.shown_url, error)
        state = DeliveryState.ABANDONED if is_last else DeliveryState.WAITING
        wait_s = 0 if is_last else RETRY_AFTER_S[delivery.attempts]
    Delivery.objects.filter(id=delivery.id).update(
        state=state,
        attempts=delivery.attempts + 1,
        error=error,
        due_at=Now() + timedelta(seconds=wait_s),
    )
    return error


def _post_delivery(delivery: Delivery) -> str:
    """POST `delivery` without following redirects. Return the error message, or "" on success."""
    webhook, body = delivery.webhook, delivery.body.encode()
    message_id, timestamp = f"msg_{delivery.message_id.hex}", str(int(time.time()))
    credentials = parse_url(webhook.url).auth
    headers = urllib3.make_headers(
        user_agent=f"mediaindex/{__version__}",
        basic_auth=credentials and unquote(credentials),
        basic_auth_encoding="utf-8",
    ) | {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": sign_message(webhook.secret, message_id, timestamp, body),
    }
    try:
        with urllib3.PoolManager(timeout=TIMEOUT_S, retries=False) as pool:
            url = webhook.shown_url
            response = pool.request("POST", url, body, headers=headers, preload_content=False)
            response.close()
    except HTTPError as error:
        return to_printable(error.__cause__ or error)[:500]
    return "" if 200 <= response.status < 300 else f"the answer was HTTP {response.status}"
