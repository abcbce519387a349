"""The anchor: principal components of the corpus, which regularise retraining without it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from analysis.models.heads import ModalityHead
from analysis.starter.examples import Example

_COMPONENT_COUNT = 96


def add_anchor(head: ModalityHead, examples: Sequence[Example]) -> ModalityHead:
    """Return `head` with an anchor and a zero correction.

    The norm of `anchor @ correction` estimates the RMS change in the log-odds of `examples`.
    """
    rows = np.stack([head.build_inputs(example.features).mean(axis=0) for example in examples])
    variances, directions = np.linalg.eigh(np.cov(rows.T))
    main = (
        directions[:, -_COMPONENT_COUNT:]
        * (variances[-_COMPONENT_COUNT:].clip(0) / variances.sum()) ** 0.5
    )
    weights = {
        "input_mean": rows.mean(axis=0),
        "input_scale": np.sqrt(variances.sum(keepdims=True)),
        "anchor": block_diag(main.T, 1),
        "correction": np.zeros((rows.shape[1] + 1, len(head.outputs))),
    }
    return replace(head, weights=head.weights | {k: v.astype("f4") for k, v in weights.items()})
