from contextlib import ExitStack
from datetime import timedelta

import pytest
from django.db import connection
from django.utils import timezone

from mediaindex.core import locks
from mediaindex.jobs import control, lifecycle, state
from mediaindex.libraries.ingest import ingest_paths
from mediaindex.models import Job, Library, Location, Webhook, Worker
from mediaindex.models.jobs import Failure
from mediaindex.training import rescoring
from tests.support.movies import add_movie, add_version

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def job(tmp_path):
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM dramatiq.queue")
    (tmp_path / "a.mp4").touch()
    ingest_paths([tmp_path])
    return Job.objects.get()


@pytest.fixture
def worker():
    row = Worker.objects.create(host="here", pid=1)
    with locks.hold_lock(locks.Lock.WORKER, row.id):
        yield row


def get_message_job_ids():
    with connection.cursor() as cursor:
        cursor.execute("SELECT (message #>> '{args,0}')::int FROM dramatiq.queue ORDER BY position")
        return [job_id for (job_id,) in cursor.fetchall()]


def get_status():
    return Location.objects.with_status().values_list("status", "error").get()


def test_a_job_is_claimed_once(job, worker):
    assert (get_message_job_ids(), get_status()) == ([job.id], ("queued", None))
    assert lifecycle.claim_job(job.id, worker.id)
    assert lifecycle.claim_job(job.id, worker.id) is None
    lifecycle.recover_lost_jobs()
    assert get_status() == ("indexing", None)


def test_a_lost_message_is_resent_without_duplicates(job):
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM dramatiq.queue")
    for _ in range(2):
        Job.objects.update(sent_at=timezone.now() - timedelta(minutes=1))
        lifecycle.recover_lost_jobs()
        assert get_message_job_ids() == [job.id]


def test_only_the_head_of_a_long_queue_is_sent_most_urgent_first(job, tmp_path):
    for number in range(20):
        (tmp_path / f"{number}.mp4").touch()
    ingest_paths([tmp_path])
    ingest_paths([tmp_path / "9.mp4"], priority=1)
    urgent = Job.objects.get(priority=1)
    assert get_message_job_ids() == [job.id, urgent.id]
    assert lifecycle.claim_job(job.id, 1) is None  # its dispatch was superseded
    assert lifecycle.claim_job(urgent.id, 1)


def test_a_dead_workers_job_is_requeued_without_counting_an_attempt(job):
    lifecycle.claim_job(job.id, Worker.objects.create(host="gone", pid=1).id)
    lifecycle.recover_lost_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts) == ("queued", 0)


def claim_and_disconnect(job, worker_id):
    """Run `job` on a worker that doesn't hold its advisory lock, and sweep."""
    lifecycle.dispatch_jobs()
    assert lifecycle.claim_job(job.id, worker_id)
    lifecycle.recover_lost_jobs()


def test_a_job_that_kills_three_workers_fails_and_sends_a_webhook(job):
    webhook = Webhook.objects.create(url="http://127.0.0.1/")
    for worker_id in (101, 102, 103):
        assert get_status() == ("queued", None)
        claim_and_disconnect(job, worker_id)
    expected_error = "its worker died, perhaps for lack of memory; set aside after 3 tries"
    assert get_status() == ("failed", expected_error)
    assert [delivery.event for delivery in webhook.deliveries.all()] == ["film.failed"]

    assert control.retry_jobs(Job.objects.all()) == 1
    claim_and_disconnect(job, 104)
    assert get_status() == ("queued", None)


def test_workers_that_only_lost_the_database_are_not_counted(job):
    with ExitStack() as reconnected:
        for worker_id in (101, 102, 103, 104):
            for _ in range(lifecycle.MAX_ATTEMPTS):
                claim_and_disconnect(job, worker_id)
            reconnected.enter_context(locks.hold_lock(locks.Lock.WORKER, worker_id))
    assert get_status() == ("queued", None)


def test_rescoring_that_kills_its_workers_requires_a_manual_retry(version):
    add_movie("a.mxf", add_version("earlier"), [{}])
    rescoring.enqueue_if_outdated()
    job = Job.objects.get(kind="rescore")
    for worker_id in (101, 102, 103):
        claim_and_disconnect(job, worker_id)
    rescoring.retry_failures()  # as each worker does when it starts
    assert "its worker died" in rescoring.get_status().error
    rescoring.retry_failures(include_permanent=True)
    assert Job.objects.get(kind="rescore").state == "queued"


def test_an_expired_lease_cannot_finish_its_job(job, worker):
    stale = lifecycle.claim_job(job.id, worker.id)
    Job.objects.update(lease_until=timezone.now() - timedelta(seconds=1))
    lifecycle.recover_lost_jobs()
    assert lifecycle.claim_job(job.id, worker.id)
    with pytest.raises(lifecycle.LeaseLostError):
        stale.finish()


def test_a_job_fails_after_max_attempts(job, worker):
    for _ in range(lifecycle.MAX_ATTEMPTS):
        assert get_status()[0] == "queued"
        lifecycle.dispatch_jobs()
        crash = lifecycle.JobFailedError(Failure.CRASH, "it crashed", retry_in=timedelta())
        lifecycle.claim_job(job.id, worker.id).fail(crash)
    assert get_status() == ("failed", "it crashed; set aside after 3 tries")


def test_a_cancelled_job_loses_its_lease_and_can_be_retried(job, worker):
    lease = lifecycle.claim_job(job.id, worker.id)
    assert control.cancel_jobs(Job.objects.all(), "ada") == 1
    with pytest.raises(lifecycle.LeaseLostError):
        lease.finish()
    assert get_status() == ("failed", "cancelled by ada")
    assert control.retry_jobs(Job.objects.all()) == 1
    assert lifecycle.claim_job(job.id, worker.id)


def test_nothing_starts_while_the_queue_or_the_library_is_paused(job, worker, tmp_path):
    control.pause_queue("ada")
    lifecycle.recover_lost_jobs()
    assert lifecycle.claim_job(job.id, worker.id) is None
    assert state.get_blocked_reason() == "The queue was paused by ada."

    Location.objects.update(library=Library.objects.create(name="A", path=tmp_path, is_paused=True))
    control.resume_queue()
    assert lifecycle.claim_job(job.id, worker.id) is None
    assert state.get_blocked_reason() == "The library A is paused."

    Library.objects.update(is_paused=False)
    lifecycle.recover_lost_jobs()
    assert lifecycle.claim_job(job.id, worker.id)


def test_speed_and_eta_are_computed_from_finished_jobs(job, worker, version):
    add_movie("done.mxf", version, [{}] * 10)  # 20 s and 1,000 bytes
    started_at = timezone.now() - timedelta(minutes=1)
    Job.objects.filter(state="done").update(
        started_at=started_at, finished_at=started_at + timedelta(seconds=4)
    )
    Location.objects.filter(job=job).update(size_bytes=5000)
    queue_state = state.get_queue_state()
    assert (queue_state.speed, queue_state.left_s, queue_state.progress) == (5, 20, 0.5)
