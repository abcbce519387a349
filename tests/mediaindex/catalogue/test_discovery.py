"""Directory scanning: which files are indexed, skipped or rejected. Needs no database."""

import os

import numpy as np
import pytest
from PIL import Image

from mediaindex.catalogue.discovery import DirectoryWalker
from tests.support.files import create_files
from tests.support.media import make_texture, run_ffmpeg


def list_files(root, known=None, allowed_root="/"):
    """Map each relative path to its rejection reason, which is empty for an indexable file."""
    files = DirectoryWalker(str(root), known or {}, str(allowed_root)).run().found
    return {path.removeprefix(f"{root}/"): file.refusal for path, file in files.items()}


def test_hidden_files_sidecars_and_nas_directories_are_skipped(tmp_path):
    create_files(tmp_path, "a.mxf", "._a.mxf", ".b.mp4", "a.srt", "a.xml", "a.mxf.md5", "A.jpg")
    create_files(
        tmp_path, "a-poster.jpg", "folder.jpg", "b.mp4.part", "@eaDir/a.jpg", "#recycle/c.mov"
    )
    create_files(tmp_path, "location.jpg", "stills/poster.jpg")
    assert list_files(tmp_path) == dict.fromkeys(["a.mxf", "location.jpg", "stills/poster.jpg"], "")


@pytest.mark.parametrize(
    ("names", "path", "kind"),
    [
        ("ASSETMAP.xml CPL_1.xml video.mxf audio.mxf", "ASSETMAP.xml", "IMF"),
        ("ASSETMAP reel1/video.mxf reel2/video.mxf", "ASSETMAP", "DCP"),
        ("VIDEO_TS/VIDEO_TS.IFO VIDEO_TS/VTS_01_1.VOB", "VIDEO_TS/VIDEO_TS.IFO", "not an IFO"),
        ("video_ts/vts_01_1.vob", "video_ts/VIDEO_TS.IFO", "DVD is incomplete"),
        ("VTS_01_1.VOB VTS_01_2.VOB", "VIDEO_TS.IFO", "DVD is incomplete"),
        ("BDMV/index.bdmv BDMV/STREAM/00001.m2ts", "BDMV/index.bdmv", "no playlist"),
        (
            "CONTENTS/VIDEO/1.MXF CONTENTS/AUDIO/100.MXF CONTENTS/CLIP/1.XML",
            "CONTENTS/VIDEO/1#.MXF",
            "P2 clip is malformed",
        ),
        ("index.m3u8 part0.ts part1.ts", "index.m3u8", "HLS"),
        ("reel.0001.dpx reel.0002.dpx reel.0004.dpx", "reel.#.dpx", "frame 3 is missing"),
    ],
)
def test_a_faulty_package_is_reported_once_and_sibling_files_are_indexed(
    tmp_path, names, path, kind
):
    create_files(tmp_path / "film", *names.split(), "trailer.mp4")
    files = list_files(tmp_path)
    assert kind in files.pop(f"film/{path}")
    assert files == {"film/trailer.mp4": ""}


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_frames_are_a_sequence(tmp_path, suffix):
    run_ffmpeg("-f", "lavfi", "-i", "testsrc2=s=320x180:d=1", tmp_path / f"shot_%04d.{suffix}")
    assert list(list_files(tmp_path)) == [f"shot_#.{suffix}"]


def test_photos_numbered_clips_and_a_camcorders_card_are_not_packages(tmp_path):
    rng = np.random.default_rng(1)
    for index in range(30):
        size = rng.integers(100, 320, 2)
        Image.fromarray(make_texture(index, *size)).save(tmp_path / f"holiday {index:03}.jpg")
        create_files(tmp_path, f"IMG_{index:04}.JPG", f"clip{index:03}.mxf", f"{index}.ts")
    create_files(tmp_path, "BDMV/INDEX.BDM", "BDMV/STREAM/00000.MTS", "VTS_01_1.VOB")
    assert list(list_files(tmp_path).values()) == [""] * 122


def test_op_atom_is_detected_from_headers_that_are_read_once(tmp_path):
    video_input = ("-f", "lavfi", "-i", "testsrc2=s=720x576:d=0.2")
    run_ffmpeg(*video_input, tmp_path / "whole.mxf")
    run_ffmpeg(*video_input, "-c:v", "mpeg2video", "-f", "mxf_opatom", tmp_path / "v1.mxf")
    known = DirectoryWalker(str(tmp_path), {}).run().found
    assert [file.refusal for file in known.values()] == ["", ""]

    run_ffmpeg("-f", "lavfi", "-i", "sine=r=48000:d=0.2", "-f", "mxf_opatom", tmp_path / "a1.mxf")
    files = list_files(tmp_path, known)
    assert files == {"v1#.mxf": "", "whole.mxf": ""}

    known = DirectoryWalker(str(tmp_path), {}).run().found
    for path in tmp_path.iterdir():  # invalid content, but the same size and mtime
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert DirectoryWalker(str(tmp_path), known).run().found == known


def test_symlinks_outside_the_allowed_root_are_rejected(tmp_path):
    create_files(tmp_path, "library/a.mp4", "library-private/b.mp4")
    library = tmp_path / "library"
    (library / "inside.mp4").symlink_to("a.mp4")
    (library / "file.mp4").symlink_to("../library-private/b.mp4")
    (library / "folder").symlink_to("../library-private")
    outside = "the link leads outside its library, or the folder that was ingested"
    assert list_files(library, allowed_root=library) == {
        "a.mp4": "",
        "inside.mp4": "",
        "file.mp4": outside,
        "folder": outside,
    }


def test_unsupported_media_files_are_reported(tmp_path):
    create_files(tmp_path, "a.mp4", "Disc.ISO", "take.r3d", "stem.dts", "notes.pdf")
    reasons = {name: reason.partition(";")[0] for name, reason in list_files(tmp_path).items()}
    assert reasons == {
        "a.mp4": "",
        "Disc.ISO": "the disc image is not of a DVD-Video, or is still being copied",
        "take.r3d": "camera raw can't be indexed",
        "stem.dts": "a scan skips this format",
    }


def test_the_storage_directory_is_not_indexed(tmp_path):
    create_files(tmp_path, "a.mp4", "storage/movies/ab/stills/1000.jpg")
    assert list_files(tmp_path) == {"a.mp4": ""}
