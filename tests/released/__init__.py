"""What each release stored, one directory for each format. `make.py` writes them."""

from pathlib import Path

from analysis.models import load_model

DIRECTORIES = sorted(Path(__file__).parent.glob("format-*"))

_STARTER_CHECKSUM = "f4de6ccf1dbc41fcb77492e0cdd3321faab4e2eb8f9bffa13f9113ae0a12362c"


def load_released_starter():
    """Return the starter of format 1, which reads features of recipe 4."""
    path = DIRECTORIES[0] / f"backup/storage/models/{_STARTER_CHECKSUM}.safetensors"
    return load_model(path.read_bytes())
