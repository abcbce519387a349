"""Zero-shot scoring of embeddings against text prompts."""

import numpy as np

from analysis.core.archive import Arrays

# Approximately SigLIP's inverse temperature.
_LOGIT_SCALE = 100


def compute_prompt_margins(weights: Arrays, vectors: np.ndarray) -> np.ndarray:
    """Return, per vector and output, the log ratio of positive to negative prompt likelihood."""
    cosines = (vectors @ weights["prompt_embeddings"].T).astype(np.float64)
    likelihoods = np.exp(weights.get("logit_scale", _LOGIT_SCALE) * cosines)
    return np.log(likelihoods @ weights["positive_prompts"].T) - np.log(
        likelihoods @ weights["negative_prompts"].T
    )
