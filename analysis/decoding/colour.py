"""The default YCbCr matrix for video without colour tags."""

import av

# H.273 matrix coefficients, as in `VideoFrame.colorspace`.
BT709, BT601 = 1, 6
_UNSPECIFIED = (2, 3)
# Either suffices: scope video is cropped in height, and 4:3 or portrait video in width.
_HD_WIDTH, _HD_HEIGHT = 1280, 720


def get_matrix(frame: av.VideoFrame, downscale_factor: int = 1) -> int:
    """Return the frame's matrix or, if it has none, BT.709 for HD and BT.601 for smaller video.

    `downscale_factor` is how many times smaller than its coded size the frame was decoded.
    """
    if frame.colorspace not in _UNSPECIFIED:
        return frame.colorspace
    width, height = frame.width * downscale_factor, frame.height * downscale_factor
    return BT709 if width >= _HD_WIDTH or height >= _HD_HEIGHT else BT601
