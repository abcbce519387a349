"""Synthetic speech at known times, and caption files."""

import struct

import numpy as np

from tests.support.media import run_ffmpeg

RATE_HZ = 16_000


def synthesise_speech(text):
    source = f"flite=text='{text}':voice=rms"
    data = run_ffmpeg("-f", "lavfi", "-i", source, "-ar", RATE_HZ, "-f", "f32le", "-")
    return np.frombuffer(data, np.float32)


def mix_speech(duration_s, texts_by_start_s):
    samples = np.random.default_rng(0).normal(0, 0.003, duration_s * RATE_HZ).astype(np.float32)
    for start_s, text in texts_by_start_s.items():
        speech = synthesise_speech(text)
        samples[round(start_s * RATE_HZ) :][: len(speech)] += speech
    return samples


def write_speech(path, duration_s, texts_by_start_s, *options):
    samples = mix_speech(duration_s, texts_by_start_s)
    run_ffmpeg("-f", "f32le", "-ar", RATE_HZ, "-i", "-", *options, path, stdin=samples.tobytes())
    return path


def build_stl(subtitles, rate=25, start="10000000", language="09"):
    """Each of `subtitles` is (in, out, text bytes), with a comment flag as an optional fourth."""
    header = f"850STL{rate}.01100{language}".encode().ljust(238)
    header += f"{len(subtitles):05}{len(subtitles):05}00140231{start}".encode()
    blocks = [header.ljust(1024)]
    for number, (label_in, label_out, text, *is_comment) in enumerate(subtitles):
        fields = [int(field) for field in f"{label_in}:{label_out}".split(":")]
        block = struct.pack("<BH13B", 0, number, 0xFF, 0, *fields, 20, 2, any(is_comment))
        blocks.append((block + text).ljust(128, b"\x8f"))
    return b"".join(blocks)


def encode_cea608(text):
    """Return `text` as SCC words, with odd parity."""
    data = bytes(byte | (byte.bit_count() + 1) % 2 << 7 for byte in text.encode())
    return data.ljust(len(data) + len(data) % 2, b"\x80").hex(" ", 2)


def build_scc(lines_by_label):
    return "Scenarist_SCC V1.0\n\n" + "".join(
        f"{label}\t{words}\n\n" for label, words in lines_by_label.items()
    )
