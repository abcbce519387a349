"""State of this installation as a whole. Backups contain none of it."""

from django.db import models
from django.db.models.functions import Now


class StorageToken(models.Model):
    """A random value. The storage directory that belongs to this database holds the same one."""

    id = models.BooleanField(primary_key=True, default=True)
    value = models.CharField(max_length=32)

    def __str__(self) -> str:
        return "Storage token"


class Activity(models.TextChoices):
    SCANS = "scans"
    WEBHOOKS = "webhooks"


class RestorePause(models.Model):
    """Written by `restore`. While the row exists, workers don't start `activity` by themselves."""

    activity = models.CharField(max_length=12, choices=Activity, primary_key=True)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return self.activity
