"""The transcription job, with the real subprocess and the smallest Whisper."""

from datetime import timedelta

import pytest
from django.db.models.functions import Now

from analysis.decoding.subtitles import Cue, SubtitleTrack
from analysis.speech import SpokenLine
from mediaindex.catalogue import dialogue
from mediaindex.cli.extraction import FallbackTranscriber
from mediaindex.dialogue import transcription_queue, transcripts
from mediaindex.dialogue.summary import DialogueSummary
from mediaindex.jobs import control, lifecycle, state
from mediaindex.jobs.lifecycle import JobFailedError, JobPostponedError
from mediaindex.libraries import manage
from mediaindex.models import Job, Library, Line, Location, Movie
from mediaindex.models.jobs import Failure
from tests.support.jobs import run_queued_jobs
from tests.support.masters import add_master
from tests.support.movies import add_movie
from tests.support.numbered import probe_features, write_numbered
from tests.support.search import build_search, search_starts
from tests.support.speech import write_speech

# More than one passage holds.
TEXTS = [
    "The next train to the city leaves from the second platform in about ten minutes from now.",
    "We are sorry that this service has been delayed by bad weather in the north of the country.",
    "Passengers with heavy bags should use the lift at the far end of the station building.",
    "Hot drinks and sandwiches are on sale in the small shop next to the ticket office.",
    "Children must be with an adult at all times, and dogs must be kept on a short lead.",
    "Thank you for choosing to travel with us today, and we hope to see you again very soon.",
]
SPEECH = dict(zip(range(1, 49, 8), TEXTS, strict=True)) | {55: "Please open the window."}


@pytest.fixture(autouse=True)
def _use_tiny_model(monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_SPEECH_MODEL", "tiny")


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return write_speech(tmp_path_factory.mktemp("speech") / "a.wav", 58, SPEECH)


def sync_jobs():
    """Return the titles of the movies that have a transcription job."""
    transcription_queue.sync_jobs(Location.objects.all())
    return sorted(
        Job.objects.filter_transcriptions().values_list("location__movie__title", flat=True)
    )


def test_which_movies_are_transcribed(version, monkeypatch):
    cues = [Cue(0, 1, "Hello")]
    tracks = {
        "bare": [],
        "bitmap": [SubtitleTrack(error_message="pictures")],
        "forced": [SubtitleTrack(cues=cues, is_forced=True)],
        "subtitled": [SubtitleTrack(cues=cues)],
        "transcribed": [],
        "silent": [],
    }
    for name, movie_tracks in tracks.items():
        dialogue.store_embedded(add_movie(f"{name}.mxf", version, [{}]), movie_tracks)
    Movie.objects.exclude(title="silent").update(has_sound=True)
    transcripts.append_lines(Movie.objects.get(title="transcribed"), "tiny", [], 0, None)
    copy = {"path": "/films/copy.mxf", "size_bytes": 1, "modified_ns": 1}
    Location.objects.create(movie=Movie.objects.get(title="bare"), **copy)

    assert sync_jobs() == sync_jobs() == ["bare", "bitmap", "forced"]
    coverage = build_search(dialogue="x").coverage
    assert (coverage.awaiting_transcript, coverage.no_subtitles, coverage.waiting) == (3, 1, 0)
    queue = state.get_queue_state()
    assert (queue.transcriptions_waiting, queue.queued, queue.progress) == (3, 0, 1)

    library = Library.objects.create(name="Films", path="/films")
    Location.objects.update(library=library)
    for mode, expected_count in (("always", 4), ("off", 0), ("auto", 3)):
        manage.update_library(library, transcribe=mode)
        assert Job.objects.filter_transcriptions().count() == expected_count
    monkeypatch.setenv("MEDIAINDEX_SPEECH_MODEL", "off")
    assert sync_jobs() == []


def test_transcription_yields_to_indexing_and_resumes(version, recording):
    movie = add_master(recording, version, {})
    assert sync_jobs() == ["a"]
    index_job = Job.objects.filter(kind="index")

    with pytest.raises(JobPostponedError, match="behind the rest of the queue"):
        run_queued_jobs("transcribe", report_progress=lambda _: lifecycle.restart_jobs(index_job))
    first_ids = set(Line.objects.values_list("id", flat=True))
    resume_at_s = movie.subtitles.get().resume_at_s
    assert search_starts(dialogue="train")
    assert build_search(dialogue="train").coverage.awaiting_transcript == 1
    assert search_starts(dialogue="window") == []

    index_job.update(state="done")
    lifecycle.release_running_jobs()
    run_queued_jobs("transcribe")
    transcript = movie.subtitles.get()
    assert (transcript.name, transcript.language) == ("openai/whisper-tiny", "en")
    assert (
        set(Line.objects.filter(start_s__lt=resume_at_s).values_list("id", flat=True)) == first_ids
    )
    assert search_starts(dialogue="windows") == [pytest.approx(55, abs=0.4)]
    assert build_search(dialogue="train").coverage.describe() == []
    assert sync_jobs() == []


def test_a_missing_model_delays_only_transcription(version, recording, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_ENCODERS_DIR", str(tmp_path))
    movie = add_master(recording, version, {})
    sync_jobs()
    with pytest.raises(JobPostponedError) as raised:
        run_queued_jobs("transcribe")
    assert raised.value.delay > timedelta()
    lifecycle.release_running_jobs()
    assert "openai/whisper-tiny must hold" in DialogueSummary(movie).notices[0]


def test_a_movie_without_speech_needs_no_model(version, tmp_path, monkeypatch):
    monkeypatch.setenv("MEDIAINDEX_ENCODERS_DIR", str(tmp_path))
    movie = add_master(write_speech(tmp_path / "noise.wav", 4, {}), version, {})
    sync_jobs()
    run_queued_jobs("transcribe")
    assert DialogueSummary(movie).notices == ["Transcription found no speech."]
    assert build_search(dialogue="x").coverage.describe() == []


def test_a_failure_is_reported_and_retried_behind_indexing(version, admin_client):
    add_movie("a.mxf", version, [{}])
    Movie.objects.update(has_sound=True)
    sync_jobs()
    Job.objects.filter_transcriptions().update(sent_at=Now())
    lease = lifecycle.claim_job(Job.objects.filter_transcriptions().get().id, 1)
    lease.fail(JobFailedError(Failure.MEDIA, "the sound is damaged"))

    assert sync_jobs() == ["a"]
    assert build_search(dialogue="x").coverage.describe() == ["1 film could not be transcribed."]
    assert Location.objects.with_status().get().status == "indexed"
    assert "The sound is damaged" in admin_client.get("/queue/").text
    assert control.retry_jobs(Job.objects.all()) == 1
    assert Job.objects.get(state="queued").priority == control.TRANSCRIPTION_PRIORITY


def test_a_part_is_never_stored_twice(version):
    movie, lines = add_movie("a.mxf", version, [{}]), [SpokenLine(0, 1, "Hello", "en")]
    transcripts.append_lines(movie, "tiny", lines, 0, 1.5)
    with pytest.raises(transcripts.StaleTranscriptError):
        transcripts.append_lines(movie, "tiny", lines, 0, 1.5)
    assert transcripts.get_resume_point(movie) == (1.5, "en")


def test_analyze_tells_no_speech_from_no_sound(tmp_path):
    noise = write_speech(tmp_path / "noise.wav", 3, {})
    silent = write_numbered(tmp_path / "silent.mp4", 5, "-an")
    results = [
        FallbackTranscriber().transcribe(path, probe_features(path), lambda fraction: None)
        for path in (noise, silent)
    ]
    assert results == [[], None]
