"""Saved cut versions."""

from django.db import models

from mediaindex.models.catalogue import Movie
from mediaindex.models.ratings import Rating
from mediaindex.models.review import Change


class CutVersion(models.Model):
    """The spans that a reviewer removes from a movie. Earlier cuts are in its history."""

    movie = models.OneToOneField(Movie, models.CASCADE, primary_key=True, related_name="cut")
    rating = models.ForeignKey(
        Rating, models.PROTECT, null=True, blank=True, related_name="cuts", help_text="The target."
    )
    removed_spans = models.JSONField(
        blank=True, help_text="[start_s, end_s]: sorted, disjoint and aligned to frames."
    )
    change = models.OneToOneField(
        Change, models.CASCADE, related_name="+", help_text="Who saved it, and when."
    )

    def __str__(self) -> str:
        return f"Cut version of movie {self.movie_id}"
