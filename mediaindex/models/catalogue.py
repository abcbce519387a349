"""Movies, their files, and the data that is independent of the model version."""

import os
from collections.abc import Iterable
from fractions import Fraction
from functools import lru_cache
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Case, Exists, F, FilteredRelation, Func, OuterRef, Q, Value, When
from django.db.models.functions import Now
from pgvector.django import HalfVectorField

from analysis.core.timecode import Timecode
from mediaindex.core.text import to_printable
from mediaindex.models.fields import (
    PathField,
    build_choice_constraint,
    build_span_constraint,
    is_under,
)
from mediaindex.models.libraries import Library
from mediaindex.models.visibility import IsLibraryVisible, VisibleManager

if TYPE_CHECKING:
    from mediaindex.models.results import Result


class Status(models.TextChoices):
    QUEUED = "queued"
    INDEXING = "indexing"
    INDEXED = "indexed"
    PARTIAL = "partial"
    FAILED = "failed"


class MediaKind(models.TextChoices):
    VIDEO = "video"
    SOUND = "sound"
    STILL = "still"


class Transition(models.TextChoices):
    START = "start"
    CUT = "cut"
    GRADUAL = "gradual"


class MovieQuerySet(models.QuerySet["Movie"]):
    def listed(self) -> MovieQuerySet:
        return self.filter(has_location())

    def removed(self) -> MovieQuerySet:
        """Return the movies without a location. They are retained in case the content reappears."""
        return self.filter(~has_location())


def has_location(movie_field: str = "pk") -> Q:
    """Return the condition for a movie to be listed: it has a visible file, even a missing one."""
    return Q(Exists(Location.objects.filter(movie=OuterRef(movie_field))))


def is_hidden(movie_field: str = "pk") -> Q:
    """Return the condition that a movie has files, but only in libraries that are not visible."""
    hidden = Location._base_manager.exclude(Location.VISIBILITY).exclude(movie=None)
    return Q((f"{movie_field}__in", hidden.values("movie"))) & ~has_location(movie_field)


class Movie(models.Model):
    """Media content, identified by its checksum. It is created together with its first result."""

    checksum = models.CharField(max_length=64, unique=True, help_text="SHA-256 of the file.")
    partial_hash = models.CharField(
        max_length=32, blank=True, db_index=True, help_text="A hash of a few parts of the file."
    )
    title = models.TextField()
    identifier = models.TextField(blank=True, help_text="The broadcaster's own.")
    collection = models.TextField(blank=True)
    year = models.PositiveSmallIntegerField(null=True, blank=True)
    details = models.JSONField(default=dict, blank=True, help_text="A spreadsheet's other columns.")
    size_bytes = models.PositiveBigIntegerField()
    kind = models.CharField(max_length=8, choices=MediaKind)
    duration_s = models.FloatField()
    width = models.PositiveIntegerField(null=True, blank=True, help_text="As displayed.")
    height = models.PositiveIntegerField(null=True, blank=True)
    has_sound = models.BooleanField()
    container = models.TextField(blank=True)
    picture_codec = models.TextField(blank=True)
    sound_codec = models.TextField(blank=True)
    sound_streams = ArrayField(
        models.PositiveSmallIntegerField(),
        default=list,
        blank=True,
        help_text="The container's indices of the streams that were analysed.",
    )
    sound_tracks = ArrayField(
        models.PositiveSmallIntegerField(),
        default=list,
        blank=True,
        help_text="The tracks that its library asked for, if it did.",
    )
    streams = models.JSONField(
        null=True, blank=True, help_text="The services and tracks that were analysed or skipped."
    )
    decoder_revision = models.PositiveSmallIntegerField(
        db_default=0, help_text="The `DECODER_REVISION` that decoded the file, or verified it."
    )
    last_path = PathField(
        null=True, blank=True, db_index=True, help_text="Of the latest file that held it."
    )
    rate_numerator = models.PositiveIntegerField()
    rate_denominator = models.PositiveIntegerField()
    start_frame = models.PositiveIntegerField(help_text="The first frame's timecode, in frames.")
    drop_frame = models.BooleanField()
    has_timecode = models.BooleanField(help_text="Whether the file carries a timecode of its own.")
    problem = models.TextField(blank=True, help_text="Why only part of it could be analysed.")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    objects = MovieQuerySet.as_manager()

    class Meta:
        constraints = [
            build_choice_constraint("kind", MediaKind),
            models.CheckConstraint(
                name="movie_checksum_is_sha256", condition=Q(checksum__regex="^[0-9a-f]{64}$")
            ),
            models.CheckConstraint(name="movie_has_duration", condition=Q(duration_s__gte=0)),
            models.CheckConstraint(
                name="movie_has_rate", condition=Q(rate_numerator__gt=0, rate_denominator__gt=0)
            ),
        ]
        indexes = [models.Index(fields=["id"], name="movie_partial", condition=Q(problem__gt=""))]

    def __str__(self) -> str:
        return self.title

    @property
    def timecode(self) -> Timecode:
        rate = (self.rate_numerator, self.rate_denominator)
        return _build_timecode(rate, self.start_frame, self.drop_frame)

    @property
    def status(self) -> Status:
        return Status.PARTIAL if self.problem else Status.INDEXED

    @property
    def current_result(self) -> Result:
        return next(result for result in self.results.all() if result.is_current)

    @property
    def path(self) -> Path | None:
        """The preferred location's path. Prefetch `locations` when reading it for many movies."""
        locations = sort_by_preference(self.locations.all())
        return locations[0].path if locations else None


@lru_cache
def _build_timecode(rate: tuple[int, int], start_frame: int, drop_frame: bool) -> Timecode:
    """Cached, because an export reads `Movie.timecode` several times per hit."""
    return Timecode(Fraction(*rate), start_frame, drop_frame)


class LocationQuerySet(models.QuerySet["Location"]):
    def under(self, directory: Path | str) -> LocationQuerySet:
        """Filter to `directory` itself and the paths below it."""
        return self.filter(is_under("path", directory))

    def named_like(self, text: str) -> LocationQuerySet:
        """Filter to the paths that contain `text`, ignoring the case of ASCII letters."""
        escaped = "".join(
            f"\\{byte:03o}" if byte > 127 else chr(byte)
            for byte in os.fsencode(text.replace("\\", "\\\\"))
        )
        as_text = Func("path", Value("escape"), function="encode", output_field=models.TextField())
        return self.alias(as_text=as_text).filter(as_text__icontains=escaped)

    def with_index_job(self) -> models.QuerySet[Any]:
        """Join each file's index job as `index_job`, for lookups and `select_related`."""
        return self.annotate(index_job=FilteredRelation("job", condition=Q(job__kind="index")))

    def with_status(self) -> models.QuerySet[Any]:
        """Annotate `status` and `error`, derived from the file's job and its movie."""
        return self.with_index_job().annotate(
            status=Case(
                When(index_job__state="running", then=Value(Status.INDEXING.value)),
                When(index_job__state="queued", then=Value(Status.QUEUED.value)),
                When(Q(index_job__state="failed") | Q(movie=None), then=Value(Status.FAILED.value)),
                When(movie__problem="", then=Value(Status.INDEXED.value)),
                default=Value(Status.PARTIAL.value),
            ),
            error=Case(
                When(index_job__error__gt="", then=F("index_job__error")),
                When(movie__problem__gt="", then=F("movie__problem")),
            ),
        )


LocationManager = VisibleManager.from_queryset(LocationQuerySet)


class Location(models.Model):
    """A file path. `movie` is null until a worker has indexed the file."""

    path = PathField(unique=True)
    library = models.ForeignKey(
        Library, models.SET_NULL, null=True, blank=True, related_name="locations"
    )
    was_named = models.BooleanField(
        db_default=False, help_text="Asked for by name, so taken even as part of a package."
    )
    allowed_root = PathField(
        null=True,
        blank=True,
        help_text="Outside a library, the ingested directory that its links must stay inside.",
    )
    movie = models.ForeignKey(
        Movie, models.SET_NULL, null=True, blank=True, related_name="locations"
    )
    size_bytes = models.PositiveBigIntegerField()
    modified_ns = models.BigIntegerField()
    missing_since = models.DateTimeField(null=True, blank=True)
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    VISIBILITY = IsLibraryVisible("library")
    objects = LocationManager()

    class Meta:
        indexes = [
            models.Index(
                fields=["library"], name="location_missing", condition=~Q(missing_since=None)
            )
        ]

    def __str__(self) -> str:
        return to_printable(self.path)


def sort_by_preference(locations: Iterable[Location]) -> list[Location]:
    """Return present files by ascending id, then missing ones, the most recently missing first.

    It sorts in Python, so that prefetched locations need no further query.
    """

    def get_sort_key(location: Location) -> tuple[float, int]:
        missing_since = location.missing_since
        return -(missing_since.timestamp() if missing_since else inf), location.pk

    return sorted(locations, key=get_sort_key)


class FeatureSet(models.Model):
    """A stored feature file. Any version with the same settings scores it without decoding."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="feature_sets", db_index=False)
    settings_key = models.CharField(max_length=64)
    picture_encoder = models.TextField(help_text="Name and revision.")
    file = models.FileField(max_length=255)
    checksum = models.CharField(
        max_length=64, blank=True, db_default="", help_text="SHA-256 of the file, once recorded."
    )
    size_bytes = models.PositiveBigIntegerField()
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                name="one_feature_set_per_key", fields=["movie", "settings_key"]
            )
        ]

    def __str__(self) -> str:
        return f"Features {self.settings_key}"


class Shot(models.Model):
    """The span between two transitions. An audio-only file is split into equal spans."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="shots", db_index=False)
    number = models.PositiveIntegerField(help_text="Counts from 1.")
    start_s = models.FloatField()
    end_s = models.FloatField()
    transition = models.CharField(max_length=8, choices=Transition, help_text="How it begins.")

    class Meta:
        constraints = [
            models.UniqueConstraint(name="one_shot_per_number", fields=["movie", "number"]),
            build_span_constraint(),
            build_choice_constraint("transition", Transition),
        ]

    def __str__(self) -> str:
        return f"Shot {self.number}"


class ShotEmbedding(models.Model):
    """A separate table, because 1.5 kB per row would slow every scan of `Shot`."""

    shot = models.OneToOneField(Shot, models.CASCADE, primary_key=True, related_name="embedding")
    feature_set = models.ForeignKey(FeatureSet, models.RESTRICT, related_name="embeddings")
    vector = HalfVectorField(dimensions=768)

    def __str__(self) -> str:
        return f"Embedding {self.pk}"


class ShotCode(models.Model):
    """A shot's embedding at a sixth of the size, which a search scans for its shortlist."""

    shot = models.OneToOneField(Shot, models.CASCADE, primary_key=True, related_name="+")
    feature_set = models.ForeignKey(FeatureSet, models.RESTRICT, related_name="+")
    vector = HalfVectorField(dimensions=128)

    def __str__(self) -> str:
        return f"Code {self.pk}"
