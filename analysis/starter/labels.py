"""The labels of examples as arrays: 1 present, 0 absent, NaN unknown."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from analysis.starter.examples import Example

MIN_LABELS = 10


def build_label_matrix(examples: Sequence[Example], names: Sequence[str]) -> np.ndarray:
    rows = [[example.item.labels.get(name, np.nan) for name in names] for example in examples]
    return np.array(rows, np.float32)


def has_enough_labels(labels: np.ndarray) -> bool:
    return bool(min((labels == 1).sum(), (labels == 0).sum()) >= MIN_LABELS)


def compute_sample_weights(examples: Sequence[Example], labels: np.ndarray) -> np.ndarray:
    """Return sample weights that balance the two classes, and the datasets within each."""
    keys = [(e.item.source, str(label)) for e, label in zip(examples, labels, strict=True)]
    counts = Counter(keys)
    # The constant keeps a dataset with few labels from getting a full dataset's weight.
    weights = np.array([1 / (counts[key] + 30) for key in keys]) * ~np.isnan(labels)
    for target in (0, 1):
        weights[labels == target] *= 500 / max(weights[labels == target].sum(), 1e-9)
    return weights
