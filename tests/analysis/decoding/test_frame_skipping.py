"""Skipping low-motion frames of large video doesn't change the results."""

import struct

import av
import numpy as np
import pytest
from av.video.frame import PictureType

from analysis.decoding.decode import Decoder
from analysis.decoding.frame_skipping import interpolate_signatures
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.probe import probe_media
from tests.support import media
from tests.support.decoding import StubPassResult
from tests.support.media import make_pan_frames

SOURCE = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "320x180", "-r", 25, "-i", "-")
CODECS = {
    "prores.mov": ("-s", "854x480", "-c:v", "prores", "-pix_fmt", "yuv422p10le"),
    "dnxhr.mxf": (
        "-s",
        "854x480",
        "-c:v",
        "dnxhd",
        "-profile:v",
        "dnxhr_lb",
        "-pix_fmt",
        "yuv422p",
    ),
    "dv.avi": ("-s", "720x576", "-c:v", "dvvideo", "-pix_fmt", "yuv420p"),
    "mpeg2.ts": ("-s", "720x576", "-c:v", "mpeg2video", "-bf", 2, "-q:v", 4),
    "mpeg2.vob": ("-s", "720x576", "-c:v", "mpeg2video", "-bf", 3, "-b_strategy", 1, "-q:v", 4),
    "mpeg2.mxf": ("-s", "720x576", "-c:v", "mpeg2video", "-bf", 2, "-flags", "+ildct+ilme"),
}


def write_clip(directory, name, frames):
    media.run_ffmpeg(
        *SOURCE, *CODECS[name], directory / name, stdin=frames.astype(np.uint8).tobytes()
    )
    return directory / name


@pytest.mark.parametrize(("seed", "name"), list(enumerate(CODECS)))
def test_cuts_stay_exact_when_many_frames_are_skipped(tmp_path, seed, name):
    random = np.random.default_rng(seed)
    lengths = random.integers(4, 30, 12)
    speeds = random.permutation([0, 0, 0.3, 0.5, 1, 5] * 2)  # two thirds of the shots are quiet
    shots = list(map(make_pan_frames, range(12), lengths, speeds, strict=True))
    path = write_clip(tmp_path, name, np.concatenate(shots))
    read = StubPassResult(path)
    assert [round(time_s * 25) for time_s in read.boundaries_s] == np.cumsum(lengths)[:-1].tolist()
    assert all(len(read.frames.get_range(shot.start_s, shot.end_s)) for shot in read.shots)
    assert read.coverage.video_spans == [(0, pytest.approx(lengths.sum() / 25))]

    whole, skimmed = (
        list(Decoder(path, read.info, skips_frames=skips_frames)) for skips_frames in (False, True)
    )
    assert len(skimmed) < 0.75 * len(whole)
    for frame, index in zip(skimmed, interpolate_signatures(skimmed)[1], strict=True):
        assert frame.time_s == pytest.approx(whole[index].time_s)
        assert np.array_equal(frame.signature, whole[index].signature)


def test_low_motion_b_frames_are_not_decoded(tmp_path, monkeypatch):
    path, decode, kinds = (
        write_clip(tmp_path, "mpeg2.ts", make_pan_frames(1, 100, 0)),
        Decoder._decode,
        [],
    )

    def record_picture_types(*args):
        frames = decode(*args)
        kinds.extend(frame.pict_type for frame in frames)
        return frames

    monkeypatch.setattr(Decoder, "_decode", record_picture_types)
    assert StubPassResult(path).coverage.video_spans == [(0, pytest.approx(4))]
    assert set(kinds) == {PictureType.I, PictureType.P}


@pytest.mark.parametrize("shown", [47, 48, 49])
def test_an_edit_list_may_begin_and_end_between_anchors(tmp_path, shown):
    whole, path = (
        write_clip(tmp_path, "mpeg2.ts", make_pan_frames(1, 75, 0.2)),
        tmp_path / "trimmed.mov",
    )
    media.run_ffmpeg("-i", whole, "-c", "copy", path)
    data = bytearray(path.read_bytes())
    first_edit = data.index(b"elst") + 12
    (start,) = struct.unpack_from(">i", data, first_edit + 4)
    struct.pack_into(">ii", data, first_edit, shown * 40, start + 4 * 90_000 // 25)
    path.write_bytes(data)
    for skips_frames in (False, True):
        frames = Decoder(path, probe_media(path), skips_frames=skips_frames)
        assert sum(frame.skipped_count + 1 for frame in frames) == shown


def test_a_slow_dissolve_is_found_despite_skipped_frames(tmp_path):
    fraction = np.linspace(-0.8, 1.8, 130).clip(0, 1)[:, None, None, None]
    frames = make_pan_frames(1, 130, 0.2) * (1 - fraction) + make_pan_frames(2, 130, 0.2) * fraction
    assert StubPassResult(write_clip(tmp_path, "prores.mov", frames)).boundaries_s == [
        pytest.approx(2.6, abs=0.3)
    ]


def test_damage_is_not_hidden_by_skipping(tmp_path):
    path = write_clip(tmp_path, "prores.mov", make_pan_frames(1, 100, 0))
    with av.open(path) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    with path.open("r+b") as file:
        file.seek(starts[40])
        file.write(bytes(starts[65] - starts[40]))
    coverage = StubPassResult(path).coverage
    assert np.ravel(coverage.video_spans) == pytest.approx([0, 1.6, 2.6, 4])
    assert coverage.error_message == "1.0 s of picture can't be decoded, from 0:00:02"


def test_no_frame_of_small_video_is_skipped(programme):
    items = Decoder(programme, probe_media(programme), skips_frames=True)
    assert sum(isinstance(item, ScaledFrame) for item in items) == 150


def test_a_skipped_signature_is_interpolated():
    levels = ((250, 7), (10, 2), (30, 0), (130, 3))
    frames = [ScaledFrame(0, 0, None, np.full((3, 1, 1), at, np.uint8), n) for at, n in levels]
    signatures, indices = interpolate_signatures(frames)
    assert indices.tolist() == [0, 3, 4, 8]
    blends = [250, 170, 90, 10, 30, 55, 80, 105, 130]
    assert signatures[:, 0, 0, 0].tolist() == blends


def test_a_cut_in_a_very_dark_scene_is_not_skipped(tmp_path):
    frames = np.concatenate([make_pan_frames(1, 20, 0), make_pan_frames(2, 20, 0)])
    frames = frames.mean(axis=3, keepdims=True).repeat(3, axis=3) * 0.025
    assert StubPassResult(write_clip(tmp_path, "mpeg2.ts", frames)).boundaries_s == [
        pytest.approx(0.8)
    ]
