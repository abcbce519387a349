"""Index the packages that release 0.1 reported as unsupported."""

from collections.abc import Callable

from mediaindex.catalogue import restore_pause
from mediaindex.libraries import ingest, manage
from mediaindex.models import Job, Library
from mediaindex.models.installation import Activity
from mediaindex.models.jobs import Failure

# The messages of that release. Scanning a package again replaces its row.
_FORMER_REFUSAL = (
    r"^(an IMF|a P2|a Blu-ray|a DVD|an HLS|an image seq|a set of|a disc image).* one file$"
)


def rescan_refused_packages(heartbeat: Callable[[], None]) -> None:
    if Activity.SCANS in restore_pause.get_paused_activities():
        return
    jobs = Job.objects.filter(failure=Failure.REFUSED, error__regex=_FORMER_REFUSAL)
    for library in Library.objects.filter(id__in=jobs.values("location__library")):
        manage.request_scan(library)
    others = jobs.filter(location__library=None).values_list("location__path", "error")
    # A package that was a whole directory has that directory's path.
    is_file_set = ("an image", "a set", "a disc")
    directories = {path.parent if error.startswith(is_file_set) else path for path, error in others}
    if directories:
        ingest.ingest_paths(directories, retry_failed=False, on_progress=lambda count: heartbeat())
