"""Training `arf`'s network with dropout, as in Hinton et al. 2012, appendix A.1."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from analysis.models.arf import Perceptron

HIDDEN_UNITS = 512
EPOCHS, BATCH_SIZE = 100, 900
_INPUT_KEEP_PROBABILITY, _HIDDEN_KEEP_PROBABILITY = 0.8, 0.5
_MAX_NORM = 15**0.5
_LEARNING_RATE, _LEARNING_RATE_DECAY = 1.0, 0.998
# Oversample small datasets, which would otherwise get too few optimisation steps.
_MIN_BATCHES = 4


def fit_network(
    rows: np.ndarray, targets: np.ndarray, on_epoch: Callable[[], None] = lambda: None
) -> Perceptron:
    """`rows` is (rows, inputs), with NaN for a missing input; `targets` is (rows, outputs)."""
    known = np.ma.masked_invalid(rows)
    fixed = {"mean": known.mean(axis=0).filled(0), "scale": known.std(axis=0).filled(0)}
    # A constant input, such as audio in silent movies, gets an infinite scale, which zeroes it.
    fixed["scale"] = np.where(fixed["scale"] > 1e-6, fixed["scale"], np.inf)
    fixed = {name: values.astype(np.float32) for name, values in fixed.items()}
    inputs, expected = (
        torch.from_numpy(Perceptron(fixed).normalise(rows)),
        torch.tensor(targets).float(),
    )

    shapes = (
        (rows.shape[1], HIDDEN_UNITS),
        (HIDDEN_UNITS,),
        (HIDDEN_UNITS, targets.shape[1]),
        (targets.shape[1],),
    )
    hidden, hidden_bias, output, output_bias = parameters = [
        torch.zeros(shape, requires_grad=True) for shape in shapes
    ]
    optimiser = torch.optim.SGD(parameters)
    random = np.random.default_rng(0)

    def apply_dropout(values: torch.Tensor, keep: float) -> torch.Tensor:
        noise = np.frombuffer(random.bytes(values.numel()), np.uint8).reshape(values.shape)
        return values * torch.from_numpy((noise < round(keep * 256)).astype(np.float32))

    for epoch in range(EPOCHS):
        momentum = float(np.interp(epoch, (10, 20), (0.45, 0.9)))
        optimiser.param_groups[0].update(
            lr=_LEARNING_RATE * _LEARNING_RATE_DECAY**epoch, momentum=momentum, dampening=momentum
        )
        order = np.resize(random.permutation(len(rows)), max(len(rows), _MIN_BATCHES * BATCH_SIZE))
        for batch in torch.from_numpy(order).split(BATCH_SIZE):
            units = torch.addmm(
                hidden_bias, apply_dropout(inputs[batch], _INPUT_KEEP_PROBABILITY), hidden
            ).sigmoid()
            logits = torch.addmm(
                output_bias, apply_dropout(units, _HIDDEN_KEEP_PROBABILITY), output
            )
            optimiser.zero_grad()
            binary_cross_entropy_with_logits(logits, expected[batch]).backward()
            optimiser.step()
            with torch.no_grad():
                hidden *= (_MAX_NORM / hidden.norm(dim=0)).clamp(max=1)
        on_epoch()

    weights = {
        "hidden": hidden * _INPUT_KEEP_PROBABILITY,
        "hidden_bias": hidden_bias,
        "output": output * _HIDDEN_KEEP_PROBABILITY,
        "output_bias": output_bias,
    }
    return Perceptron(fixed | {name: tensor.detach().numpy() for name, tensor in weights.items()})
