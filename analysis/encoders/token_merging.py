"""Token merging, which shortens the sequence in a transformer's later layers."""

import torch
from torch import Tensor
from torch.nn.functional import normalize, one_hot

from analysis.encoders.layer import TransformerLayer


def to_attention_bias(counts: Tensor) -> Tensor:
    """Return the attention bias that weights each token by the number of patches merged into it."""
    return counts.log()[:, None, None]


def merge_tokens(
    layer: TransformerLayer, tokens: Tensor, counts: Tensor, keep: int
) -> tuple[Tensor, Tensor]:
    """Run `layer`, and return `keep` merged tokens with their patch counts.

    The kept tokens have high attention and low similarity to the others. Each remaining token is
    averaged into the most similar kept one. `counts` is the number of patches in each token.
    """
    query, key, value = layer.attention.split_heads(layer.attention_norm(tokens))
    attention = (query @ key.mT * key.shape[-1] ** -0.5 + to_attention_bias(counts)).softmax(dim=-1)
    tokens = layer.attention.join_heads(attention @ value).add_(tokens)

    directions = normalize(layer.feed_forward_norm(tokens), dim=-1)
    similarity = directions @ directions.mT
    diagonal = 2 * torch.eye(tokens.shape[1], device=tokens.device)
    kept = (
        (attention.mean(dim=(1, 2)) * (1 - (similarity - diagonal).amax(dim=-1))).topk(keep).indices
    )
    nearest = (similarity + diagonal).take_along_dim(kept[..., None], dim=1).argmax(dim=1)
    assignment = (one_hot(nearest, keep) * counts[..., None]).mT
    counts = assignment.sum(dim=-1)
    return layer.apply_feed_forward(assignment @ tokens / counts[..., None]), counts
