"""Baseline pipeline: PySceneDetect, then unmodified SigLIP 2 and CLAP in float32."""

import sys
from collections.abc import Iterator
from itertools import batched, islice

import av
import numpy as np
import scenedetect
import torch
from PIL import Image
from transformers import ClapAudioModelWithProjection, ClapFeatureExtractor, SiglipVisionModel

from analysis.core.feature_settings import CLAP, SIGLIP2
from analysis.encoders.weights import WEIGHT_FILES, load_network, locate_checkpoint

_RATE = 48_000


@torch.inference_mode()
def main(path: str) -> None:
    scenedetect.detect(path, scenedetect.AdaptiveDetector())

    image_encoder = load_network(
        SiglipVisionModel, locate_checkpoint(SIGLIP2, WEIGHT_FILES, None), torch.float32
    )
    for batch in batched(_sample_frames(path), 8, strict=False):
        image_encoder(torch.from_numpy(np.stack(batch)).permute(0, 3, 1, 2) / 127.5 - 1)

    audio_encoder = load_network(
        ClapAudioModelWithProjection, locate_checkpoint(CLAP, WEIGHT_FILES, None), torch.float32
    )
    mel, samples = ClapFeatureExtractor(), _decode_audio(path)
    for start in range(0, len(samples), mel.nb_max_samples):
        window = samples[start : start + mel.nb_max_samples]
        audio_encoder(**mel(window, sampling_rate=_RATE, return_tensors="pt"))


def _sample_frames(path: str) -> Iterator[np.ndarray]:
    with av.open(path) as container:
        stream = container.streams.video[0]
        stream.cctx.thread_type = "AUTO"
        rate = round(float(stream.guessed_rate or 25))
        for frame in islice(container.decode(stream), 0, None, rate):
            yield np.asarray(frame.to_image().resize((224, 224), Image.Resampling.BICUBIC))


def _decode_audio(path: str) -> np.ndarray:
    resampler = av.AudioResampler("flt", "mono", _RATE)
    with av.open(path) as container:
        parts = (part for frame in container.decode(audio=0) for part in resampler.resample(frame))
        return np.concatenate([part.to_ndarray()[0] for part in parts])


if __name__ == "__main__":
    main(sys.argv[1])
