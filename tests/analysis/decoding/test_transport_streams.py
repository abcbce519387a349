"""Transport streams whose PIDs, codecs or services change, or that hold several services."""

import numpy as np
import pytest

from analysis.core.media import VIDEO_STREAM
from analysis.core.selection import describe_streams
from analysis.decoding.clock import ContainerClock
from analysis.decoding.transport import TransportPart
from analysis.features.record import Features
from tests.support.media import open_temporary_file, run_ffmpeg
from tests.support.numbered import CLICK_OFFSET_S, MPEG2, probe_features, write_numbered
from tests.support.playback import DecodedChunks

PART_FRAMES = 75
H264 = ("-c:v", "libx264", "-preset", "ultrafast", "-g", 25)
MP2, AC3 = ("-c:a", "mp2"), ("-c:a", "ac3")
NEW_PIDS = ("-mpegts_start_pid", 0x200)
CONTINUED = ("-output_ts_offset", 103)
M2TS = ("-mpegts_m2ts_mode", 1)
# With these a PMT takes two packets.
LANGUAGES = ("-metadata:s:a:0", f"language={','.join(['eng'] * 50)}")


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Two consecutive clips, which the tests encode in different ways."""
    directory = tmp_path_factory.mktemp("transport")
    raw = ("-c:v", "rawvideo", "-c:a", "pcm_s16le")
    return [
        write_numbered(directory / f"{first}.nut", PART_FRAMES, *raw, first=first)
        for first in (0, PART_FRAMES)
    ]


def encode_part(source, *options):
    return run_ffmpeg("-i", source, "-output_ts_offset", 100, *options, "-f", "mpegts", "-")


@pytest.mark.parametrize(
    ("first_options", "second_options"),
    [
        (MP2, (*MPEG2, *MP2, *NEW_PIDS, *CONTINUED)),
        (MP2, (*MPEG2, *AC3, *CONTINUED)),
        ((*MP2, *LANGUAGES), (*H264, *AC3, *LANGUAGES, "-ac", 2)),
        (MP2, (*H264, *AC3, *NEW_PIDS, "-mpegts_service_id", 7, "-mpegts_pmt_start_pid", 99)),
        ((*AC3, *M2TS), (*H264, *AC3, *M2TS, *CONTINUED)),
    ],
    ids=["pids", "sound-codec", "codecs-and-clock", "service", "m2ts"],
)
def test_every_part_is_analysed_and_played(tmp_path, sources, first_options, second_options):
    path = tmp_path / "a.ts"
    first, second = sources
    path.write_bytes(
        encode_part(first, *MPEG2, *first_options) + encode_part(second, *second_options)
    )
    played = DecodedChunks(path)
    features = played.features
    assert (features.error_message, len(features.parts)) == (None, 2)
    assert features.video_spans == features.audio_spans == [pytest.approx((0, 6), abs=0.1)]
    assert Features.from_bytes(features.to_bytes()).parts == features.parts
    # Where the clock restarts, keeping the audio in step may shift the video by a frame.
    tolerance = 0 if CONTINUED[0] in second_options else 1
    assert played.numbers == pytest.approx(range(2 * PART_FRAMES), abs=tolerance)
    assert played.ticks_s == pytest.approx(np.arange(CLICK_OFFSET_S, 6), abs=0.03)


@pytest.mark.parametrize("options", [("-an",), ("-vn",)], ids=["sound", "picture"])
def test_a_track_that_begins_in_a_later_part(tmp_path, sources, options):
    path = tmp_path / "a.ts"
    first, second = sources
    path.write_bytes(
        encode_part(first, *MPEG2, *MP2, *options) + encode_part(second, *MPEG2, *MP2, *NEW_PIDS)
    )
    played = DecodedChunks(path)
    features = played.features
    late = features.audio_spans if options == ("-an",) else features.video_spans
    assert (features.info.kind, features.info.has_audio) == ("video", True)
    assert late == [pytest.approx((3, 6), abs=0.1)]
    assert played.ticks_s[-3:] == pytest.approx([3.5, 4.5, 5.5], abs=0.05)
    assert played.numbers[-1] == 2 * PART_FRAMES - 1


def test_a_new_table_in_the_middle_of_a_frame_loses_nothing(tmp_path, sources):
    """A broadcaster adds a track to the PMT while the others run on."""
    data = encode_part(sources[0], *MPEG2, *MP2)
    wider = encode_part(sources[0], "-map", 0, "-map", "0:a", *MPEG2, *MP2)
    packets = [data[index : index + 188] for index in range(0, len(data), 188)]
    new_pmt = wider[wider.index(b"\x47\x50\x00") :][:188]
    middle = next(i for i in range(len(packets) // 2, len(packets)) if packets[i][1:3] == b"\1\0")
    later = [new_pmt if packet[1:3] == b"\x50\x00" else packet for packet in packets[middle:]]
    (tmp_path / "a.ts").write_bytes(b"".join([*packets[:middle], new_pmt, *later]))
    (tmp_path / "plain.ts").write_bytes(data)
    played, plain = DecodedChunks(tmp_path / "a.ts"), DecodedChunks(tmp_path / "plain.ts")
    assert (played.features.error_message, len(played.features.parts)) == (None, 2)
    assert np.array_equal(played.greys, plain.greys)
    assert np.abs(played.samples - plain.samples).max() < 0.01


@pytest.fixture(scope="module")
def multiplex(sources):
    """Service One has a small video and noise. Service Two has the numbers and the ticks."""
    noise = ("-f", "lavfi", "-i", "anoisesrc=d=3:r=48000")
    maps = ("-map", "0:v", "-map", "2:a", "-map", 1, "-s:v:0", "160x90")
    services = ("-program", "title=One:st=0:st=1", "-program", "title=Two:st=2:st=3")
    inputs = ("-i", sources[1], "-i", sources[0], *noise)
    return run_ffmpeg(*inputs, *maps, *MPEG2, *MP2, *services, "-f", "mpegts", "-")


def test_one_of_two_services_is_analysed_whole_and_the_other_is_named(tmp_path, multiplex):
    (tmp_path / "a.ts").write_bytes(multiplex)
    played = DecodedChunks(tmp_path / "a.ts")
    assert played.features.error_message == "service 1 (One) was not analysed"
    assert describe_streams(played.features.selection.to_report()) == [
        "Analysed service 2 (Two); picture track 1; sound track 1.",
        "Skipped service 1 (One): one service is analysed.",
    ]
    assert played.numbers == list(range(PART_FRAMES))
    assert played.ticks_s == pytest.approx([0.5, 1.5, 2.5], abs=0.02)


def test_a_service_that_only_the_tables_list_is_not_reported(tmp_path, multiplex):
    packets = (multiplex[index : index + 188] for index in range(0, len(multiplex), 188))
    kept = (packet for packet in packets if int.from_bytes(packet[1:3]) & 0x1FFF not in (256, 257))
    (tmp_path / "a.ts").write_bytes(b"".join(kept))
    features = probe_features(tmp_path / "a.ts")
    assert features.error_message is None
    assert [service.name for service in features.selection.services] == ["Two"]


def test_a_second_video_of_the_same_size_makes_a_movie_partial(tmp_path, sources):
    inputs = ("-i", sources[0], "-i", sources[1], "-map", "0:v", "-map", "1:v", "-map", "1:v")
    run_ffmpeg(*inputs, "-t", 1, *MPEG2, "-s:v:2", "64x36", tmp_path / "a.mkv")
    features = probe_features(tmp_path / "a.mkv")
    assert features.error_message == "picture track 2 was not analysed"
    assert [track.is_analysed for track in features.selection.picture_tracks] == [1, 0, 0]


def test_audio_that_resumes_after_a_long_pause_stays_in_sync():
    clock = ContainerClock(origin_s=100, may_jump=True)
    clock.convert_timestamp(1, 100, 1)
    for second in range(30):
        clock.convert_timestamp(VIDEO_STREAM, 100 + second, 1)
    assert clock.convert_timestamp(1, 129.5, 1) == 29.5
    for second in range(30, 35):
        clock.convert_timestamp(VIDEO_STREAM, 100 + second, 1)
    assert [clock.convert_timestamp(stream, 0, 1) for stream in (1, VIDEO_STREAM)] == [35, 35]


@pytest.mark.parametrize("seed", range(3))
def test_corrupt_tables_never_split_a_stream(multiplex, seed):
    data, random = np.frombuffer(multiplex, np.uint8).copy(), np.random.default_rng(seed)
    indices = random.integers(0, len(data), len(data) // 50)
    data[indices] = random.integers(0, 256, len(indices))
    with open_temporary_file(data) as file:
        assert TransportPart(file).find_end_byte() == len(data)
