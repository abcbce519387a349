"""Per-library counts of files by index job state."""

from typing import Any

from django.db.models import Count, Q, QuerySet

from mediaindex.models import Library
from mediaindex.models.jobs import JobKind, JobState

# The join has one row per job, so count each file by its index job, or once if it has no job.
_ONE_ROW_PER_FILE = Q(locations__job__kind=JobKind.INDEX) | Q(locations__job=None)
COUNTS = {
    "files": Q(),
    "indexed": Q(locations__job__state=JobState.DONE),
    "waiting": Q(locations__job__state__in=(JobState.QUEUED, JobState.RUNNING)),
    "failed": Q(locations__job__state=JobState.FAILED),
    "missing": Q(locations__missing_since__isnull=False),
}


def get_libraries_with_counts() -> QuerySet[Any]:
    counts = {
        name: Count("locations", filter=_ONE_ROW_PER_FILE & condition)
        for name, condition in COUNTS.items()
    }
    return Library.objects.annotate(**counts).order_by("id")
