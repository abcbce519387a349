"""Zero-shot initialisation of each modality's head from text prompts."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.archive import join_sections
from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.text import TextEncoder
from analysis.models.heads import ModalityHead
from analysis.starter.prompts import PromptEmbeddings, read_prompts

# Objects are scored mainly by their margin over the negative prompts. An action is seldom a frame's
# best description, so actions rely on cosine similarity and motion.
_OBJECT_PARAMETERS = {"cosine_gain": 70, "margin_gain": 1.0, "motion_gain": 0.0, "l2_penalty": 2}
_ACTION_PARAMETERS = {"cosine_gain": 100, "margin_gain": 0.15, "motion_gain": 1.0, "l2_penalty": 5}
_ACTION_LOGIT_SCALE, _ACTION_GAIN = 30, 3.6
# One small frame says less about a fight than the action embedding does.
_FRAME_WEIGHT_WITH_ACTION = 0.5
_AUDIO_LOGIT_SCALE, _AUDIO_L2_PENALTY = 20, 1.5


class ZeroShotHead(NamedTuple):
    head: ModalityHead
    prompts: dict[str, list[str]]
    l2_penalties: np.ndarray
    """Per output, the penalty on moving from the prompts. A weak one overfits to the dataset."""


def build_video_head(settings: FeatureSettings, weights_dir: Path | None) -> ZeroShotHead:
    tables, encode = read_prompts("video"), TextEncoder(settings.picture_encoder, weights_dir)
    prompts = PromptEmbeddings.embed(tables, encode)
    is_action = prompts.mask_outputs(tables["actions"]["outputs"])
    weights = prompts.weights | {
        k: np.where(is_action, _ACTION_PARAMETERS[k], _OBJECT_PARAMETERS[k])
        for k in _ACTION_PARAMETERS
    }

    actions = read_prompts("action")
    encode_action = TextEncoder(settings.action_encoder, weights_dir)
    actions["negatives"] |= {
        key: tables["negatives"][key] for key in ("people", "sport", "broadcast")
    }
    action_prompts = PromptEmbeddings.embed(actions, encode_action)
    # All outputs share one action margin. Its gain is zero for those without action prompts.
    action = action_prompts.weights | {
        key: action_prompts.weights[key][:1] for key in ("positive_prompts", "negative_prompts")
    }
    action["logit_scale"] = np.array([_ACTION_LOGIT_SCALE])
    action["margin_gain"] = _ACTION_GAIN * prompts.mask_outputs(list(action_prompts.prompts))
    action["default_embedding"] = np.zeros(action["prompt_embeddings"].shape[1])

    frame_weights = (weights["positive_prompts"] @ weights["prompt_embeddings"]).T
    action_weights = np.zeros((len(action["default_embedding"]), len(prompts.prompts)))
    for group in tables["cues"]:
        texts, outputs = group["prompts"], prompts.mask_outputs(group["outputs"])
        frame_weights += np.outer(encode(texts).mean(axis=0), group["frame"] * outputs)
        direction = (
            encode_action(texts).mean(axis=0)
            - action["negative_prompts"] @ action["prompt_embeddings"]
        )
        action_weights += np.outer(
            direction, group["action"] * outputs * (action["margin_gain"] > 0)
        )
    frame_weights *= np.where(action["margin_gain"], _FRAME_WEIGHT_WITH_ACTION, 1)
    weights["linear"] = weights.pop("cosine_gain") * np.vstack([frame_weights, action_weights])
    l2_penalties = weights.pop("l2_penalty")
    head = ModalityHead(
        "video", tuple(prompts.prompts), weights | join_sections({"action": action})
    )
    return ZeroShotHead(head, prompts.prompts, l2_penalties)


def build_audio_head(settings: FeatureSettings, weights_dir: Path | None) -> ZeroShotHead:
    encode = TextEncoder(settings.sound_encoder, weights_dir)
    prompts = PromptEmbeddings.embed(read_prompts("audio"), encode)
    outputs, weights = tuple(prompts.prompts), prompts.weights
    weights |= {
        "logit_scale": np.array([_AUDIO_LOGIT_SCALE]),
        "linear": np.zeros((weights["prompt_embeddings"].shape[1], len(outputs))),
        "margin_gain": np.ones(len(outputs)),
    }
    l2_penalties = np.full(len(outputs), _AUDIO_L2_PENALTY)
    return ZeroShotHead(ModalityHead("audio", outputs, weights), prompts.prompts, l2_penalties)
