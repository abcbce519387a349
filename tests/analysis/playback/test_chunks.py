"""Playback chunks, encoded out of order as seeks would request them, and decoded again."""

from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.playback.audio import SAMPLE_RATE
from analysis.playback.plan import ChunkPlan
from tests.support.media import run_ffmpeg
from tests.support.numbered import CLICK_OFFSET_S, CLICKS, MPEG2, write_numbered
from tests.support.playback import DecodedChunks

H264 = ("-c:v", "libx264", "-preset", "veryfast", "-x264-params")


@pytest.mark.parametrize(
    ("name", "rate", "options"),
    [
        ("long-gop.mxf", "25", (*MPEG2, "-flags", "+ildct+ilme", "-c:a", "pcm_s24le")),
        ("prores.mov", "24000/1001", ("-c:v", "prores", "-c:a", "pcm_s16le", "-ar", 44100)),
        ("one-key-frame.mp4", "30000/1001", (*H264, "keyint=999:scenecut=0", "-c:a", "aac")),
        ("open-gop.mkv", "25", (*H264, "open-gop=1:keyint=40:scenecut=0", "-c:a", "flac")),
        ("late-clock.ts", "25", (*H264, "keyint=60", "-c:a", "ac3", "-output_ts_offset", 5000)),
        ("wrapping-clock.ts", "25", (*MPEG2, "-c:a", "mp2", "-output_ts_offset", 95439)),
        ("programme-stream.mpg", "25", (*MPEG2, "-c:a", "mp2")),
        (
            "no-index.webm",
            "25",
            ("-c:v", "libvpx", "-deadline", "realtime", "-cpu-used", 16, "-live", 1),
        ),
    ],
)
def test_every_frame_and_tick_is_where_its_timecode_says(tmp_path, name, rate, options):
    played = DecodedChunks(write_numbered(tmp_path / name, 170, *options, rate=rate))
    assert played.numbers == list(range(170))
    assert [
        frame.pts * frame.time_base * Fraction(rate) for frame in played.video_frames
    ] == played.numbers
    seconds = np.arange(CLICK_OFFSET_S, 170 / Fraction(rate) - 0.05)
    assert played.ticks_s == pytest.approx(seconds, abs=0.012)


def test_audio_is_gapless_across_chunks(tmp_path):
    path = write_numbered(tmp_path / "a.mov", 150, "-c:a", "pcm_s16le", rate="30000/1001")
    played = DecodedChunks(path)
    source = np.frombuffer(run_ffmpeg("-i", path, "-f", "s16le", "-"), np.int16) / 32768
    assert np.abs(played.samples - source[:, None]).max() < 1e-4
    starts = np.cumsum([0] + [frame.samples for frame in played.audio_frames[:-1]])
    assert [frame.pts for frame in played.audio_frames] == starts.tolist()


def test_a_clock_that_jumps_back_and_forth(tmp_path):
    path = tmp_path / "spliced.ts"
    with path.open("wb") as file:
        for part, clock_s in enumerate((900, 0, 0, 4000)):
            options = (*MPEG2, "-c:a", "mp2", "-output_ts_offset", clock_s)
            item = write_numbered(tmp_path / "part.ts", 150, *options, first=150 * part)
            file.write(item.read_bytes())
    played = DecodedChunks(path)
    assert played.numbers == list(range(600))
    assert played.ticks_s == pytest.approx(np.arange(CLICK_OFFSET_S, 24), abs=0.012)


def test_a_variable_rate_holds_each_frame_until_the_next(tmp_path):
    thinned = ("-vf", r"select=lt(n\,50)+not(mod(n\,30))", "-fps_mode", "passthrough")
    played = DecodedChunks(write_numbered(tmp_path / "a.mp4", 151, *thinned))
    assert played.numbers[:151] == [n if n < 50 else max(49, n // 30 * 30) for n in range(151)]


def test_the_video_is_upright_and_in_square_pixels(tmp_path):
    squeezed = ("-vf", "transpose=clock,scale=180:160,setsar=1/2")
    sideways = write_numbered(tmp_path / "sideways.mp4", 10, *squeezed)
    run_ffmpeg("-i", sideways, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "a.mp4")
    played = DecodedChunks(tmp_path / "a.mp4")
    assert played.numbers == list(range(10))
    assert played.greys[0].shape[1] / played.greys[0].shape[0] == pytest.approx(16 / 9, abs=0.02)


@pytest.mark.parametrize("size", ["720:576", "1920:1080"])
def test_fields_are_not_woven_together(tmp_path, size):
    bars = f"pal75bars=r=50:d=0.24,scale={size},scroll=h=0.02,interlace=lowpass=0"
    run_ffmpeg("-f", "lavfi", "-i", bars, *MPEG2, "-flags", "+ildct+ilme", tmp_path / "a.mxf")
    with av.open(tmp_path / "a.mxf") as container:
        woven = [frame.to_ndarray(format="gray") for frame in container.decode()]
    # The bars move between fields, so in the master each line differs from the next.
    before, after = (
        np.abs(np.diff(np.array(greys, int), axis=1)).mean(axis=(1, 2))
        for greys in (woven, DecodedChunks(tmp_path / "a.mxf").greys)
    )
    assert (after < before / 20).all()


def test_a_change_of_shape_is_boxed_and_not_stretched(tmp_path):
    wide = write_numbered(tmp_path / "wide.ts", 50, *MPEG2)
    narrow = write_numbered(tmp_path / "narrow.ts", 25, *MPEG2, "-vf", "scale=240:180,setsar=1")
    (tmp_path / "a.ts").write_bytes(wide.read_bytes() + narrow.read_bytes())
    played = DecodedChunks(tmp_path / "a.ts")
    assert [int((played.greys[n][170] > 64).sum()) for n in (10, 60)] == [320, 240]


def test_the_audio_is_the_one_that_was_analysed(tmp_path):
    tracks = "[1:a]asplit=4[a][b][c][d];[a]volume=0[w];[b]volume=0[x];[d]volume=0[z]"
    maps = [part for name in ("0:v", "[w]", "[x]", "[c]", "[z]") for part in ("-map", name)]
    played = DecodedChunks(
        write_numbered(tmp_path / "a.mxf", 50, "-filter_complex", tracks, *maps, *MPEG2)
    )
    assert np.abs(played.samples).max(axis=0) == pytest.approx([0.75, 0.75], abs=0.01)


def test_a_centre_channel_is_heard_on_both_sides(tmp_path):
    path = write_numbered(tmp_path / "a.mov", 25, "-c:a", "pcm_s16le", sound=f"0|0|{CLICKS}|0|0|0")
    assert np.abs(DecodedChunks(path).samples).max(axis=0) == pytest.approx([0.75, 0.75], abs=0.01)


def test_audio_that_starts_late_and_ends_early(tmp_path):
    source = write_numbered(tmp_path / "source.mkv", 200, "-c:a", "flac")
    late = ("-itsoffset", 3, "-t", 2, "-i", source, "-map", "0:v", "-map", "1:a")
    run_ffmpeg("-i", source, *late, "-c:v", "copy", "-c:a", "flac", tmp_path / "a.mkv")
    played = DecodedChunks(tmp_path / "a.mkv")
    assert played.ticks_s == pytest.approx([3.5, 4.5], abs=0.002)
    assert len(played.samples) == 8 * SAMPLE_RATE


def test_audio_alone_and_a_still(tmp_path):
    audio = DecodedChunks(write_numbered(tmp_path / "a.mp3", 125))
    assert audio.video_frames == []
    assert audio.ticks_s == pytest.approx(np.arange(CLICK_OFFSET_S, 5), abs=0.002)
    still = DecodedChunks(write_numbered(tmp_path / "a.png", 1, first=77))
    assert (still.numbers, still.audio_frames) == ([77], [])


def test_what_a_copy_lacks_is_black(tmp_path):
    path = write_numbered(tmp_path / "a.mov", 150, "-c:v", "mjpeg", "-an", "-movflags", "faststart")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    played = DecodedChunks(path)
    assert played.numbers[:60] == list(range(60))
    assert max(grey.max() for grey in played.greys[100:]) < 20


@settings(derandomize=True)
@given(st.fractions(1, 240, max_denominator=1001), st.floats(0, 300), st.integers(0, 10**8))
def test_chunks_hold_each_frame_once(rate, duration_s, pixels):
    plan = ChunkPlan(rate, duration_s, pixels)
    chunks = [plan.get_frame_range(number) for number in range(plan.chunk_count)]
    assert all(chunks)
    assert [frame for chunk in chunks for frame in chunk] == list(range(plan.frame_count))
