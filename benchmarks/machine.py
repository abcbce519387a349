"""Describes the hardware, which every benchmark prints before its results."""

import os
import platform
import re
from pathlib import Path


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    features = [flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in text]
    processor = name[1] if name else platform.machine()
    return (
        f"{processor}, {os.cpu_count()} cores ({', '.join(features) or 'no AVX2'}), "
        f"Python {platform.python_version()}"
    )
