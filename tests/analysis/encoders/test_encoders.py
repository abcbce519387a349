"""The optimised encoders, compared with their reference implementations."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from transformers import (
    AutoTokenizer,
    ClapAudioConfig,
    SiglipTextModel,
    SiglipVisionModel,
    XCLIPModel,
)
from transformers.image_utils import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from transformers.models.clap.modeling_clap import ClapAudioLayer

from analysis.core.errors import WeightsError
from analysis.core.feature_settings import SIGLIP2, XCLIP
from analysis.encoders import weights
from analysis.encoders.checkpoint import Checkpoint
from analysis.encoders.device import Device
from analysis.encoders.layer import Attention, TransformerLayer
from analysis.encoders.siglip import SiglipEncoder
from analysis.encoders.swin import build_strip_layer
from analysis.encoders.text import TextEncoder
from analysis.encoders.token_merging import merge_tokens
from analysis.encoders.xclip import XclipEncoder
from analysis.features.gate import read_gate
from analysis.features.recipes import RECIPES
from analysis.starter.prompts import read_prompts
from tests.support import media
from tests.support.installation import ROOT

FLOAT_DEVICE = Device("cpu", torch.float32, 1, 1)


def load_reference(network_class, checkpoint):
    directory = weights.locate_checkpoint(checkpoint, weights.WEIGHT_FILES, None)
    return weights.load_network(network_class, directory, torch.float32)


def measure_cosines(actual, expected):
    return (actual * torch.nn.functional.normalize(expected).numpy()).sum(axis=1)


@torch.inference_mode()
def test_a_full_size_image_matches_the_reference_embedding():
    image = Image.fromarray(media.make_texture(1, 224, 224))
    actual = SiglipEncoder(SIGLIP2, Device.select(), None)([image], (224, 224))
    pixels = torch.from_numpy(np.array(image)).permute(2, 0, 1)[None] / 127.5 - 1
    expected = load_reference(SiglipVisionModel, SIGLIP2)(pixels).pooler_output
    assert measure_cosines(actual, expected) > 0.99


@torch.inference_mode()
def test_each_clip_of_a_batch_matches_the_reference_embedding():
    frames = np.stack([media.make_texture(seed, 224, 224) for seed in range(8)])
    images = list(map(Image.fromarray, frames))
    actual = XclipEncoder(XCLIP, FLOAT_DEVICE, None)([images[:4], images[4:]])
    reference = load_reference(XCLIPModel, XCLIP)
    for layer in reference.vision_model.encoder.layers:
        layer.num_frames = 4
    pixels = torch.from_numpy((frames[4:] / 255 - IMAGENET_DEFAULT_MEAN) / IMAGENET_DEFAULT_STD)
    pooled = reference.vision_model(pixels.permute(0, 3, 1, 2).float()).pooler_output
    repeated = reference.visual_projection(pooled).repeat_interleave(2, 0)
    assert measure_cosines(actual[1:], reference.mit(repeated[None]).pooler_output) > 0.999


def test_a_checkpoint_of_another_model_or_a_damaged_one_is_named(tmp_path):
    directory = tmp_path / XCLIP.name
    directory.mkdir(parents=True)
    (directory / "config.json").touch()
    save_file({"weight": torch.ones(1)}, directory / "model.safetensors")
    with pytest.raises(WeightsError, match="holds another model: it lacks vision_model"):
        XclipEncoder(XCLIP, FLOAT_DEVICE, tmp_path)
    (directory / "model.safetensors").write_bytes(b"damaged")
    with pytest.raises(WeightsError, match="can't be loaded"):
        XclipEncoder(XCLIP, FLOAT_DEVICE, tmp_path)


@torch.inference_mode()
def test_merging_tokens_that_are_the_same_changes_nothing():
    torch.manual_seed(0)
    attention = Attention(torch.nn.Linear(32, 96), torch.nn.Linear(32, 32), 8)
    linears = [torch.nn.Linear(32, 32) for _ in range(2)]
    layer = TransformerLayer([torch.nn.LayerNorm(32)] * 2, attention, linears)
    tokens = torch.randn(2, 6, 32)[:, [0, 1, 2, 3, 4, 5, 5, 5]]
    merged, counts = merge_tokens(layer, tokens, torch.ones(2, 8), keep=6)
    assert counts.sort().values.tolist() == [[1, 1, 1, 1, 1, 3]] * 2
    assert torch.allclose((merged * counts[..., None]).sum(1), layer(tokens).sum(1), atol=1e-4)


def test_token_merging_barely_changes_an_embedding_even_of_a_blank_frame():
    images = [Image.fromarray(media.make_texture(1)), Image.new("RGB", (64, 36))]
    encoder = SiglipEncoder(SIGLIP2, Device.select(), None)
    whole, merged = (encoder(images, (144, 144), merging) for merging in (False, True))
    assert ((whole * merged).sum(axis=1) > 0.93).all()


def test_integers_do_not_overflow_when_the_processor_is_held_to_avx2():
    script = """if True:
        import torch
        from analysis.encoders.int8 import Int8Linear
        # Rotated, these are the largest value in every channel.
        layer, rows = torch.nn.Linear(768, 768), torch.eye(16)[0].repeat(768, 48)
        layer.weight.data = rows.clone()
        print(float((Int8Linear(layer)(rows) - layer(rows)).norm() / layer(rows).norm()))
    """
    env = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert float(subprocess.check_output([sys.executable, "-c", script], env=env, cwd=ROOT)) < 0.025


@pytest.mark.parametrize("shift", [0, 4])
@torch.inference_mode()
def test_a_strip_layer_matches_the_reference_layer(shift):
    torch.manual_seed(0)
    layer = ClapAudioLayer(ClapAudioConfig(), 32, (16, 64), 4, shift_size=shift).eval()
    layer.attention.self.relative_position_bias_table.normal_()
    tokens = torch.randn(2, 16 * 64, 32)
    checkpoint = Checkpoint(layer.state_dict(), FLOAT_DEVICE)
    strip_layer = build_strip_layer(checkpoint, (16, 64), is_shifted=bool(shift))
    assert torch.allclose(strip_layer(tokens), layer(tokens, (16, 64))[0], atol=1e-4)


def test_a_gate_direction_is_the_weighted_sum_of_its_prompts():
    encoder = TextEncoder(SIGLIP2, use_int8=True)
    encode = cache(lambda *texts: encoder(texts).mean(axis=0))
    for gate in (read_gate(recipe.gate_file) for recipe in RECIPES.values()):
        assert gate["prompts"][0][1] == read_prompts("video")["concepts"]["fights"]
        expected = sum(weight * encode(*texts) for weight, texts in gate["prompts"])
        assert np.linalg.norm(gate["direction"] - expected) < 0.1 * np.linalg.norm(expected)


def test_the_text_tower_matches_the_reference():
    texts = ["Two Men fighting", "un café  près de l'Église", "word " * 80]
    directory = weights.locate_checkpoint(SIGLIP2, weights.TOKENIZER_FILES, None)
    options = {"padding": "max_length", "max_length": 64, "truncation": True}
    tokens = AutoTokenizer.from_pretrained(directory)([text.lower() for text in texts], **options)
    with torch.inference_mode():
        reference = load_reference(SiglipTextModel, SIGLIP2)(torch.tensor(tokens["input_ids"]))
    assert measure_cosines(TextEncoder(SIGLIP2)(texts), reference.pooler_output).min() > 0.99999
