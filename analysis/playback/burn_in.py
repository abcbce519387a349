"""Burnt-in timecode: white digits on a black box, at the bottom of the picture."""

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from analysis.playback.video import Size

_CHARACTERS = "0123456789:;"
_BLACK, _WHITE, _NEUTRAL_CHROMA = 16, 235, 128
_MAX_LABEL_LENGTH = 12


class TimecodeOverlay:
    """Every character has a cell of the same width, so that the digits don't move."""

    def __init__(self, size: Size) -> None:
        width, height = size
        # Even numbers keep the box aligned with the subsampled chroma planes.
        cell_height = 2 * max(8, min(height // 28, width // (2 * _MAX_LABEL_LENGTH)))
        cell_width = 2 * round(0.3 * cell_height)
        font = ImageFont.load_default(0.9 * cell_height)
        self._cells = {}
        for character in _CHARACTERS:
            cell = Image.new("L", (cell_width, cell_height), _BLACK)
            centre = cell_width / 2, cell_height / 2
            ImageDraw.Draw(cell).text(centre, character, _WHITE, font, anchor="mm")
            self._cells[character] = np.asarray(cell)

    def draw_label(self, frame: av.VideoFrame, label: str) -> av.VideoFrame:
        """Return a copy of the yuv420p `frame` that shows `label`."""
        width, height = frame.width, frame.height
        box = np.hstack([self._cells[character] for character in label])[:height, :width]
        box_height, box_width = box.shape
        left = (width - box_width) // 4 * 2
        top = max(0, height - box_height - height // 40 * 2)
        pixels = frame.to_ndarray().copy()
        pixels[top : top + box_height, left : left + box_width] = box
        chroma = pixels[height:].reshape(2, height // 2, width // 2)
        rows = slice(top // 2, (top + box_height) // 2)
        chroma[:, rows, left // 2 : (left + box_width) // 2] = _NEUTRAL_CHROMA
        return av.VideoFrame.from_ndarray(pixels, "yuv420p")
