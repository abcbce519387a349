"""The text prompts that initialise the heads, and their embeddings."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from analysis.core.archive import Arrays
from analysis.core.concepts import VIOLENCE

type Encode = Callable[[Sequence[str]], np.ndarray]


def read_prompts(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class PromptEmbeddings:
    prompts: dict[str, list[str]]
    weights: Arrays
    """The embedding of every prompt, and each output's weights on its positives and negatives."""

    @classmethod
    def embed(cls, tables: dict[str, Any], encode: Encode) -> Self:
        prompts = tables["concepts"] | tables.get("other_violence", {})
        prompts[VIOLENCE] = [text for output in tables[VIOLENCE] for text in prompts[output]]
        negatives = [text for texts in tables["negatives"].values() for text in texts]
        negatives_by_output = [
            negatives + prompts.get(tables.get("extra_negatives", {}).get(output), [])
            for output in prompts
        ]
        texts = sorted(
            {*negatives, *(text for positives in prompts.values() for text in positives)}
        )

        def build_weighting(chosen: list[str]) -> np.ndarray:
            return (np.isin(texts, chosen) / len(chosen)).astype(np.float32)

        weights = {
            "prompt_embeddings": encode(texts),
            "positive_prompts": np.stack(
                [build_weighting(positives) for positives in prompts.values()]
            ),
            "negative_prompts": np.stack(
                [build_weighting(others) for others in negatives_by_output]
            ),
        }
        return cls(prompts, weights)

    def mask_outputs(self, outputs: Sequence[str]) -> np.ndarray:
        return np.isin(list(self.prompts), outputs)
