"""The names that model and concept files use, where they differ from those in the code.

Released files depend on the stored names, so never change one.
"""

from collections.abc import Mapping

from analysis.core.archive import Arrays

STORED_MODALITIES = {"video": "picture", "audio": "sound"}

_STORED_WEIGHT_NAMES = {
    "default_embedding": "usual",
    "input_mean": "centre",
    "input_scale": "spread",
    "logit_scale": "sharpness",
    "margin_gain": "gain",
    "motion_gain": "vigour",
    "negative_prompts": "rivals",
    "positive_prompts": "own",
    "prompt_embeddings": "texts",
    "violence_weights": "share",
}


def to_stored_names(weights: Arrays) -> Arrays:
    return _rename_keys(weights, _STORED_WEIGHT_NAMES)


def from_stored_names(weights: Arrays) -> Arrays:
    return _rename_keys(weights, {stored: name for name, stored in _STORED_WEIGHT_NAMES.items()})


def _rename_keys(weights: Arrays, names: Mapping[str, str]) -> Arrays:
    """Rename the last component of each dotted key."""
    renamed = {}
    for key, array in weights.items():
        section, dot, name = key.rpartition(".")
        renamed[section + dot + names.get(name, name)] = array
    return renamed
