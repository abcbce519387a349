"""Exceptions whose messages are shown to the user."""


class AnalysisError(Exception):
    """The base class of this package's expected errors."""


class MediaError(AnalysisError):
    """A file can't be read as media."""


class ReadError(MediaError):
    """An I/O error from the disk or network share. The file's content may be intact."""


class WeightsError(AnalysisError):
    """A pretrained encoder can't be downloaded or loaded. The media file is not the cause."""


class DeviceError(AnalysisError):
    """The inference device failed or ran out of memory. The media file is not the cause."""


class FormatError(AnalysisError):
    """Stored features or a model version are damaged, or from a later release."""


class TrainingError(AnalysisError):
    """The labels are malformed, or too few to train on."""
