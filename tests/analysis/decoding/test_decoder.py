"""Decoding of archive formats, each with known cuts and audio events."""

import os
from pathlib import Path

import numpy as np
import pytest

from analysis.core.errors import MediaError, ReadError
from analysis.decoding.decode import Decoder
from analysis.decoding.probe import probe_media
from tests.support import media
from tests.support.decoding import StubPassResult
from tests.support.media import BURST_S, CUTS_S, DURATION_S

H264 = "-c:v libx264 -preset ultrafast"
MPEG2 = "-c:v mpeg2video -q:v 3 -bf 2"
SILENCE = "-f lavfi -t 6 -i anullsrc=r=48000:cl=mono"
FORMATS = {
    "plain.mp4": "",
    'Émission 100% "live" %03d.MP4': H264,
    "hevc.mkv": "-c:v libx265 -preset ultrafast -x265-params log-level=none",
    "av1.webm": "-c:v libaom-av1 -cpu-used 8 -usage realtime",
    "live.webm": "-c:v libvpx -b:v 1M -deadline realtime -live 1",
    "ten-bit.mkv": "-s 321x181 -c:v ffv1 -pix_fmt yuv444p10le -c:a flac",
    "b-frames.avi": "-c:v mpeg4 -q:v 3 -bf 2 -c:a pcm_s16le",
    "windows.wmv": "-q:v 3",
    "dv.dv": "-target pal-dv",
    "dvd.mpg": "-target pal-dvd",
    "hd.mxf": f"{MPEG2} -s 1920x1080 -pix_fmt yuv422p -flags +ildct+ilme",
    "dnxhd.mxf": "-s 1920x1080 -c:v dnxhd -b:v 36M -pix_fmt yuv422p",
    "imx.mxf": "-s 720x608 -c:v mpeg2video -pix_fmt yuv422p -g 1 -b:v 30M -minrate 30M "
    "-maxrate 30M -bufsize 1200000 -rc_init_occupancy 1200000 -flags +ildct+low_delay -intra_vlc 1 "
    "-non_linear_quant 1 -qmax 12 -ps 1 -dc 10 -top 1 -f mxf_d10",
    "hdr.mkv": f"{H264} -pix_fmt yuv420p10le -color_primaries bt2020 -color_trc smpte2084 "
    "-colorspace bt2020nc",
    "variable.mp4": r"-vf select=lt(t\,3)+not(mod(n\,5)) -fps_mode vfr",
    "late-clock.ts": f"{H264} -output_ts_offset 5000",
    "wrapping-clock.ts": f"{H264} -output_ts_offset 95439",
    "late-clock.mkv": f"{H264} -output_ts_offset 100",
    "centre.mp4": f"{H264} -af pan=5.1|FC=c0 -c:a ac3",
    "eight-channels.mov": f"{H264} -af pan=7.1|SL=c0 -c:a pcm_s24le",
    "inverted.mov": f"{H264} -af pan=stereo|c0=c0|c1=-1*c0 -c:a pcm_s16le",
    "third-track.mxf": f"{SILENCE} -map 0:v -map 1 -map 1 -map 0:a -map 1 {MPEG2}",
}


@pytest.mark.parametrize("name", FORMATS)
def test_cuts_and_audio_are_where_they_belong(convert, name):
    read = StubPassResult(convert(name, FORMATS[name]))
    assert read.coverage.error_message is None
    assert read.coverage.duration_s == pytest.approx(DURATION_S, abs=0.1)
    assert read.boundaries_s == pytest.approx(CUTS_S, abs=0.002)
    assert read.bursts_s == [BURST_S]


@pytest.mark.parametrize(
    ("rate", "start", "at_second_cut"),
    [
        ("25", "10:00:00:00", "10:00:04:00"),
        ("24000/1001", "01:00:00:00", "01:00:04:00"),
        ("30000/1001", "00:00:57;00", "00:01:01;02"),
    ],
)
def test_source_timecode_is_kept(convert, rate, start, at_second_cut):
    read = StubPassResult(convert("master.mov", f"-vf fps={rate} -timecode {start}"))
    assert read.info.has_timecode
    assert read.info.timecode.format_time(0) == start
    assert read.info.timecode.format_time(read.boundaries_s[1]) == at_second_cut


def test_time_starts_at_the_first_frame_that_an_edit_list_shows(convert, tmp_path):
    media.run_ffmpeg("-ss", 1, "-i", convert("a.mp4", H264), "-c", "copy", tmp_path / "trimmed.mp4")
    read = StubPassResult(tmp_path / "trimmed.mp4")
    assert (read.boundaries_s, read.bursts_s) == ([1.0, 3.0], [2.0])


def test_frames_are_upright_and_in_square_pixels(convert, tmp_path):
    side = convert("side.mp4", f"{H264} -vf scale=240:180,setdar=16/9,transpose=1")
    media.run_ffmpeg(
        "-i", side, "-c", "copy", "-metadata:s:v", "rotate=90", tmp_path / "turned.mp4"
    )
    turned, plain = (
        StubPassResult(tmp_path / "turned.mp4"),
        StubPassResult(convert("plain.mp4", H264)),
    )
    assert turned.info.width / turned.info.height == pytest.approx(16 / 9, abs=0.01)
    assert np.abs(turned.frames.values[0] - plain.frames.values[0].astype(int)).mean() < 10


@pytest.mark.parametrize("transfer", ["smpte2084", "arib-std-b67"])
def test_hdr_looks_like_its_standard_copy(convert, transfer):
    tags = "hue=s=0.4,setparams=color_primaries=bt709:color_trc=bt709:colorspace=smpte170m"
    wide = f"zscale=t=linear,format=gbrpf32le,zscale=p=bt2020:t={transfer}:m=bt2020nc:npl=203"
    hdr = StubPassResult(convert("hdr.mkv", f"{H264} -t 1 -vf {tags},{wide},format=yuv420p10le"))
    plain = StubPassResult(convert("plain.mp4", f"{H264} -t 1 -vf {tags}"))
    assert np.abs(hdr.frames.values[0] - plain.frames.values[0].astype(int)).mean() < 8


def test_the_programme_audio_can_be_named(convert):
    path = convert("a.mxf", FORMATS["third-track.mxf"])
    assert StubPassResult(path, audio_track_numbers=[3]).bursts_s == [BURST_S]
    assert StubPassResult(path, audio_track_numbers=[1, 2]).bursts_s == []
    with pytest.raises(MediaError, match="sound track 5 is wanted, but the file has 4"):
        StubPassResult(path, audio_track_numbers=[5])


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.mxf"])
def test_a_failing_disk_is_not_taken_for_damage(convert, name):
    path = convert(name, f"{MPEG2} -c:a {'pcm_s16le' if name == 'a.mxf' else 'ac3'}")
    items = iter(Decoder(path, probe_media(path)))
    next(items)
    # From here on, reading the open file fails, and so does opening it again.
    directory = os.open(path.parent, os.O_RDONLY)
    for link in Path("/proc/self/fd").iterdir():
        if link.resolve() == path:
            os.dup2(directory, int(link.name))
    os.close(directory)
    path.unlink()
    with pytest.raises(ReadError):
        list(items)


@pytest.mark.parametrize("offset_s", [0, 3000])
def test_a_splice_that_changes_clock_size_and_layout(convert, tmp_path, offset_s):
    first = convert("a.ts", f"{MPEG2} -c:a ac3 -output_ts_offset 1000")
    second = convert("b.ts", f"{MPEG2} -s 640x480 -c:a ac3 -ac 6 -output_ts_offset {offset_s}")
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    read = StubPassResult(tmp_path / "joined.ts")
    assert read.coverage.error_message is None
    assert read.boundaries_s == pytest.approx([2, 4, 6, 8, 10], abs=0.1)
    assert read.bursts_s == [3.0, 9.0]


def test_audio_that_starts_late_stays_in_sync(programme, tmp_path):
    late = tmp_path / "late.mkv"
    media.run_ffmpeg(
        "-i", programme, "-af", "atrim=start=2.5", "-c:v", "copy", "-c:a", "flac", late
    )
    read = StubPassResult(late)
    assert read.bursts_s == [BURST_S]
    assert read.coverage.audio_spans == [pytest.approx((2.5, 6), abs=0.05)]
    assert read.coverage.error_message is None


def test_cover_art_is_not_a_video(programme, convert, tmp_path):
    cover = convert("cover.jpg", "-frames:v 1")
    attach = ("-map", "0:a", "-map", 1, "-c:v", "copy", "-disposition:v", "attached_pic")
    media.run_ffmpeg("-i", programme, "-i", cover, *attach, tmp_path / "song.mp3")
    read = StubPassResult(tmp_path / "song.mp3")
    assert (read.info.kind, read.coverage.error_message, read.bursts_s) == (
        "sound",
        None,
        [BURST_S],
    )


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tiff", "bmp", "gif"])
def test_a_still(convert, suffix):
    read = StubPassResult(convert(f"photo.{suffix}", "-frames:v 1 -an"))
    assert (read.info.kind, len(read.frames.values), read.coverage.error_message) == (
        "still",
        1,
        None,
    )


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mp4", f"{H264} -g 10 -movflags +faststart"), ("a.mkv", f"{H264} -g 10"), ("a.mxf", MPEG2)],
)
def test_a_file_cut_short_is_partial(convert, name, options):
    path = convert(name, options)
    os.truncate(path, path.stat().st_size // 2)
    coverage = StubPassResult(path).coverage
    assert "cut short" in coverage.error_message
    assert coverage.duration_s == pytest.approx(DURATION_S, abs=0.1)
    assert 2 < coverage.video_spans[-1].end_s < 4


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", H264),
        ("a.ts", H264),
        ("a.mkv", H264),
        ("silent.mkv", f"{H264} -an"),
        ("a.mxf", MPEG2),
    ],
)
def test_damage_in_the_middle_is_reported_and_skipped(convert, name, options):
    path = convert(name, f"{options} -g 10")
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(size * 4 // 10)
        file.write(bytes(size // 4))
    coverage = StubPassResult(path).coverage
    assert "of picture can't be decoded" in coverage.error_message
    before, after = coverage.video_spans
    assert before.end_s < 3 < after.start_s
    assert after.end_s == pytest.approx(DURATION_S, abs=0.1)


@pytest.mark.parametrize(
    ("content", "cause"), [(b"", "empty"), (b"call sheet\n" * 200, "not a video|no picture")]
)
def test_what_is_not_media_fails_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.mxf").write_bytes(content)
    with pytest.raises(MediaError, match=cause):
        StubPassResult(tmp_path / "a.mxf")


def test_a_copy_that_lacks_its_index(convert):
    path = convert("a.mp4", H264)
    os.truncate(path, 20_000)
    with pytest.raises(MediaError, match="index is missing"):
        StubPassResult(path)


def test_a_missing_file_and_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    for name, cause in (("gone.mp4", "No such file"), ("pipe.mp4", "not a regular file")):
        with pytest.raises(MediaError, match=cause):
            StubPassResult(tmp_path / name)


def test_a_playlist_opens_no_other_file(convert, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    other = convert("other.ts", H264)
    for text in (
        f"ffconcat version 1.0\nfile {other.name}\n",
        f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nfile:{other}\n#EXT-X-ENDLIST\n",
    ):
        (tmp_path / "list.mp4").write_text(text)
        with pytest.raises(MediaError):
            StubPassResult(tmp_path / "list.mp4")
