"""Still images, read with Pillow. FFmpeg decodes one tile of a tiled image and ignores mirroring.

`read_image` returns None for every other file, animations included, which FFmpeg then reads.
"""

import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import av
import pillow_heif
from PIL import Image, ImageFile, ImageOps, ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from analysis.backends import block_cache
from analysis.core.errors import MediaError, ReadError
from analysis.core.media import MediaInfo
from analysis.core.timecode import Timecode
from analysis.decoding.container import open_media
from analysis.decoding.frames import check_pixel_count
from analysis.decoding.hdr import convert_to_sdr
from analysis.decoding.srgb import convert_to_srgb

MAX_SIDE = 1920
"""Larger images are reduced to this. Neither a stored still nor the player shows more."""

_FORMATS = ("AVIF", "BMP", "GIF", "HEIF", "JPEG", "JPEG2000", "PNG", "TIFF", "WEBP")
_ANIMATION_FORMATS = {"AVIF", "GIF", "PNG", "WEBP"}
_HEIF_BRANDS = {b"avif", b"heic", b"heix", b"mif1"}
_MAX_PAGES = 1000
_TIFF_THUMBNAIL_OR_MASK = 0b101
_RATE = Fraction(25)
# Pillow's plugins raise all of these for malformed data.
_DECODE_ERRORS = (
    OSError,
    ValueError,
    SyntaxError,
    RuntimeError,
    EOFError,
    TypeError,
    LookupError,
    ArithmeticError,
    struct.error,
)
# Guards `ImageFile.LOAD_TRUNCATED_IMAGES`, which is global.
_decode_lock = threading.Lock()

pillow_heif.register_heif_opener(thumbnails=False)
Image.MAX_IMAGE_PIXELS = None  # `check_pixel_count` applies the limit, before any decoding


class StillImage(NamedTuple):
    info: MediaInfo
    rgb: Image.Image
    """Upright, in square pixels and sRGB, and no larger than `MAX_SIDE`."""
    error_message: str | None
    """Why part of the file is not in `rgb`; None if all of it is."""

    def to_frame(self, quarter_turns: int = 0) -> av.VideoFrame:
        """Return a frame that is upright after `quarter_turns`, which stored features may name."""
        return av.VideoFrame.from_image(self.rgb.rotate(-90 * quarter_turns, expand=True))


def read_image(path: Path) -> StillImage | None:
    """Decode the still image at `path`, or as much as is there of a truncated one."""
    try:
        if not path.is_file():
            return None
        with _set_strictness(allow_truncated=False):
            return _decode_image(path)
    except _DECODE_ERRORS as error:
        if isinstance(error, OSError) and error.errno:
            raise ReadError(f"the file can't be read: {error.strerror}") from error
        cause = error
    with suppress(*_DECODE_ERRORS), _set_strictness(allow_truncated=True):
        # A decoder that produced nothing leaves a single colour.
        if (still := _decode_image(path)) and not still.rgb.getcolors(1):
            return still._replace(error_message="the picture is cut short or damaged")
    raise MediaError(f"the picture is cut short or damaged: {cause}") from cause


@contextmanager
def _set_strictness(*, allow_truncated: bool) -> Iterator[None]:
    with (
        block_cache.read_without_waiting(),
        _decode_lock,
        warnings.catch_warnings(action="ignore"),  # they are about bad metadata
    ):
        ImageFile.LOAD_TRUNCATED_IMAGES = allow_truncated
        try:
            yield
        finally:
            ImageFile.LOAD_TRUNCATED_IMAGES = False


def _decode_image(path: Path) -> StillImage | None:
    with path.open("rb") as file:
        return _decode_file(file, path)


def _decode_file(file: IO[bytes], path: Path) -> StillImage | None:
    try:
        image = Image.open(file, formats=_FORMATS)
    except UnidentifiedImageError:
        _reject_heif(file)
        return None
    with image:
        check_pixel_count(*image.size)
        if _is_animation(image, path):
            return None
        page_count = _select_page(image)
        check_pixel_count(*image.size)
        format_name = str(image.format).lower()
        rgb, (width, height) = _render_image(image)
    if format_name in ("avif", "heif"):
        rgb = convert_to_sdr(rgb, _read_transfer(path))
    info = MediaInfo(
        kind="still",
        container=format_name,
        picture_codec=format_name,
        sound_codec=None,
        width=width,
        height=height,
        quarter_turns=0,
        timecode=Timecode(_RATE),
        has_timecode=False,
        origin_s=0.0,
        declared_s=None,
    )
    error_message = (
        f"only one of its {page_count} pictures was analysed" if page_count > 1 else None
    )
    return StillImage(info, rgb, error_message)


def _reject_heif(file: IO[bytes]) -> None:
    """Keep a HEIF image that Pillow can't open from FFmpeg, which would decode a single tile."""
    file.seek(0)
    header = file.read(12)
    if header[4:8] == b"ftyp" and header[8:] in _HEIF_BRANDS:
        raise MediaError("the picture is cut short or damaged: its HEIF header can't be read")


def _is_animation(image: Image.Image, path: Path) -> bool:
    if image.format in _ANIMATION_FORMATS:
        return getattr(image, "is_animated", False)
    return path.suffix.lower() in (".mjpeg", ".mjpg")  # a raw stream begins like a single JPEG


def _select_page(image: Image.Image) -> int:
    """Seek to the first full-size page, and return how many there are."""
    if image.format == "HEIF":  # it opens at its primary image
        return getattr(image, "n_frames", 1)
    if image.format != "TIFF":
        return 1
    indices = [
        page.tell()
        for page in islice(ImageSequence.Iterator(image), _MAX_PAGES)
        if not page.getexif().get(Tag.NewSubfileType, 0) & _TIFF_THUMBNAIL_OR_MASK
    ]
    image.seek(indices[0] if indices else 0)
    return len(indices)


def _render_image(image: Image.Image) -> tuple[Image.Image, tuple[int, int]]:
    """Return `StillImage.rgb`, and the display size before the reduction to `MAX_SIDE`."""
    width, height = max(1, round(image.width * _get_pixel_aspect(image))), image.height
    if image.format == "JPEG":  # the decoder can reduce it by up to 8, in a fraction of the memory
        image.draft(None, (MAX_SIDE, MAX_SIDE))
    image.load()  # TIFF applies its orientation here
    scale = min(1, MAX_SIDE / max(width, height))
    rgb = convert_to_srgb(image, (max(1, round(width * scale)), max(1, round(height * scale))))
    # Not the whole of the EXIF data: `exif_transpose` fails to write a malformed tag back.
    rgb.info = {}
    orientation = rgb.getexif()[Tag.Orientation] = _get_orientation(image)
    is_transposed = orientation in range(5, 9)
    return ImageOps.exif_transpose(rgb), (height, width) if is_transposed else (width, height)


def _get_orientation(image: Image.Image) -> int:
    with suppress(*_DECODE_ERRORS):
        return int(image.getexif().get(Tag.Orientation, 1))
    return 1


def _get_pixel_aspect(image: Image.Image) -> float:
    """Return a pixel's width over its height, as in a frame grab of anamorphic video."""
    info = image.info
    ratio = info.get("jfif_density") if info.get("jfif_unit") == 0 else info.get("aspect")
    width, height = map(float, ratio or reversed(info.get("dpi", (1, 1))))
    return width / height if height and 1 / 3 < width / height < 3 else 1


def _read_transfer(path: Path) -> int:
    """Return the H.273 transfer characteristics, which Pillow doesn't expose for AVIF."""
    with suppress(MediaError, IndexError), open_media(path) as container:
        codec = container.streams.video[0].cctx
        return codec.color_trc if codec else 0
    return 0
