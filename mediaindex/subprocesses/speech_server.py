"""The speech subprocess: find a file's speech, and transcribe it passage by passage."""

from collections.abc import Iterator

from analysis.features.progress import ProgressReporter
from analysis.sources.source import Source
from analysis.speech import SpokenLine
from analysis.speech.passages import Passage, read_passages
from analysis.speech.recogniser import Recogniser
from mediaindex.core import config
from mediaindex.subprocesses.media_server import MediaServer


class SpeechServer(MediaServer):
    _recogniser: Recogniser
    _passages: Iterator[Passage]
    _passage: Passage

    def load(self, model: str, device: str) -> None:
        self._recogniser = Recogniser(model, config.get_encoders_dir(), device)

    def open_file(
        self, source: Source, sound_tracks: list[int], start_s: float, duration_s: float
    ) -> None:
        progress = ProgressReporter(self.report_progress, duration_s)
        self._passages = read_passages(source, sound_tracks, start_s, progress)

    def find_passage(self) -> float | None:
        self._passage = next(self._passages, [])
        return self._passage[-1].end_s if self._passage else None

    def transcribe_passage(self, main_language: str) -> list[SpokenLine]:
        return self._recogniser.transcribe_passage(self._passage, main_language)


if __name__ == "__main__":
    SpeechServer.serve()
