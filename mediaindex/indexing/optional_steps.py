"""The steps of indexing whose failure doesn't fail the file. `ReadError` still does."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.core.errors import MediaError, ReadError
from analysis.decoding.subtitles import SubtitleTrack
from analysis.sources.source import Source
from mediaindex.subprocesses.analysis_client import AnalysisClient, ProgressCallback
from mediaindex.subprocesses.rpc_protocol import SubprocessLostError

logger = logging.getLogger(__name__)


@contextmanager
def skip_on_failure(path: Path, description: str) -> Iterator[None]:
    try:
        yield
    except ReadError:
        raise
    except (SubprocessLostError, MediaError) as error:
        logger.warning("%s has no %s: %s", path, description, error)


def read_embedded_subtitles(
    source: Source, analysis_client: AnalysisClient, report_progress: ProgressCallback
) -> list[SubtitleTrack]:
    with skip_on_failure(source.path, "subtitles"):
        return analysis_client.read_subtitles(source, report_progress)
    return [SubtitleTrack(name="Subtitles inside the film", error_message="their decoder failed")]
