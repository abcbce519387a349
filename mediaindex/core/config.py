"""Configuration from environment variables. Django isn't imported, so `analyze` can use it."""

import os
import re
from pathlib import Path

import platformdirs

from analysis.backends import is_remote, to_path
from analysis.speech.checkpoints import CHECKPOINTS, DEFAULT_MODEL
from mediaindex.core.errors import SetupError

DEVICE_VARIABLE = "MEDIAINDEX_DEVICE"
SPEECH_MODEL_VARIABLE = "MEDIAINDEX_SPEECH_MODEL"
MAX_AUDIO_TRACK = 128
MAX_SCAN_EVERY_MIN = 366 * 24 * 60


def is_root() -> bool:
    return os.geteuid() == 0


def get_home_dir() -> Path:
    default = (
        Path("/var/lib/mediaindex") if is_root() else platformdirs.user_data_path("mediaindex")
    )
    return _read_directory("MEDIAINDEX_HOME") or default


def get_storage_dir() -> Path:
    """Return a local directory, or an `S3Path`."""
    if is_remote(address := to_path(os.environ.get("MEDIAINDEX_STORAGE_DIR", ""))):
        if len(address.parts) < 2 or "@" in address.parts[1]:
            raise SetupError("MEDIAINDEX_STORAGE_DIR must look like s3://bucket/prefix.")
        return address
    return _read_directory("MEDIAINDEX_STORAGE_DIR") or get_home_dir() / "storage"


def get_uploads_dir() -> Path:
    return get_storage_dir() / "uploads"


def get_encoders_dir() -> Path | None:
    return _read_directory("MEDIAINDEX_ENCODERS_DIR")


def get_device() -> str:
    """Return the name of the device on which this process's encoders should run."""
    try:
        return parse_device(os.environ.get(DEVICE_VARIABLE) or "auto")
    except ValueError as error:
        raise SetupError(f"{DEVICE_VARIABLE} {error}.") from error


def parse_device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[1-9]?[0-9])?", text.lower()):
        raise ValueError(f"must be auto, cpu, cuda or cuda:N, not {text!r}")
    return text.lower()


def get_speech_model() -> str | None:
    """Return a key of `CHECKPOINTS` or a model's directory, or None if transcription is off."""
    text = os.environ.get(SPEECH_MODEL_VARIABLE) or DEFAULT_MODEL
    if text.lower() == "off":
        return None
    if (name := text.lower().removeprefix("openai/").removeprefix("whisper-")) in CHECKPOINTS:
        return name
    if not (directory := Path(text).expanduser()).is_absolute():
        choices = f"{', '.join(CHECKPOINTS)}, off or a folder's whole path"
        raise SetupError(f"{SPEECH_MODEL_VARIABLE} must be {choices}, not {text!r}.")
    return str(directory)


def get_postgres_dir() -> Path | None:
    return _read_directory("MEDIAINDEX_POSTGRES_DIR")


def get_conda_channel() -> str:
    return os.environ.get("MEDIAINDEX_CONDA_CHANNEL") or "conda-forge"


def get_database_url() -> str | None:
    return os.environ.get("DATABASE_URL") or None


def get_allowed_hosts() -> list[str]:
    return os.environ.get("MEDIAINDEX_ALLOWED_HOSTS", "").replace(",", " ").split()


def get_public_url() -> str | None:
    """Return the TLS proxy's external URL, without a trailing slash."""
    text = os.environ.get("MEDIAINDEX_PUBLIC_URL", "").rstrip("/")
    if text and not re.fullmatch(r"https://[\w.-]+(:\d+)?", text):
        raise SetupError(
            f"MEDIAINDEX_PUBLIC_URL must look like https://media.example.org, not {text!r}."
        )
    return text.lower() or None


def get_trusted_proxy() -> str:
    return os.environ.get("MEDIAINDEX_TRUSTED_PROXY") or "127.0.0.1"


def get_playback_cache_bytes() -> int:
    return read_integer("MEDIAINDEX_PLAYBACK_CACHE_MB", 5000) * 10**6


def get_hang_timeout_s() -> int:
    return read_integer("MEDIAINDEX_HANG_TIMEOUT", 300)


def get_share_timeout_s() -> int:
    return read_integer("MEDIAINDEX_SHARE_TIMEOUT", 60)


def get_settle_time_s() -> int:
    return read_integer("MEDIAINDEX_SETTLE_TIME", 20, minimum=0)


def get_max_upload_bytes() -> int:
    return read_integer("MEDIAINDEX_MAX_UPLOAD_GB", 500) * 10**9


def validate_environment() -> None:
    """Raise `SetupError` for an invalid variable at startup, not during the first job."""
    for get_value in (
        get_hang_timeout_s,
        get_share_timeout_s,
        get_settle_time_s,
        get_max_upload_bytes,
        get_playback_cache_bytes,
    ):
        get_value()
    get_device()
    get_speech_model()


def read_integer(name: str, default: int, minimum: int = 1, maximum: int = 10**9) -> int:
    text = os.environ.get(name) or str(default)
    if not text.isdecimal() or not minimum <= int(text) <= maximum:
        raise SetupError(
            f"{name} must be a whole number from {minimum} to {maximum:,}, not {text!r}."
        )
    return int(text)


def _read_directory(name: str) -> Path | None:
    value = os.environ.get(name)
    return Path(value).expanduser().resolve() if value else None
