"""Subtitle tracks and transcripts, their lines, corrections, and word lists."""

from django.contrib.postgres.indexes import GinIndex
from django.contrib.postgres.search import SearchVectorField
from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models
from django.db.models import Func, Q
from django.db.models.functions import Now

from analysis.core.concepts import VIOLENCE
from mediaindex.core.text import to_printable
from mediaindex.models.accounts import User
from mediaindex.models.catalogue import Movie, Shot
from mediaindex.models.fields import PathField
from mediaindex.models.registry import Concept


class Fold(Func):
    """Removes accents and case. A migration defines the SQL function."""

    function = "mediaindex_fold"
    output_field = models.TextField()


class Words(Func):
    """Converts a text and its language to a `tsvector` of the folded words and their stems.

    A migration defines the SQL function. `dialogue.matching` builds the queries.
    """

    function = "mediaindex_words"
    output_field = SearchVectorField()


class SubtitleSource(models.TextChoices):
    EMBEDDED = "embedded"
    FILE = "file"
    TRANSCRIPT = "transcript"


class SubtitlesQuerySet(models.QuerySet["Subtitles"]):
    def filter_covering(self) -> SubtitlesQuerySet:
        """Filter to those that hold all of a movie's dialogue. A transcript may have no lines."""
        is_whole = Q(is_transcript=False, line_count__gt=0, is_forced=False, problem="")
        return self.filter(is_whole | Q(is_transcript=True, resume_at_s=None))


class Subtitles(models.Model):
    """An embedded subtitle track, a sidecar file if `path` is set, or the movie's transcript."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="subtitles")
    name = models.TextField(
        blank=True, db_default="", help_text="Of the track, or of the model that transcribed."
    )
    language = models.TextField(blank=True)
    path = PathField(null=True, blank=True, db_index=True)
    size_bytes = models.PositiveBigIntegerField(null=True, blank=True)
    modified_ns = models.BigIntegerField(null=True, blank=True)
    problem = models.TextField(blank=True, help_text="Why it could not be read.")
    line_count = models.PositiveIntegerField(default=0, db_default=0)
    is_forced = models.BooleanField(
        default=False, db_default=False, help_text="It has only the lines in a foreign language."
    )
    is_transcript = models.BooleanField(default=False, db_default=False)
    resume_at_s = models.FloatField(
        null=True, blank=True, help_text="How far an unfinished transcript has got."
    )

    objects = SubtitlesQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "subtitles"
        constraints = [
            models.UniqueConstraint(name="one_read_per_file", fields=["movie", "path"]),
            models.UniqueConstraint(
                name="one_transcript_per_movie", fields=["movie"], condition=Q(is_transcript=True)
            ),
        ]

    def __str__(self) -> str:
        if self.is_transcript:
            return "Transcript"
        return to_printable(self.path.name) if self.path else self.name or "Subtitle track"

    @property
    def source(self) -> SubtitleSource:
        if self.is_transcript:
            return SubtitleSource.TRANSCRIPT
        return SubtitleSource.FILE if self.path else SubtitleSource.EMBEDDED


class LineCorrection(models.Model):
    """A reviewer's text for a line. It belongs to the movie, so it outlives a re-read track."""

    movie = models.ForeignKey(Movie, models.CASCADE, related_name="line_corrections")
    start_s = models.FloatField()
    end_s = models.FloatField()
    is_transcript = models.BooleanField(help_text="Whether the line was transcribed.")
    original_text = models.TextField(help_text="As the subtitles or the model gave it.")
    text = models.TextField(blank=True, help_text="Blank if nothing was said.")
    is_current = models.BooleanField(default=True, help_text="False once it is replaced or undone.")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(db_default=Now(), editable=False)

    def __str__(self) -> str:
        return self.text


class Line(models.Model):
    subtitles = models.ForeignKey(Subtitles, models.CASCADE, related_name="lines")
    movie = models.ForeignKey(Movie, models.CASCADE, related_name="+", db_index=False)
    shot = models.ForeignKey(Shot, models.CASCADE, related_name="+", help_text="At its middle.")
    start_s = models.FloatField()
    end_s = models.FloatField()
    text = models.TextField(blank=True)
    language = models.TextField(blank=True, db_default="", help_text="Blank is stemmed as English.")
    correction = models.ForeignKey(
        LineCorrection, models.SET_NULL, null=True, blank=True, related_name="lines"
    )
    words = models.GeneratedField(
        expression=Words("text", "language"), output_field=SearchVectorField(), db_persist=True
    )

    class Meta:
        indexes = [
            GinIndex(name="line_words", fields=["words"]),
            models.Index(name="line_by_time", fields=["movie", "end_s", "start_s"]),
        ]

    def __str__(self) -> str:
        return self.text


class WordList(models.Model):
    """Words and phrases that mark a line. Marks are found at each use, and never stored."""

    MAX_TERM_COUNT, MAX_TERM_LENGTH = 1000, 100

    name = models.SlugField(
        unique=True,
        validators=[RegexValidator(r"\A[a-z][a-z0-9-]*\Z", "Use a-z, digits and hyphens.")],
        help_text="What a search calls it, in place of a concept.",
    )
    label = models.CharField(max_length=100)
    language = models.CharField(
        max_length=2,
        blank=True,
        validators=[RegexValidator(r"\A[a-z]{2}\Z", "Give a code such as en or fr.")],
        help_text="It marks lines in this language, or in an unknown one. Blank: in any.",
    )
    terms = models.TextField(
        help_text="One a line. A word matches its other forms too, unless it is in double quotes. "
        "A phrase matches exactly. A word that ends in * matches any ending."
    )

    class Meta:
        ordering = ["label"]

    def __str__(self) -> str:
        return self.label

    def list_terms(self) -> list[str]:
        return [line.strip() for line in self.terms.splitlines() if line.strip()]

    def clean(self) -> None:
        terms = self.list_terms()
        if self.name == VIOLENCE or Concept.objects.filter(name=self.name).exists():
            raise ValidationError({"name": f"There is already a concept named {self.name}."})
        if len(terms) > self.MAX_TERM_COUNT:
            raise ValidationError({"terms": f"A list may have {self.MAX_TERM_COUNT:,} terms."})
        for term in terms:
            if len(term) > self.MAX_TERM_LENGTH or not any(map(str.isalnum, term)):
                cause = f"is not a word or phrase of up to {self.MAX_TERM_LENGTH} characters"
                raise ValidationError({"terms": f"“{term[: self.MAX_TERM_LENGTH]}” {cause}."})
