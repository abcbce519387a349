"""A movie's dialogue at a glance: its tracks, its transcription and its marked lines."""

from functools import cached_property
from typing import NamedTuple

from django.db.models import Q, QuerySet

from mediaindex.dialogue import corrections, matching
from mediaindex.models import Job, Line, Movie, Subtitles
from mediaindex.models.dialogue import LineCorrection, WordList
from mediaindex.models.jobs import JobState


class MarkedLines(NamedTuple):
    word_list: WordList
    lines: list[Line]


class DialogueSummary:
    def __init__(self, movie: Movie) -> None:
        self.movie = movie

    @cached_property
    def tracks(self) -> list[Subtitles]:
        """The best to read first. XML files that are not subtitles are left out."""
        tracks = self.movie.subtitles.filter(
            Q(line_count__gt=0) | Q(problem__gt="") | Q(is_transcript=True)
        )
        return sorted(
            tracks,
            key=lambda track: (
                not track.line_count,
                track.is_forced or bool(track.problem),
                track.is_transcript,
                track.id,
            ),
        )

    @cached_property
    def transcription(self) -> Job | None:
        """The job, while it is waiting or after it has failed."""
        jobs = Job.objects.filter_transcriptions().filter(location__movie=self.movie)
        return jobs.exclude(state=JobState.DONE).first()

    @property
    def has_lines(self) -> bool:
        return any(track.line_count for track in self.tracks)

    @cached_property
    def _languages(self) -> set[str]:
        """Those of the lines. An unknown one is blank."""
        lines = Line.objects.filter(movie=self.movie)
        return set(lines.values_list("language", flat=True).distinct())

    @cached_property
    def is_covered(self) -> bool:
        """Whether a lack of marks means that no listed word was found in the whole movie."""
        return self.movie.subtitles.filter_covering().exists()

    @cached_property
    def marks(self) -> list[MarkedLines]:
        """The lines that each word list marks, for the lists that apply to the dialogue."""
        lines = list_lines(Line.objects.filter(movie=self.movie))
        return [
            MarkedLines(word_list, list(lines.filter(matching.match_word_list(word_list))))
            for word_list in self._word_lists
            if self._is_applicable(word_list)
        ]

    @cached_property
    def _word_lists(self) -> list[WordList]:
        return list(WordList.objects.all()) if self.has_lines else []

    def _is_applicable(self, word_list: WordList) -> bool:
        return not word_list.language or not self._languages.isdisjoint((word_list.language, ""))

    @property
    def unmatched_corrections(self) -> QuerySet[LineCorrection]:
        return corrections.list_unmatched_corrections(self.movie)

    @cached_property
    def notices(self) -> list[str]:
        """Sentences on what is missing from the dialogue, and why."""
        notices = [
            f"{track} could not be read{' in full' * bool(track.line_count)}: {track.problem}."
            for track in self.tracks
            if track.problem
        ]
        if job := self.transcription:
            notices.append(_describe_transcription(job))
        elif not self.is_covered:
            cause = "was not transcribed" if self.movie.has_sound else "has no sound"
            subtitles = "only some" if self.has_lines else "no readable" if notices else "no"
            notices.append(f"The film has {subtitles} subtitles, and {cause}.")
        elif not self.has_lines:
            notices.append("Transcription found no speech.")
        if skipped := [each.label for each in self._word_lists if not self._is_applicable(each)]:
            notices.append(f"Not checked, being for another language: {', '.join(skipped)}.")
        return notices


def list_lines(lines: QuerySet[Line]) -> QuerySet[Line]:
    """Return `lines` in time order, with what is shown beside each."""
    related = lines.select_related("subtitles", "correction__reviewer").defer("words")
    return related.order_by("start_s", "id")


def _describe_transcription(job: Job) -> str:
    if job.state == JobState.RUNNING:
        return f"The speech is being transcribed: {job.progress:.0%} done."
    if job.state == JobState.FAILED:
        return f"Transcription failed: {job.error}."
    return f"The speech is waiting to be transcribed. {job.error}".strip()
