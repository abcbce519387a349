"""The signals that broadcast masters carry, as arrays of 48 kHz samples between -1 and 1."""

from itertools import accumulate

import av
import numpy as np

from tests.support.media import run_ffmpeg

RATE = 48_000
DURATION_S = 6
BANG_S = 3.0
TIMES_S = np.arange(DURATION_S * RATE) / RATE
SILENCE = np.zeros(len(TIMES_S))
TINY_VIDEO_INPUT = ("-f", "lavfi", "-i", f"testsrc2=s=64x48:r=25:d={DURATION_S}")
_SYNC_WORDS = {16: (0xF872, 0x4E1F), 20: (0x6F872, 0x54E1F), 24: (0x96F872, 0xA54E1F)}
AC3_TYPE, KLV_TYPE, DOLBY_E_TYPE = 1, 27, 28


def make_ambience(seed=0):
    return np.random.default_rng(seed).normal(0, 0.005, len(TIMES_S))


def make_programme(seed=1):
    """Return ambience with one loud bang in the half second from `BANG_S`."""
    return make_ambience(seed) * np.where(np.abs(TIMES_S - BANG_S - 0.25) < 0.15, 50, 1)


def make_tone(frequency_hz=1000, end_s=DURATION_S):
    return 0.125 * np.sin(2 * np.pi * frequency_hz * TIMES_S) * (end_s > TIMES_S)


def make_ltc(rate=25, level=0.25):
    """Return biphase-mark code with a frame counter and the sync word."""
    bits = [
        int(bit)
        for frame in range(int(DURATION_S * rate) + 1)
        for bit in f"{frame:064b}"[::-1] + "0011111111111101"
    ]
    halves = np.cumsum([flip for bit in bits for flip in (1, bit)]) % 2
    return level * (2 * halves[(TIMES_S * float(rate) * 160).astype(int)] - 1)


def pack_bursts(payloads, data_type, period, bits=16, channel_count=2):
    """Return the channels that carry each list of `bits`-bit words as an SMPTE 337 burst."""
    words = np.zeros((len(payloads), period * channel_count), np.int64)
    for row, payload in zip(words, payloads, strict=True):
        burst = [*_SYNC_WORDS[bits], data_type << bits - 16, len(payload) * bits, *payload]
        row[8 : 8 + len(burst)] = burst
    samples = (words << 32 - bits).astype(np.uint32).view(np.int32) / 2**31
    return list(samples.reshape(-1, channel_count)[: len(TIMES_S)].T)


def make_ac3_bursts(samples, bits=16, channel_count=2, codec="ac3"):
    encoder = av.CodecContext.create(codec, "w")
    encoder.sample_rate, encoder.layout, encoder.format = RATE, "mono", "fltp"
    encoder.bit_rate = 96_000
    frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
    frame.sample_rate = RATE
    packets = encoder.encode(frame) + encoder.encode(None)
    payloads = [
        _split_words(np.unpackbits(np.frombuffer(packet, np.uint8)), bits) for packet in packets
    ]
    return pack_bursts(payloads, AC3_TYPE, 1536, bits, channel_count)


def make_dolby_e_bursts(bits=20):
    """Return 5.1 at 25 frames a second, with noise in the centre that is loud from `BANG_S`."""
    quiet, loud = (_build_dolby_e_frame(bits, exponent) for exponent in (24, 13))
    starts_s = np.arange(DURATION_S * 25) / 25
    payloads = [loud if 0.1 < start_s - BANG_S < 0.4 else quiet for start_s in starts_s]
    return pack_bursts(payloads, DOLBY_E_TYPE, 1920, bits)


def _build_dolby_e_frame(bits, exponent):
    metadata_size, centre_size = 30, 600
    metadata = [(0, 4), (metadata_size, 10), (11, 6), (3, 4), (3, 4), (0, 88)]  # 5.1 at 25
    metadata += [(centre_size * (channel == 1), 10) for channel in range(6)]
    metadata += [(0, 8), (0, 8), (0, 10), *[(0, 5), (960, 10), (960, 10)] * 6]  # unity gain
    # One long block with equal exponents, the bit allocation, and random mantissas.
    centre = [(0, 5), (0, 4), *[(exponent, 5)] * 50, (0, 6), (0, 1), (90, 8), (0, 1)]
    mantissas = np.random.default_rng(exponent).integers(0, 2, centre_size * bits)
    centre_words = _split_words([*_join_fields(centre), *mantissas], bits)[:centre_size]
    metadata_words = _split_words([*_join_fields(metadata), *[0] * 600], bits)[:metadata_size]
    sync_word = {16: 0x078E, 20: 0x0788E, 24: 0x07888E}[bits]
    return [sync_word, *metadata_words, 0, *[*centre_words, 0, 0] * 2]


def _join_fields(fields):
    return [int(bit) for value, width in fields for bit in f"{value:0{width}b}"]


def _split_words(bit_values, bits):
    padded = np.pad(bit_values, (0, -len(bit_values) % bits)).astype(np.int64)
    return (padded.reshape(-1, bits) @ (1 << np.arange(bits))[::-1]).tolist()


def write_tracks(path, tracks, *options, codec="pcm_s24le"):
    """Write an audio track for each list of channels in `tracks`. MXF also gets a video track."""
    channels = [channel for track in tracks for channel in track]
    samples = (np.column_stack(channels).clip(-1, 1 - 2**-31) * 2**31).astype("<i4")
    arguments = ["-f", "s32le", "-ar", RATE, "-ac", len(channels), "-i", "-"]
    if path.suffix == ".mxf":
        arguments += [*TINY_VIDEO_INPUT, "-map", "1:v"]
    for index, end in enumerate(accumulate(map(len, tracks))):
        count = len(tracks[index])
        mapping = "|".join(f"c{i}=c{end - count + i}" for i in range(count))
        arguments += ["-map", "0:a", f"-filter:a:{index}", f"pan={count}c|{mapping}"]
    run_ffmpeg(*arguments, "-c:a", codec, *options, path, stdin=samples.tobytes())
    return path
