"""In-process feature extraction and transcription, with a CPU fallback."""

import logging
from collections.abc import Callable
from operator import methodcaller
from typing import TYPE_CHECKING

from analysis.core.errors import DeviceError, WeightsError
from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.device import get_device_error
from analysis.features.extract import FeatureExtractor
from analysis.features.progress import ProgressReporter
from analysis.features.record import Features
from analysis.sources.source import Source
from analysis.speech import SpokenLine, find_main_language
from mediaindex.core import config
from mediaindex.core.errors import SetupError

if TYPE_CHECKING:
    from analysis.speech.recogniser import Recogniser

logger = logging.getLogger(__name__)


class _FallbackModel[Model]:
    """Loads a model on first use, and switches permanently to the CPU after a device fault."""

    def __init__(self, load_model: Callable[[str], Model]) -> None:
        self._load_model, self._device = load_model, config.get_device()
        self._model: Model | None = None

    def _call[T](self, function: Callable[[Model], T], may_retry: bool = True) -> T:
        try:
            self._model = self._model or self._load_model(self._device)
            return function(self._model)
        except WeightsError as error:
            raise SetupError(str(error)) from error
        except (RuntimeError, DeviceError) as error:
            if not (fault := error if isinstance(error, DeviceError) else get_device_error(error)):
                raise
            if not may_retry:
                raise SetupError(f"The encoders fail on the CPU too: {fault}") from error
            logger.warning("Using the CPU, since the device failed: %s", fault)
        self._model, self._device = None, "cpu"
        return self._call(function, may_retry=False)


class FallbackExtractor(_FallbackModel[FeatureExtractor]):
    def __init__(self, settings: FeatureSettings) -> None:
        super().__init__(
            lambda device: FeatureExtractor(settings, config.get_encoders_dir(), device)
        )
        self._call(lambda extractor: None)

    def extract(self, source: Source, on_progress: Callable[[float], None]) -> Features:
        return self._call(lambda extractor: extractor.extract(source, on_progress=on_progress))


class FallbackTranscriber(_FallbackModel["Recogniser"]):
    def __init__(self) -> None:
        from analysis.speech import recogniser  # deferred: slow to import

        if not (model := config.get_speech_model()):
            raise SetupError(
                f"--transcript needs a model, but {config.SPEECH_MODEL_VARIABLE} is off."
            )

        def load_model(device: str) -> Recogniser:
            return recogniser.Recogniser(model, config.get_encoders_dir(), device)

        super().__init__(load_model)

    def transcribe(
        self, source: Source, features: Features, on_progress: Callable[[float], None]
    ) -> list[SpokenLine] | None:
        """Return None if no audio was analysed. A file without speech doesn't load the model."""
        from analysis.speech.passages import read_passages

        if not features.audio_spans:
            return None
        lines: list[SpokenLine] = []
        progress = ProgressReporter(on_progress, features.duration_s)
        for passage in read_passages(source, report_position=progress):
            lines += self._call(
                methodcaller("transcribe_passage", passage, find_main_language(lines))
            )
        return lines
