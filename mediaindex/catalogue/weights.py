"""Read model weights from storage, for both scoring and search."""

import hashlib
from dataclasses import replace
from functools import lru_cache

from analysis.models import Model, load_model
from mediaindex.core import storage
from mediaindex.core.errors import SetupError


@lru_cache(maxsize=4)
def load_cached_model(name: str, checksum: str) -> Model:
    # An imported version may have had another name in its original installation.
    return replace(load_model(read_verified_weights(name, checksum)), name=name)


def read_verified_weights(name: str, checksum: str) -> bytes:
    path = storage.get_path(storage.get_weights_name(checksum))
    try:
        weights = path.read_bytes()
    except OSError as error:
        raise SetupError(
            f"Can't read the weights of {name} at {path}: {error.strerror}. Everything that uses "
            "this database must share one storage folder; set MEDIAINDEX_STORAGE_DIR to it."
        ) from error
    if hashlib.sha256(weights).hexdigest() != checksum:
        raise SetupError(f"The weights of {name} at {path} are damaged.")
    return weights
