"""Webhooks and their deliveries."""

import base64
import secrets
import uuid
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now


def generate_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


class Event(models.TextChoices):
    INDEXED = "film.indexed", "A file is indexed"
    FAILED = "film.failed", "A file has failed"
    SIGNED_OFF = "film.signed_off", "A film is signed off"
    REOPENED = "film.reopened", "A sign-off is reopened"
    NEW_HITS = "search.new_hits", "A saved search has new hits"


DEFAULT_EVENTS = [Event.INDEXED.value, Event.FAILED.value]


class Webhook(models.Model):
    url = models.TextField()
    events = ArrayField(models.CharField(max_length=32, choices=Event), db_default=DEFAULT_EVENTS)
    secret = models.TextField(default=generate_secret, editable=False)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return f"Webhook {self.pk}"  # the URL may contain a password

    @property
    def shown_url(self) -> str:
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


class DeliveryState(models.TextChoices):
    WAITING = "waiting"
    DELIVERED = "delivered"
    ABANDONED = "abandoned"


class Delivery(models.Model):
    """An outbox row, inserted in the transaction that causes its event."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4, help_text="The same on every try.")
    event = models.CharField(max_length=32)
    body = models.TextField()
    state = models.CharField(max_length=12, choices=DeliveryState, default=DeliveryState.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    error = models.TextField(blank=True, help_text="Why the last try failed.")
    due_at = models.DateTimeField(db_default=Now(), help_text="The next try, or the last.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = [
            models.Index(
                fields=["webhook", "due_at"], name="delivery_due", condition=Q(state="waiting")
            )
        ]

    def __str__(self) -> str:
        return f"{self.event} {self.message_id}"
