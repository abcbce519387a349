"""Still images are analysed, stored and played whole, upright and in their own colours."""

import io
import os
import struct
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import av
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

from analysis.backends import FileStat, block_cache
from analysis.core.errors import MediaError
from analysis.core.media import MEDIA_SUFFIXES
from analysis.decoding.decode import Decoder
from analysis.decoding.frames import to_upright_image
from analysis.decoding.image import _set_strictness
from analysis.decoding.probe import probe_media
from analysis.playback.chunk_encoder import ChunkEncoder
from tests.support import media
from tests.support.decoding import StubPassResult
from tests.support.images import get_mean_error, render_outputs
from tests.support.numbered import probe_features

pillow_heif.register_heif_opener()

RGB = media.make_texture(1, 384, 256)
IMAGE = Image.fromarray(RGB)
GREY = np.asarray(IMAGE.convert("L"))
# How the pixels are stored under each EXIF orientation.
STORED = {
    1: RGB,
    2: RGB[:, ::-1],
    3: RGB[::-1, ::-1],
    4: RGB[::-1],
    5: RGB.swapaxes(0, 1),
    6: np.rot90(RGB),
    7: RGB[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(RGB, -1),
}


def assert_analysed_as(path, expected):
    read = StubPassResult(path)
    assert (read.info.kind, read.coverage.error_message) == ("still", None)
    assert (read.info.height, read.info.width) == expected.shape[:2]
    assert get_mean_error(read.frames.values[0], expected) < 3


def save_oriented(path, orientation):
    exif = Image.Exif()
    exif[Tag.Orientation] = orientation
    options = {"enc_params": {"preset": "ultrafast"}, "speed": 10, "quality": 90}
    if path.suffix == ".tif":
        del options["quality"]
    Image.fromarray(STORED[orientation]).save(path, exif=exif.tobytes(), **options)
    return path


@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp", "avif", "heic"])
def test_every_exif_orientation_is_applied(tmp_path, suffix):
    for orientation in STORED:
        assert_analysed_as(save_oriented(tmp_path / f"a.{suffix}", orientation), RGB)


def write_tiled_heic(path):
    IMAGE.save(path, "HEIF", tile_size=128, quality=90, enc_params={"preset": "ultrafast"})
    assert b"grid" in path.read_bytes()


WRITERS = {
    "tiled.heic": write_tiled_heic,
    "jpeg.tif": lambda path: IMAGE.convert("YCbCr").save(path, compression="jpeg", quality=95),
    "transposed.jpg": lambda path: save_oriented(path, 5),
    "cmyk.tif": lambda path: IMAGE.convert("CMYK").save(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_analysis_still_and_player_show_the_whole_image(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    assert path.suffix in MEDIA_SUFFIXES
    outputs = render_outputs(path)
    assert outputs["still"].shape == outputs["player"].shape == RGB.shape
    assert max(get_mean_error(output, RGB) for output in outputs.values()) < 3


@pytest.mark.parametrize(
    ("name", "mode"),
    [("a.jpg", "CMYK"), ("a.png", "P"), ("a.gif", "P"), ("a.tif", "LAB"), ("a.bmp", "RGB")],
)
def test_colour_modes(tmp_path, name, mode):
    IMAGE.convert(mode).save(tmp_path / name)
    assert_analysed_as(tmp_path / name, RGB)


@pytest.mark.parametrize(
    ("pixels", "options"),
    [
        (GREY.astype(np.uint16) * 257, {}),
        (GREY.astype(np.uint16) * 257, {"byteorder": ">"}),
        (~(GREY.astype(np.uint16) * 257), {"photometric": "miniswhite"}),
        (GREY.astype(np.float32) / 255, {}),
        (np.dstack([GREY.astype(np.uint16) * 257] * 3), {"photometric": "rgb"}),
    ],
)
def test_deep_tiffs_are_scaled_and_not_clipped(tmp_path, pixels, options):
    tifffile.imwrite(tmp_path / "a.tif", pixels, **options)
    assert_analysed_as(tmp_path / "a.tif", np.dstack([GREY] * 3))


def test_transparent_parts_are_grey(tmp_path):
    alpha, expected = np.full(GREY.shape, 255, np.uint8), RGB.copy()
    alpha[:, :192], expected[:, :192] = 0, 128
    Image.fromarray(np.dstack([RGB, alpha])).save(tmp_path / "a.png")
    assert_analysed_as(tmp_path / "a.png", expected)


def test_a_colour_profile_is_applied_and_a_malformed_one_ignored(tmp_path):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.fromarray(RGB[..., ::-1]).save(tmp_path / "swapped.png", icc_profile=swapped)
    IMAGE.save(tmp_path / "malformed.png", icc_profile=profile[:200])
    for name in ("swapped.png", "malformed.png"):
        assert_analysed_as(tmp_path / name, RGB)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_an_anamorphic_frame_grab_has_its_display_size(tmp_path, suffix):
    IMAGE.save(tmp_path / "source.bmp")
    squeeze = ("-vf", "scale=288:256,setsar=4/3", "-q:v", 2)
    media.run_ffmpeg("-i", tmp_path / "source.bmp", *squeeze, tmp_path / f"a.{suffix}")
    assert_analysed_as(tmp_path / f"a.{suffix}", RGB)


def test_an_hdr_heic_is_tone_mapped(tmp_path):
    pq_white = Image.new("RGB", (64, 64), (148, 148, 148))  # 203 nits
    nclx = {"color_primaries": 9, "transfer_characteristics": 16, "matrix_coefficients": 9}
    pq_white.save(tmp_path / "a.heic", save_nclx_profile=True, **nclx)
    assert StubPassResult(tmp_path / "a.heic").frames.values[0].mean() == pytest.approx(238, abs=6)


@pytest.mark.parametrize("suffix", ["jpg", "png"])
def test_a_truncated_image_is_partial(tmp_path, suffix):
    IMAGE.save(path := tmp_path / f"a.{suffix}")
    os.truncate(path, path.stat().st_size * 2 // 3)
    read = StubPassResult(path)
    assert read.coverage.error_message == "the picture is cut short or damaged"
    frame = read.frames.values[0]
    assert get_mean_error(frame[: len(frame) // 2], RGB[:128]) < 4


@pytest.mark.parametrize(("suffix", "fraction"), [("heic", 0.7), ("heic", 0.02), ("avif", 0.7)])
def test_a_truncated_image_with_nothing_to_show_fails(tmp_path, suffix, fraction):
    path = save_oriented(tmp_path / f"a.{suffix}", 1)
    os.truncate(path, int(path.stat().st_size * fraction))
    with pytest.raises(MediaError, match="cut short or damaged"):
        probe_media(path)


def test_an_image_over_the_limit_is_rejected_from_its_header(tmp_path):
    IMAGE.save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    struct.pack_into(">2I", data, 16, 60_000, 50_000)
    struct.pack_into(">I", data, 29, zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(MediaError, match="60000x50000; the limit is 141 megapixels"):
        probe_media(path)


def test_a_large_image_keeps_its_size_and_gets_a_reduced_still(tmp_path):
    IMAGE.resize((4500, 3000)).save(path := tmp_path / "a.jpg")
    assert (probe_media(path).width, probe_media(path).height) == (4500, 3000)
    still = render_outputs(path)["still"]
    assert (still.shape, get_mean_error(still, RGB) < 3) == ((1280, 1920, 3), True)


def test_other_pages_make_a_tiff_partial_but_a_thumbnail_does_not(tmp_path):
    with tifffile.TiffWriter(tmp_path / "thumbnail.tif") as tiff:
        tiff.write(RGB[::8, ::8], subfiletype=1)
        tiff.write(RGB)
    assert_analysed_as(tmp_path / "thumbnail.tif", RGB)
    IMAGE.save(tmp_path / "pages.tif", save_all=True, append_images=[IMAGE, IMAGE])
    assert (
        StubPassResult(tmp_path / "pages.tif").coverage.error_message
        == "only one of its 3 pictures was analysed"
    )


@pytest.mark.parametrize("suffix", ["gif", "png", "webp"])
def test_an_animation_is_a_video(tmp_path, suffix):
    first, *others = map(Image.fromarray, media.make_pan_frames(1, 5))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others, duration=200)
    read = StubPassResult(tmp_path / f"a.{suffix}")
    assert (read.info.kind, read.coverage.duration_s) == ("video", pytest.approx(1))


def test_stored_features_that_name_a_rotation_do_not_rotate_the_image_twice(tmp_path):
    features = probe_features(path := save_oriented(tmp_path / "a.jpg", 6))
    info = replace(features.info, container="jpeg_pipe", quarter_turns=3)
    (frame,) = Decoder(path, info)
    assert get_mean_error(np.asarray(to_upright_image(frame.small, info)), RGB) < 3
    with closing(ChunkEncoder(path, replace(features, info=info))) as encoder:
        played = next(av.open(io.BytesIO(encoder.encode_chunk(0))).decode(video=0))
    assert get_mean_error(played.to_ndarray(format="rgb24"), RGB) < 3


def test_a_follower_that_holds_the_decode_lock_does_not_wait_for_the_leader():
    file = block_cache.CachedFile("s3://a/b", FileStat(1, 0, 0), lambda start, end: iter([b"x"]))

    def read_with_lock():
        with _set_strictness(allow_truncated=False):
            return file.read_at(1, 0)

    with (
        ThreadPoolExecutor(1, initializer=block_cache.mark_follower) as follower,
        block_cache.lead_reads(),
    ):
        assert follower.submit(read_with_lock).result(timeout=30) == b"x"
