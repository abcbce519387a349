"""Short test clips whose content depends on a seed. Requires ffmpeg on PATH."""

import subprocess
from pathlib import Path


def write_clip(path: Path, seed: int, duration_s: float = 2, size: str = "320x180") -> Path:
    video_source = f"testsrc2=s={size}:r=25:d={duration_s},hue=h={seed * 37 % 360}"
    audio_source = f"anoisesrc=d={duration_s}:a=0.05:seed={seed}"
    inputs = ("-f", "lavfi", "-i", video_source, "-f", "lavfi", "-i", audio_source)
    codecs = ("-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p")
    path.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *inputs, *codecs, path], check=True)
    return path
