"""Conversion of a Pillow image of any mode, bit depth and colour profile to 8-bit sRGB."""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageCms
from PIL.ExifTags import Base as Tag

# Both black and white artwork stay visible on it.
_BACKGROUND = (128, 128, 128)
_SRGB = ImageCms.createProfile("sRGB")
_WHITE_IS_ZERO = 0


def convert_to_srgb(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Return an RGB copy of `image` at `size`, with transparent parts over grey."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith(("I", "F")):
        image = _reduce_depth(image)
    elif image.has_transparency_data and image.mode != "RGBA":
        image = image.convert("RGBA")
    elif image.mode not in ("L", "RGB", "RGBA", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    image = image.resize(size, reducing_gap=3)
    if image.mode == "RGBA":
        background = Image.new("RGBA", size, _BACKGROUND)
        image = Image.alpha_composite(background, image).convert("RGB")
    if profile:
        # Viewers also ignore a profile that is malformed, or for another colour space.
        with suppress(ImageCms.PyCMSError):
            converted = ImageCms.profileToProfile(
                image, io.BytesIO(profile), _SRGB, outputMode="RGB"
            )
            image = converted or image
    return image.convert("RGB")


def _reduce_depth(image: Image.Image) -> Image.Image:
    """Scale greyscale of over 8 bits to mode L. `Image.convert` would clip it instead."""
    tags = getattr(image, "tag_v2", {})
    levels = np.nan_to_num(np.array(image, np.float32), copy=False, posinf=0, neginf=0)
    if image.mode.startswith("I;16"):
        white = 2 ** tags.get(Tag.BitsPerSample, (16,))[0] - 1
    else:  # floats and 32-bit integers have no standard range
        white = max(1, levels.max())
    levels *= 255 / white
    grey = levels.round(out=levels).clip(0, 255, out=levels).astype(np.uint8)
    is_negative = tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    return Image.fromarray(~grey if is_negative else grey)
