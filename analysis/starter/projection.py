"""`python -m analysis.starter.projection FEATURES`: fit the projection that shortlists searches."""

import argparse
import json
import re
from itertools import batched
from pathlib import Path

import numpy as np

from analysis.core.feature_settings import FeatureSettings, Pretrained
from analysis.encoders import weights
from analysis.encoders.text import TextEncoder
from analysis.features.projection import CODE_SIZE, PROJECTION_PATH, Projection
from analysis.features.record import Features
from analysis.starter.prompts import PromptEmbeddings, read_prompts

_WORD_COUNT, _WORD_PAIR_COUNT = 12_000, 600
# Of each file, so that long films don't outweigh the clips.
_MAX_FRAME_COUNT = 300
# Added to each variance, for directions that the samples lack.
_IMAGE_RIDGE, _QUERY_RIDGE = 5e-5, 1e-4


def fit_projection(images: np.ndarray, query_moment: np.ndarray) -> Projection:
    """Minimise the squared error of inner products with queries of second moment `query_moment`.

    Principal components of `images` alone would drop the directions that descriptions use.
    """
    identity = np.eye(images.shape[1])
    covariance = np.cov(images.T) + _IMAGE_RIDGE * identity
    # Shots are queries too.
    values, vectors = np.linalg.eigh(query_moment + covariance / 2 + _QUERY_RIDGE * identity)
    root = (vectors * np.sqrt(values)) @ vectors.T
    variances, directions = np.linalg.eigh(root @ covariance @ root)
    # Codes have unit variance, which suits half precision.
    image_matrix = root @ directions[:, -CODE_SIZE:] / np.sqrt(variances[-CODE_SIZE:])
    return Projection(images.mean(axis=0), image_matrix, covariance @ image_matrix)


def measure_query_moment(checkpoint: Pretrained, weights_dir: Path | None) -> np.ndarray:
    """Average over the starter's prompts, and over random pairs of the tokenizer's words."""
    encoder = TextEncoder(checkpoint, weights_dir, use_int8=True)
    directory = weights.locate_checkpoint(checkpoint, weights.TOKENIZER_FILES, weights_dir)
    token_ids = json.loads((directory / "tokenizer.json").read_bytes())["model"]["vocab"]
    tokens = sorted(token_ids, key=token_ids.get)
    words = [token[1:] for token in tokens if re.fullmatch("▁[a-z]{4,}", token)][:_WORD_COUNT]
    pairs = map(" ".join, np.random.default_rng(0).choice(words, (_WORD_PAIR_COUNT, 2)))
    samples = (
        PromptEmbeddings.embed(read_prompts("video"), encoder).weights["prompt_embeddings"],
        np.vstack([encoder(batch) for batch in batched(pairs, 20, strict=False)]),
    )
    return np.mean([each.T @ each / len(each) for each in samples], axis=0)


def load_images(directory: Path) -> np.ndarray:
    rng, paths = np.random.default_rng(0), sorted(directory.rglob("[0-9a-f]" * 64))
    files = (Features.from_bytes(path.read_bytes()).video.values for path in paths)
    samples = [rng.permutation(frames)[:_MAX_FRAME_COUNT] for frames in files if len(frames)]
    return np.vstack(samples).astype(np.float64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", type=Path, help="the --cache of `python -m analysis.starter`")
    parser.add_argument("--encoders", type=Path, help="a folder to load the encoders from")
    args = parser.parse_args()
    settings = FeatureSettings()
    checkpoint, images = settings.picture_encoder, load_images(args.features / settings.key)
    projection = fit_projection(images, measure_query_moment(checkpoint, args.encoders))
    PROJECTION_PATH.write_bytes(projection.to_bytes(f"{checkpoint.name}@{checkpoint.revision}"))
    print(f"Fitted on {len(images):,} frames.")


if __name__ == "__main__":
    main()
