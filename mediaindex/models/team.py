"""Assignments and saved searches."""

from django.db import models
from django.db.models.functions import Lower, Now

from mediaindex.models.accounts import User
from mediaindex.models.catalogue import Movie


class Assignment(models.Model):
    """A movie's reviewer. It is open while the movie is not signed off."""

    movie = models.OneToOneField(Movie, models.CASCADE, related_name="assignment")
    assignee = models.ForeignKey(User, models.CASCADE, related_name="assignments")
    due_on = models.DateField(null=True, blank=True)
    by = models.TextField()
    assigned_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Assignment of movie {self.movie_id}"


class SavedSearch(models.Model):
    owner = models.ForeignKey(User, models.CASCADE, related_name="saved_searches")
    name = models.CharField(max_length=100)
    parameters = models.TextField(help_text="A query string of `SearchForm`, with its `unit`.")
    is_shared = models.BooleanField(default=False)
    notifies = models.BooleanField(default=False, help_text="Whether webhooks get its new hits.")
    generation = models.PositiveIntegerField(
        default=0, help_text="Rises with each refresh that finds new hits."
    )
    hit_count = models.PositiveIntegerField(default=0, help_text="Of its tracked hits.")
    is_truncated = models.BooleanField(default=False, help_text="It has more than are tracked.")
    problem = models.TextField(blank=True, help_text="Why the latest refresh failed.")
    watermark = models.TextField(blank=True, help_text="The catalogue's, at the latest refresh.")
    refreshed_at = models.DateTimeField(db_default=Now())

    class Meta:
        verbose_name_plural = "saved searches"
        constraints = [models.UniqueConstraint("owner", Lower("name"), name="one_search_per_name")]

    def __str__(self) -> str:
        return self.name


class SavedSearchHit(models.Model):
    """A hit of a saved search, as of its latest refresh."""

    search = models.ForeignKey(SavedSearch, models.CASCADE, related_name="hits", db_index=False)
    item = models.BigIntegerField(help_text="The id of the scene, shot or movie.")
    movie = models.ForeignKey(Movie, models.CASCADE, related_name="+")
    generation = models.PositiveIntegerField(help_text="The search's, when it first matched.")

    class Meta:
        constraints = [models.UniqueConstraint(name="one_hit_per_item", fields=["search", "item"])]
        indexes = [models.Index(name="hit_by_generation", fields=["search", "generation"])]

    def __str__(self) -> str:
        return f"Hit {self.item}"


class SavedSearchVisit(models.Model):
    """The latest generation of a saved search that a user has looked at."""

    search = models.ForeignKey(SavedSearch, models.CASCADE, related_name="visits", db_index=False)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    generation = models.PositiveIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_visit_per_user", fields=["search", "user"])
        ]

    def __str__(self) -> str:
        return f"Visit of search {self.search_id}"
