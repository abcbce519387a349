"""Imported metadata rows, which are retained whether or not they match a movie yet."""

from django.db import models

from mediaindex.models.catalogue import Movie


class Description(models.Model):
    """Ids ascend in import order: where two rows set a field, the higher id wins."""

    key = models.TextField(db_index=True, help_text="A path, file name or checksum, folded.")
    label = models.TextField(blank=True, db_default="", help_text="The key as it was written.")
    imported_at = models.DateTimeField(
        null=True, blank=True, help_text="Equal for the rows of one import. Null if not recorded."
    )
    error_message = models.TextField(
        blank=True, db_default="", help_text="Why it was not applied to a file that it matches."
    )
    ending = models.TextField(db_index=True, help_text="The key's last two parts.")
    values = models.JSONField(help_text="Title, identifier, collection, year and details.")
    movie = models.ForeignKey(
        Movie,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        help_text="The film that it reached.",
    )

    def __str__(self) -> str:
        return self.key
