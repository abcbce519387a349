"""Analysis, stored stills and the player agree on a video's colours, and never show it combed."""

import numpy as np
import pytest

from tests.support import media
from tests.support.images import render_outputs

COLOUR = (200, 50, 20)
H264 = ("-c:v", "libx264", "-preset", "ultrafast")
MPEG2 = ("-c:v", "mpeg2video", "-q:v", 2)


@pytest.mark.parametrize(
    ("name", "size", "matrix", "tag", "codec"),
    [
        ("hd.mp4", "1280x720", "bt709", "unknown", H264),
        ("scope.mkv", "1280x536", "bt709", "unknown", H264),
        ("hd.mxf", "1280x720", "bt709", "unknown", MPEG2),
        ("sd.mxf", "720x576", "bt601", "unknown", MPEG2),
        ("sd.mp4", "720x576", "bt601", "unknown", H264),
        ("tagged-hd.mp4", "1280x720", "bt601", "smpte170m", H264),
        ("tagged-sd.mp4", "720x576", "bt709", "bt709", H264),
    ],
)
def test_every_output_has_the_source_colour(tmp_path, name, size, matrix, tag, codec):
    source = f"color=0x{bytes(COLOUR).hex()}:s={size}:d=0.12,format=rgb24"
    convert = f"scale=out_color_matrix={matrix},format=yuv420p,setparams=colorspace={tag}"
    media.run_ffmpeg(
        "-f", "lavfi", "-i", source, "-vf", convert, "-colorspace", tag, *codec, tmp_path / name
    )
    outputs = render_outputs(tmp_path / name)
    assert f"{outputs['still'].shape[1]}x{outputs['still'].shape[0]}" == size
    for output, rgb in outputs.items():
        assert rgb.mean(axis=(0, 1)) == pytest.approx(COLOUR, abs=4), output


@pytest.mark.parametrize(
    ("name", "scan", "codec"), [("a.mxf", "tff", MPEG2), ("a.mp4", "bff", (*H264, "-top", 0))]
)
def test_a_still_is_deinterlaced_and_keeps_the_detail_of_what_does_not_move(
    tmp_path, name, scan, codec
):
    """Bars move in the top half. The bottom half has static lines, one pixel high."""
    fields = np.zeros((10, 576, 720, 3), np.uint8)
    for index, field in enumerate(fields):
        field[:288] = np.where((np.arange(720) + 12 * index) // 90 % 2, 200, 40)[:, None]
        field[288:] = np.where(np.arange(288) % 8, 100, 160)[:, None, None]
    weave = ("-vf", f"interlace=scan={scan}:lowpass=0,setpts=N/25/TB", "-r", 25)
    path = media.write_video(tmp_path / name, fields, *weave, *codec, "-flags", "+ildct+ilme")
    still = render_outputs(path)["still"][..., 1].astype(int)
    assert still.shape == (576, 720)
    assert np.abs(np.diff(still[16:272], axis=0)).mean() < 1
    assert np.abs(still[304:560] - fields[0, 304:560, :, 1]).mean() < 4
