"""Short codes of image embeddings, whose inner products with a query approximate the exact ones.

`analysis.starter.projection` fits the shipped matrices. Codes are stored, so a change of the
matrices needs a migration that computes them again.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core import archive

CODE_SIZE = 128
PROJECTION_PATH = Path(__file__).with_name("projection.safetensors")


class Projection(NamedTuple):
    mean: np.ndarray
    image_matrix: np.ndarray
    query_matrix: np.ndarray

    def compress_embeddings(self, embeddings: np.ndarray) -> np.ndarray:
        return (embeddings.astype(np.float32) - self.mean) @ self.image_matrix

    def project_query(self, query: np.ndarray) -> np.ndarray:
        """Return a unit vector whose products with codes order them as `query` does embeddings."""
        code = query.astype(np.float32) @ self.query_matrix
        return code / (np.linalg.norm(code) or 1)

    def to_bytes(self, encoder_name: str) -> bytes:
        arrays = {name: array.astype(np.float16) for name, array in self._asdict().items()}
        return archive.pack_archive("projection", {"encoder": encoder_name}, arrays)


@cache
def load_projections() -> dict[str, Projection]:
    """Return the shipped projections by their encoder's `name@revision`."""
    with archive.unpack_archive("projection", PROJECTION_PATH.read_bytes()) as (header, arrays):
        matrices = {name: array.astype(np.float32) for name, array in arrays.items()}
        return {header["encoder"]: Projection(**matrices)}
