"""Every kind of package gives the frames, sound and subtitles of its programme."""

import random
import shutil
import struct
from functools import cache

import pytest

from analysis.core.errors import MediaError
from analysis.decoding.probe import probe_media
from analysis.decoding.subtitles.packaged import read_subtitles
from analysis.sources import packages
from analysis.sources.checksum import StreamingChecksum, compute_partial_hash
from analysis.sources.tree import MAX_DOCUMENT_BYTES
from tests.support.numbered import CLICK_OFFSET_S, probe_features, write_numbered
from tests.support.packages import LINE_OFFSET_S, RATE, TITLE, WRITERS
from tests.support.playback import DecodedChunks

FRAME_COUNT, SECOND_REEL_FRAME = 100, 53
KINDS_WITH_TIMECODE = {"imf", "op-atom", "p2", "dpx", "exr", "tiff", "j2c"}


@pytest.fixture(scope="module")
def get_package(tmp_path_factory):
    directory = tmp_path_factory.mktemp("packages")
    programme = write_numbered(directory / "programme.mkv", FRAME_COUNT, "-c:a", "pcm_s16le")
    return cache(lambda kind: WRITERS[kind](directory / kind, programme))


@pytest.fixture
def copy_package(get_package, tmp_path):
    def copy_files(kind):
        path = get_package(kind)
        root = next(parent for parent in path.parents if parent.name == kind)
        shutil.copytree(root, tmp_path / kind)
        return tmp_path / kind / path.relative_to(root)

    return copy_files


def compute_checksum(path):
    return StreamingChecksum(packages.load_source(path)).finish(lambda fraction: None)


def replace_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("kind", WRITERS)
def test_a_package_plays_exactly_its_programme(get_package, kind):
    source = packages.load_source(get_package(kind))
    played = DecodedChunks(source)
    features = played.features
    assert features.error_message is None
    assert features.duration_s == pytest.approx(FRAME_COUNT / RATE, abs=0.7 / RATE)
    # A DVD's last frame is held while its last AC-3 frame plays.
    assert played.numbers == [*range(FRAME_COUNT), *[FRAME_COUNT - 1] * (source.kind == "dvd")]
    assert played.ticks_s == pytest.approx([n + CLICK_OFFSET_S for n in range(4)], abs=0.03)
    assert int(played.greys[70][-10, 5]) == pytest.approx(128, abs=6)
    assert features.info.timecode.rate == RATE
    expected_hour = "10" if kind in KINDS_WITH_TIMECODE else "00"
    assert features.info.timecode.format_time(0) == f"{expected_hour}:00:00:00"


@pytest.mark.parametrize("kind", ["imf", "dcp", "hls-renditions"])
def test_subtitles_follow_their_reels(get_package, kind):
    (track,) = read_subtitles(packages.load_source(get_package(kind)), lambda: None)
    assert (track.language, track.error_message) == ("en", "")
    assert [cue.text for cue in track.cues] == ["Reel 1", "Reel 2"]
    expected_s = [LINE_OFFSET_S, SECOND_REEL_FRAME / RATE + LINE_OFFSET_S]
    assert [cue.start_s for cue in track.cues] == pytest.approx(expected_s, abs=0.005)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("imf", {"CPL.xml": TITLE, "CPL_short.xml": "Short"}),
        ("dvd", {"VIDEO_TS.IFO": "dvd", "VIDEO_TS#1.IFO": "dvd title 1"}),
        ("bluray", {"00000.mpls": "bluray 00000"}),
        ("p2", {"0001AB#.MXF": TITLE}),
        ("hls-renditions", {"master.m3u8": "hls-renditions"}),
    ],
)
def test_each_distinct_composition_is_listed_once(get_package, kind, expected):
    root = next(parent for parent in get_package(kind).parents if parent.name == kind)
    paths = packages.list_source_paths(root)
    assert {path.name: packages.load_source(path).title for path in paths} == expected
    assert len(set(map(compute_checksum, paths))) == len(paths)


def test_the_checksum_follows_the_content_and_the_edit(get_package, copy_package):
    assert compute_checksum(get_package("dvd")) == compute_checksum(get_package("iso"))
    copy, original = copy_package("imf"), packages.load_source(get_package("imf"))
    checksums = [compute_checksum(copy)]
    assert checksums == [compute_checksum(original.path)]
    assert compute_partial_hash(packages.load_source(copy)) == compute_partial_hash(original)
    replace_text(copy, "<EntryPoint>7<", "<EntryPoint>6<")
    checksums.append(compute_checksum(copy))
    with (copy.parent / "audio2.mxf").open("r+b") as file:
        file.seek(50_000)
        file.write(b"changed")
    assert len({*checksums, compute_checksum(copy)}) == 3


def truncate_file(path, fraction=0.5):
    data = path.read_bytes()
    path.write_bytes(data[: int(len(data) * fraction)])


def link_outside(path):
    path.symlink_to(path.rename(path.parents[1] / "private.mxf"))


def scramble_dvd(path):
    data = bytearray(path.read_bytes())
    for offset in range(0, len(data), 2048):
        data[offset + 20] |= 0x10 * (data[offset + 17] == 0xE0)
    path.write_bytes(data)


def scramble_bluray(path):
    data = bytearray(path.read_bytes())
    for offset in range(0, len(data) - 6144, 6144):
        data[offset + 16 : offset + 6144] = random.Random(offset).randbytes(6128)
    path.write_bytes(data[: len(data) // 6144 * 6144])


def substitute(old, new):
    return lambda path: replace_text(path, old, new)


ENTITY_BOMB = '<!DOCTYPE a [<!ENTITY b "bb"><!ENTITY c "&b;&b;">]><CompositionPlaylist'


@pytest.mark.parametrize(
    ("kind", "name", "damage", "message"),
    [
        ("imf", "video2.mxf", truncate_file, "still being copied: video2.mxf has"),
        ("imf", "audio1.mxf", lambda path: path.unlink(), "incomplete: audio1.mxf is missing"),
        ("imf", "video1.mxf", link_outside, "outside itself"),
        ("imf", "ASSETMAP.xml", substitute(">video1", ">../imf/video1"), "outside itself"),
        ("imf", "ASSETMAP.xml", substitute(">video1", ">/etc/video1"), "outside itself"),
        ("imf", "CPL.xml", substitute("<TrackFileId>urn", "<TrackFileId>x"), "supplemental"),
        ("imf", "CPL.xml", substitute("<CompositionPlaylist", ENTITY_BOMB), "DOCTYPE"),
        ("imf", "CPL.xml", substitute("<EditRate>25 1", "<EditRate>25 0"), "EditRate"),
        ("imf", "CPL.xml", substitute("<SegmentList>", "<a>" * 10**6), "elements"),
        ("imf", "CPL.xml", substitute("<Id>", " " * MAX_DOCUMENT_BYTES + "<Id>"), "limit"),
        ("dcp", "cpl.xml", substitute("</MainSound>", "<KeyId>1</KeyId></MainSound>"), "encrypted"),
        ("op-atom", "clipA1.mxf", truncate_file, "still being copied"),
        ("p2", "../AUDIO/0002CD00.MXF", lambda path: path.unlink(), "0002CD00.MXF is missing"),
        ("dvd", "VTS_01_2.VOB", truncate_file, "ends too early"),
        ("dvd", "VTS_01_0.IFO", lambda path: truncate_file(path, 0.1), "malformed"),
        ("dvd", "VTS_01_2.VOB", scramble_dvd, "encrypted with CSS"),
        ("iso", "disc.iso", lambda path: truncate_file(path, 0.001), "not of a DVD-Video"),
        ("bluray", "00000.mpls", truncate_file, "not a valid playlist"),
        ("bluray", "../STREAM/00002.m2ts", scramble_bluray, "encrypted with AACS"),
        ("hls", "index.m3u8", substitute("index1.ts", "http://localhost/1.ts"), "itself: a URL"),
        ("hls", "index.m3u8", substitute("index1.ts", "%2e%2e/1.ts"), "outside itself"),
        ("hls", "index2.ts", lambda path: path.unlink(), "index2.ts is missing"),
        ("hls", "index.m3u8", substitute("#EXTINF:1", "#EXTINF:x"), "malformed"),
        (
            *("hls", "index.m3u8"),
            substitute("#EXTM3U", '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="k"'),
            "encrypted",
        ),
        ("dpx", "reel.0900040.dpx", lambda path: path.unlink(), "frame 900040 is missing"),
    ],
)
def test_a_faulty_package_is_refused_with_its_cause(copy_package, kind, name, damage, message):
    path = copy_package(kind)
    damage(path.parent / name)
    with pytest.raises(MediaError, match=message):
        probe_media(packages.load_source(path))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("dvd", "VIDEO_TS.IFO"),
        ("dvd", "VTS_01_0.IFO"),
        ("iso", "disc.iso"),
        ("bluray", "00000.mpls"),
        ("op-atom", "clipV1.mxf"),
        ("imf", "CPL.xml"),
        ("hls-renditions", "master.m3u8"),
        ("hls-renditions", "high/media.m3u8"),
    ],
)
def test_random_damage_to_a_table_gives_a_source_or_a_refusal(copy_package, kind, name):
    path, generator = copy_package(kind), random.Random(0)
    original, outcomes = (path.parent / name).read_bytes(), set()
    first = 16 * 2048 if kind == "iso" else 0
    offsets = [
        index for index, byte in enumerate(original[: first + 12_000]) if byte and index >= first
    ]
    for _ in range(60):
        data = bytearray(original)
        for offset in generator.choices(offsets, k=generator.choice([1, 3, 30])):
            data[offset] = generator.choice([0, 0xFF, ord("9"), generator.randrange(256)])
        (path.parent / name).write_bytes(data)
        try:
            outcomes.add(bool(packages.load_source(path).status))
        except MediaError, FileNotFoundError:
            outcomes.add("refused")
    assert "refused" in outcomes
    assert False not in outcomes


def test_a_damaged_reel_makes_the_movie_partial(copy_package):
    path = copy_package("imf")
    for name in ("video2.mxf", "audio1.mxf"):
        (path.parent / name).write_bytes(b"\xff" * (path.parent / name).stat().st_size)
    with pytest.raises(MediaError, match=r"audio1\.mxf"):
        probe_media(packages.load_source(path))
    shutil.copy(path.parent / "audio2.mxf", path.parent / "audio1.mxf")
    (path.parent / "PKL.xml").write_text("<PackingList/>")
    features = probe_features(packages.load_source(path))
    assert "1.9 s of picture can't be decoded" in features.error_message
    assert features.video_spans[-1].end_s == pytest.approx(SECOND_REEL_FRAME / RATE)


def test_a_dpx_header_states_the_rate_and_the_timecode(copy_package):
    path = copy_package("dpx")
    first = path.with_name("reel.0900000.dpx")
    data = first.read_bytes()
    order = ">" if data.startswith(b"SDPX") else "<"
    header = bytearray(data[:1664] + b"\xff" * 384)
    struct.pack_into(f"{order}I", header, 4, len(header))
    struct.pack_into(f"{order}I", header, 1920, 0x01020304)
    struct.pack_into(f"{order}f", header, 1940, 23.976)
    first.write_bytes(header + data[1664:])
    timecode = probe_media(packages.load_source(path)).timecode
    assert (str(timecode.rate), timecode.format_time(0)) == ("24000/1001", "01:02:03:04")
