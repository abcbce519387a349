"""Audit records of purged movies and uploads."""

from django.db import models
from django.db.models.functions import Now

from mediaindex.models.fields import PathField


class Purge(models.Model):
    """The audit record of a purge. Scans skip its content until it is readmitted."""

    title = models.TextField()
    movie_id = models.BigIntegerField(
        null=True, blank=True, unique=True, help_text="The id that the film had, if one was erased."
    )
    checksum = models.CharField(max_length=64, blank=True)
    partial_hash = models.CharField(max_length=32, blank=True, db_index=True)
    decision_count = models.PositiveIntegerField(help_text="Standing decisions that were erased.")
    was_signed_off = models.BooleanField()
    blocks_scans = models.BooleanField(help_text="False if only uploads held the content.")
    reason = models.TextField(blank=True)
    by = models.TextField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)
    readmitted_by = models.TextField(blank=True)
    readmitted_at = models.DateTimeField(null=True, blank=True)

    def __str__(self) -> str:
        return self.title


class PurgedFile(models.Model):
    """A file that had purged content. Scans skip it while its size and mtime are unchanged."""

    purge = models.ForeignKey(Purge, models.CASCADE, related_name="files")
    path = PathField(db_index=True)
    size_bytes = models.PositiveBigIntegerField()
    modified_ns = models.BigIntegerField(null=True, blank=True)

    def __str__(self) -> str:
        return f"Purged file {self.pk}"
