"""The file format of features and model versions: safetensors with a JSON header.

Loading a file never executes code.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from analysis.core.errors import FormatError

FORMAT = 1
_KEY = "mediaindex"
# The exceptions that a field of the wrong type, shape or range can raise.
_DECODING_ERRORS = (
    SafetensorError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)

type Arrays = dict[str, np.ndarray]


def get_section(arrays: Arrays, name: str) -> Arrays:
    """Return the arrays that `join_sections` stored under `name`."""
    prefix = f"{name}."
    return {k.removeprefix(prefix): array for k, array in arrays.items() if k.startswith(prefix)}


def join_sections(parts: Mapping[str, Arrays]) -> Arrays:
    return {f"{name}.{key}": array for name, part in parts.items() for key, array in part.items()}


def pack_archive(content_type: str, header: Mapping[str, Any], arrays: Arrays) -> bytes:
    text = json.dumps({"holds": content_type, "format": FORMAT, **header}, allow_nan=False)
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(tensors, metadata={_KEY: text})


@contextmanager
def unpack_archive(content_type: str, data: bytes) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yield the header and arrays. Decoding errors inside the block become `FormatError`."""
    try:
        arrays = safetensors.numpy.load(data)
        header_size = int.from_bytes(data[:8], "little")
        header = json.loads(json.loads(data[8 : 8 + header_size])["__metadata__"][_KEY])
        if header["holds"] != content_type:
            raise FormatError(f"expected a file of {content_type}, but it holds {header['holds']}")
        if header["format"] > FORMAT:
            raise FormatError(f"this {content_type} file is from a later release of mediaindex")
        yield header, arrays
    except _DECODING_ERRORS as error:
        raise FormatError(
            f"not a {content_type} file of mediaindex, or damaged ({error})"
        ) from error
