"""Prometheus metrics. They are read from the database, so one scrape covers every machine."""

from collections.abc import Iterator, Mapping

from django.db.models import Count, Sum
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from mediaindex.core.storage import get_free_bytes
from mediaindex.jobs import state
from mediaindex.models import Delivery, Library, Location, Movie
from mediaindex.models.jobs import Failure
from mediaindex.models.libraries import LibraryState
from mediaindex.models.webhooks import DeliveryState


def render_metrics() -> bytes:
    registry = CollectorRegistry()
    registry.register(_DatabaseCollector())
    return generate_latest(registry)


class _DatabaseCollector(Collector):
    def collect(self) -> Iterator[GaugeMetricFamily]:
        queue_state = state.get_queue_state()
        jobs = {
            "queued": queue_state.queued,
            "running": len(queue_state.running),
            "done": queue_state.done,
        }
        yield _make_labelled_gauge(
            "jobs", "Jobs in each state.", "state", jobs | {"failed": queue_state.failed}
        )
        failures = dict.fromkeys(Failure.values, 0) | state.count_failures()
        yield _make_labelled_gauge("failures", "Failed jobs, by kind.", "kind", failures)
        transcriptions = {
            "waiting": queue_state.transcriptions_waiting,
            "failed": queue_state.transcriptions_failed,
        }
        yield _make_labelled_gauge(
            "transcriptions", "Unfinished transcriptions.", "state", transcriptions
        )
        paused_count = sum(bool(worker.problem) for worker in queue_state.workers)
        workers = {"working": len(queue_state.workers) - paused_count, "paused": paused_count}
        yield _make_labelled_gauge("workers", "Live workers.", "state", workers)
        yield _make_gauge(
            "queue_paused", "1 while a person has paused the queue.", queue_state.is_paused
        )
        yield _make_gauge("speed_ratio", "Seconds of media indexed in a second.", queue_state.speed)
        yield _make_gauge(
            "queue_left_seconds", "Estimated time to empty the queue.", queue_state.left_s
        )

        totals = Movie.objects.listed().aggregate(
            count=Count("id"), seconds=Sum("duration_s", default=0)
        )
        yield _make_gauge("films", "Films in the catalogue.", totals["count"])
        yield _make_gauge("film_seconds", "Their length together.", totals["seconds"])
        missing = Location.objects.exclude(missing_since=None).count()
        yield _make_gauge("files_missing", "Files that are no longer there.", missing)
        yield _make_gauge(
            "storage_free_bytes", "Room left in the storage folder.", get_free_bytes()
        )
        pending_count = Delivery.objects.filter(state=DeliveryState.WAITING).count()
        yield _make_gauge(
            "webhook_messages_waiting", "Messages that have yet to arrive.", pending_count
        )

        libraries = list(Library.objects.all())
        unavailable = {library.name: library.state == LibraryState.AWAY for library in libraries}
        yield _make_labelled_gauge(
            "library_away", "1 while its share is away.", "library", unavailable
        )
        scans = {each.name: each.scanned_at.timestamp() for each in libraries if each.scanned_at}
        yield _make_labelled_gauge(
            "library_scan_timestamp_seconds", "Its last full scan.", "library", scans
        )


def _make_gauge(name: str, documentation: str, value: float | None) -> GaugeMetricFamily:
    """Return a gauge, which has no sample if `value` is None."""
    return GaugeMetricFamily(f"mediaindex_{name}", documentation, value)


def _make_labelled_gauge(
    name: str, documentation: str, label: str, values: Mapping[str, float]
) -> GaugeMetricFamily:
    family = GaugeMetricFamily(f"mediaindex_{name}", documentation, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
