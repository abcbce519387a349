"""Long reels spliced from labelled clips and sounds, since the corpus has no labelled movie."""

import subprocess
import tempfile
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from analysis.core.concepts import VIOLENCE
from analysis.core.spans import Span
from analysis.decoding.audio import SAMPLE_RATE
from analysis.starter.examples import Example, load_audio
from analysis.starter.mixing import scale_to_level
from analysis.starter.recipe import BACKGROUNDS
from analysis.training.movies import SpanLabel

_RATE = 25
_CLIPS_PER_SCENE = 3
_VIDEO_FILTERS = "fps=25,scale=352:264:force_original_aspect_ratio=decrease,pad=352:264:-1:-1"


class ReelClip(NamedTuple):
    clip: Example
    event: Example | None = None
    background: Example | None = None

    @property
    def frame_count(self) -> int:
        return int(self.clip.features.duration_s * _RATE) - 1

    @property
    def is_violent(self) -> bool:
        return any(each and each.item.labels[VIOLENCE] for each in (self.clip, self.event))


def plan_reel(
    examples: Sequence[Example], seed: int, violent_fraction: float = 0.1
) -> list[ReelClip]:
    """Return every negative clip once, and scenes with violent video, audio or both."""
    random = np.random.default_rng(seed)

    def filter_examples(kind: str, violent: bool, background: bool = False) -> list[Example]:
        return [
            each
            for each in examples
            if (each.features.info.kind, each.item.labels.get(VIOLENCE)) == (kind, violent)
            and (each.item.source in BACKGROUNDS) == background
        ]

    def sample_example(choices: list[Example]) -> Example:
        # Sample the dataset first, so that the largest doesn't dominate.
        source = random.choice(sorted({each.item.source for each in choices}))
        own = [each for each in choices if each.item.source == source]
        return own[random.integers(len(own))]

    negative, fights = filter_examples("video", False), filter_examples("video", True)
    harmless, violent, backgrounds = (
        filter_examples("sound", False),
        filter_examples("sound", True),
        filter_examples("sound", False, True),
    )
    scenes = []
    for clips in np.array_split(
        random.permutation(len(negative)), len(negative) // _CLIPS_PER_SCENE
    ):
        background_audio = sample_example(backgrounds)
        events = [sample_example(harmless) if random.random() < 0.25 else None for _ in clips]
        scenes.append(
            [
                ReelClip(negative[n], event, background_audio)
                for n, event in zip(clips, events, strict=True)
            ]
        )
    negative_frames = sum(clip.frame_count for scene in scenes for clip in scene)
    remaining_frames = negative_frames * violent_fraction / (1 - violent_fraction)
    while remaining_frames > 0:
        has_video_event, has_audio_event = ((True, False), (False, True), (True, True))[
            len(scenes) % 3
        ]
        background_audio = sample_example(backgrounds)
        scenes.append(
            [
                ReelClip(
                    sample_example(fights if has_video_event else negative),
                    sample_example(violent) if has_audio_event else None,
                    background_audio,
                )
                for _ in range(_CLIPS_PER_SCENE)
            ]
        )
        remaining_frames -= sum(clip.frame_count for clip in scenes[-1])
    return [clip for index in random.permutation(len(scenes)) for clip in scenes[index]]


def build_labels(reel: Sequence[ReelClip]) -> list[SpanLabel]:
    ends = accumulate(clip.frame_count for clip in reel)
    return [
        SpanLabel(Span((end - clip.frame_count) / _RATE, end / _RATE), VIOLENCE, clip.is_violent)
        for clip, end in zip(reel, ends, strict=True)
    ]


def encode_reel(path: Path, reel: Sequence[ReelClip]) -> None:
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        video_path, audio_path, temporary = (
            Path(directory, name) for name in ("a.yuv", "a.raw", "a.mkv")
        )
        with video_path.open("wb") as video_file, audio_path.open("wb") as audio_file:
            for clip in reel:
                shaped = (
                    "-vf",
                    _VIDEO_FILTERS,
                    "-frames:v",
                    clip.frame_count,
                    "-pix_fmt",
                    "yuv420p",
                )
                video_file.write(
                    _run_ffmpeg("-i", clip.clip.item.path, *shaped, "-f", "rawvideo", "-")
                )
                audio_file.write(_mix_audio(clip, at=audio_file.tell() // 4).tobytes())
        _run_ffmpeg(
            *("-f", "rawvideo", "-s", "352x264", "-r", _RATE, "-i", video_path),
            *("-f", "f32le", "-ar", SAMPLE_RATE, "-i", audio_path),
            *("-c:v", "libx264", "-preset", "ultrafast", "-crf", 20, "-c:a", "aac", temporary),
        )
        temporary.replace(path)


def _mix_audio(clip: ReelClip, at: int) -> np.ndarray:
    mix = np.zeros(clip.frame_count * SAMPLE_RATE // _RATE, np.float32)
    if clip.background:
        background_audio = scale_to_level(load_audio(clip.background.item), -26)
        mix += np.resize(np.roll(background_audio, -at), len(mix))
    if clip.event:
        event = scale_to_level(load_audio(clip.event.item), -16)
        event = event[max(0, np.abs(event).argmax() - len(mix) // 3) :][: len(mix)]
        mix[: len(event)] += event
    return mix.clip(-1, 1)


def _run_ffmpeg(*arguments: object) -> bytes:
    command = ["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
