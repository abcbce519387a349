"""Two-stage visual encoding: every sampled frame at low resolution, then the gated ones' action."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from analysis.core.feature_settings import FeatureSettings
from analysis.encoders.cropping import crop_to_motion
from analysis.encoders.device import Device
from analysis.encoders.registry import ACTION_ENCODERS, IMAGE_ENCODERS, load_encoder
from analysis.features.exposure import correct_exposure
from analysis.features.frame_windows import EmbeddedWindows, FrameWindow, WindowGroup
from analysis.features.gate import compute_gate_scores
from analysis.features.recipes import RECIPES


class ClipEmbeddings(NamedTuple):
    actions: np.ndarray
    full_size_images: np.ndarray | None


class VisualEncoder:
    def __init__(self, settings: FeatureSettings, device: Device, weights_dir: Path | None) -> None:
        self._size = (settings.picture_width, settings.picture_height)
        self._recipe = RECIPES[settings.recipe]
        self._image_encoder = load_encoder(
            IMAGE_ENCODERS, settings.picture_encoder, device, weights_dir
        )
        self._action_encoder = load_encoder(
            ACTION_ENCODERS, settings.action_encoder, device, weights_dir
        )

    def encode_frames(self, groups: Sequence[WindowGroup]) -> EmbeddedWindows:
        """Run the first stage. Optional frames are encoded up to the first low gate score."""
        embedded: EmbeddedWindows = []
        while groups:
            firsts = [group[0] for group in groups]
            images = [self._render_image(each.window) for each in firsts]
            embeddings = self._image_encoder(images, self._size, merges_tokens=True)
            embedded += zip(firsts, embeddings, strict=True)
            follows = compute_gate_scores(self._recipe, embeddings) > self._recipe.follow_threshold
            groups = [group[1:] for group in compress(groups, follows) if group[1:]]
        return sorted(embedded, key=lambda pair: pair[0].window.time_s)

    def encode_clips(self, windows: Sequence[FrameWindow]) -> ClipEmbeddings:
        """Run the second stage."""
        max_gain, encoder = self._recipe.max_exposure_gain, self._image_encoder
        clips = (correct_exposure(window.render_clip(), max_gain) for window in windows)
        actions = self._action_encoder(list(map(crop_to_motion, clips)))
        if not self._recipe.encodes_full_size:
            return ClipEmbeddings(actions, None)
        return ClipEmbeddings(
            actions, encoder(list(map(self._render_image, windows)), encoder.full_size)
        )

    def _render_image(self, window: FrameWindow) -> Image.Image:
        return correct_exposure([window.image], self._recipe.max_exposure_gain)[0]
