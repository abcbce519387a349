"""Finding and decoding SMPTE 337 bursts: Dolby E, AC-3 and other data in PCM samples.

A burst is the words Pa and Pb (sync), Pc (data type) and Pd (length), then the payload. The words
alternate between two channels, which may be in different tracks, or all lie in one channel.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np

from analysis.core import spans
from analysis.core.selection import AudioSource, ChannelId
from analysis.core.spans import Span

# By word size, aligned to the top of 32 bits, as all words are here.
_PA = {16: 0xF872_0000, 20: 0x6F87_2000, 24: 0x96F8_7200}
_PB = {16: 0x4E1F_0000, 20: 0x54E1_F000, 24: 0xA54E_1F00}
_WORD_BITS = {word: bits for words in (_PA, _PB) for bits, word in words.items()}
_SYNC_WORDS = np.array(list(_WORD_BITS), np.uint32)
_GUARD_SAMPLES = 2
MAX_PERIOD_S = 0.2
_SAME_TIME_S = 0.003
_MAX_PENDING_COUNT = 256

_IEC_EAC3_TYPE, _DOLBY_E_TYPE = 21, 28
# Null, time stamp, pause, utility, KLV and captions.
_NON_AUDIO_TYPES = {0, 2, 3, 26, 27, 29}
# SMPTE 338 and IEC 61937 number some codecs differently, so the payload's sync word decides.
_CODECS_BY_SYNC = (
    (0xFFFF, 0x0B77, "ac3"),
    (0xFFFF, 0x7FFE, "dca"),
    (0xFFF6, 0xFFF0, "aac"),
    (0xFFE0, 0x56E0, "aac_latm"),
    (0xFFE0, 0xFFE0, "mp3float"),
)


class DecodedBurst(NamedTuple):
    source: AudioSource
    time_s: float
    frame: av.AudioFrame


class _Subframes(NamedTuple):
    """One channel's words, from a sync word up to the next."""

    time_s: float
    words: np.ndarray


class BurstDecoder:
    """Takes the PCM frames of `streams`, in any interleaving, and returns the audio in them."""

    def __init__(self, streams: Sequence[int]) -> None:
        self._next_streams = dict(pairwise(streams))
        self._guards: dict[int, np.ndarray] = {}
        self._splitters: dict[ChannelId, _Splitter] = {}
        self._decoders: dict[tuple[AudioSource, str], av.AudioCodecContext] = {}
        self._resolved_spans: dict[ChannelId, list[Span]] = defaultdict(list)
        self.codecs: dict[AudioSource, str] = {}

    def get_data_spans(self, channel: ChannelId) -> list[Span]:
        """Return where the samples of `channel` are data, and must not be taken for audio."""
        return self._splitters[channel].data_spans if channel in self._splitters else []

    def find_undecoded_spans(self) -> dict[ChannelId, list[Span]]:
        """Return where each channel has bursts that may be audio, and were not decoded."""
        return {
            channel: spans.subtract_spans(splitter.data_spans, self._resolved_spans[channel])
            for channel, splitter in self._splitters.items()
        }

    def add(self, stream: int, time_s: float, frame: av.AudioFrame) -> Iterator[DecodedBurst]:
        samples = frame.to_ndarray()
        channel_count = frame.layout.nb_channels
        samples = samples.T if frame.format.is_planar else samples.reshape(-1, channel_count)
        sync_indices, sync_channels = self._find_sync_words(stream, samples)
        if not (self._splitters or len(sync_indices)):
            return
        for index in range(channel_count):
            channel, starts = ChannelId(stream, index), sync_indices[sync_channels == index]
            if len(starts) and channel not in self._splitters:
                self._splitters[channel] = _Splitter()
            splitter = self._splitters.get(channel)
            if splitter and (len(starts) or splitter.is_open):
                words = _convert_to_words(samples[:, index])
                splitter.add(time_s, frame.sample_rate, words, starts.tolist())
        yield from self._decode_pending()

    def flush(self) -> Iterator[DecodedBurst]:
        for splitter in self._splitters.values():
            splitter.close()
        yield from self._decode_pending()

    def _find_sync_words(self, stream: int, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the sample and channel indices of the sync words that follow zero samples."""
        guard = self._guards.get(stream)
        if guard is None or guard.shape[1] != samples.shape[1]:
            guard = np.ones((_GUARD_SAMPLES, samples.shape[1]), bool)
        is_zero = np.concatenate([guard, samples == 0])
        self._guards[stream] = is_zero[-_GUARD_SAMPLES:]
        onsets = np.flatnonzero(is_zero[:-2] & is_zero[1:-1] & ~is_zero[2:])
        if not len(onsets):
            return onsets, onsets
        indices, channels = np.divmod(onsets, samples.shape[1])
        is_sync = (_convert_to_words(samples[indices, channels])[:, None] == _SYNC_WORDS).any(1)
        return indices[is_sync], channels[is_sync]

    def _decode_pending(self) -> Iterator[DecodedBurst]:
        for channel, splitter in self._splitters.items():
            while splitter.pending and splitter.pending[0].words[0] in _PA.values():
                time_s, words = splitter.pending[0]
                carriers: tuple[ChannelId, ...] = (channel,)
                if words[1:2].tolist() != [_PB[_WORD_BITS[words[0]]]]:
                    partner = self._get_next_channel(channel)
                    second = self._splitters.get(partner)
                    if not (second and second.skip_to(time_s)):
                        break  # its track may be later in the file
                    if second.pending[0].time_s > time_s + _SAME_TIME_S:
                        splitter.pending.popleft()
                        continue
                    carriers += (partner,)
                    words = _interleave_words(words, second.pending.popleft().words)
                splitter.pending.popleft()
                yield from self._decode_burst(AudioSource(channel.stream, carriers), time_s, words)

    def _get_next_channel(self, channel: ChannelId) -> ChannelId:
        stream, index = channel
        if index + 1 == self._guards[stream].shape[1] and stream in self._next_streams:
            return ChannelId(self._next_streams[stream], 0)
        return ChannelId(stream, index + 1)

    def _decode_burst(
        self, source: AudioSource, time_s: float, words: np.ndarray
    ) -> list[DecodedBurst]:
        bits = _WORD_BITS[words[0]]
        if len(words) < 4 or words[1] != _PB[bits]:
            return []
        data_type, bit_count = int(words[2]) >> 16 & 0x1F, int(words[3]) >> 32 - bits
        bit_count *= 8 if data_type == _IEC_EAC3_TYPE else 1
        payload = _pack_payload(words[4 : 4 + -(-bit_count // bits)], bits, data_type)
        decoded = []
        if codec := _identify_codec(payload, data_type):
            with suppress(av.FFmpegError):
                for frame in self._get_decoder(source, codec).decode(av.Packet(payload)):
                    decoded.append(DecodedBurst(source, time_s, frame))
                    time_s += frame.samples / frame.sample_rate
                    self.codecs[source] = av.Codec(codec).canonical_name
        if decoded or data_type in _NON_AUDIO_TYPES:
            for carrier in source.carriers:
                span = Span(time_s - MAX_PERIOD_S, time_s + MAX_PERIOD_S)
                spans.append_merged(self._resolved_spans[carrier], span)
        return decoded

    def _get_decoder(self, source: AudioSource, codec: str) -> av.AudioCodecContext:
        if (source, codec) not in self._decoders:
            decoder = av.CodecContext.create(codec, "r")
            assert isinstance(decoder, av.AudioCodecContext)
            decoder.options["err_detect"] = "explode"  # a corrupt payload must not become noise
            self._decoders[source, codec] = decoder
        return self._decoders[source, codec]


class _Splitter:
    """Splits one channel at its sync words."""

    def __init__(self) -> None:
        self._blocks: list[np.ndarray] = []
        self._start_s = 0.0
        self.pending: deque[_Subframes] = deque(maxlen=_MAX_PENDING_COUNT)
        self.data_spans: list[Span] = []

    @property
    def is_open(self) -> bool:
        return bool(self._blocks)

    def add(self, time_s: float, rate: int, words: np.ndarray, starts: list[int]) -> None:
        first, *bursts = np.split(words, starts)
        if self._blocks:
            self._blocks.append(first)
        for start, burst in zip(starts, bursts, strict=True):
            start_s = time_s + start / rate
            period_s = start_s - self._start_s
            # Audio may match a sync word once, but not twice in a row.
            if self._blocks and self._blocks[0][0] == burst[0] and 0 < period_s <= MAX_PERIOD_S:
                # The margins cover a burst that an edit has cut in two.
                span = Span(self._start_s - period_s, start_s + period_s)
                spans.append_merged(self.data_spans, span)
            self.close()
            self._blocks, self._start_s = [burst], start_s
        if time_s + len(words) / rate > self._start_s + MAX_PERIOD_S:
            self.close()

    def close(self) -> None:
        if self._blocks:
            self.pending.append(_Subframes(self._start_s, np.concatenate(self._blocks)))
        self._blocks = []

    def skip_to(self, time_s: float) -> bool:
        """Drop the pending bursts before `time_s`, and return whether any remains."""
        while self.pending and self.pending[0].time_s < time_s - _SAME_TIME_S:
            self.pending.popleft()
        return bool(self.pending)


def _convert_to_words(samples: np.ndarray) -> np.ndarray:
    if samples.dtype.kind == "f":
        return (np.nan_to_num(samples).clip(-1, 1) * 2.0**31).astype(np.int64).astype(np.uint32)
    return samples.astype(np.uint32) << max(0, 32 - 8 * samples.itemsize)


def _interleave_words(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    length = min(len(first), len(second))
    return np.column_stack([first[:length], second[:length]]).ravel()


def _pack_payload(words: np.ndarray, bits: int, data_type: int) -> bytes:
    octets = words.astype(">u4").view(np.uint8).reshape(-1, 4)
    if data_type == _DOLBY_E_TYPE:  # its decoder takes a 20-bit word in three bytes
        return octets[:, : -(-bits // 8)].tobytes()
    return np.packbits(np.unpackbits(octets, axis=1)[:, :bits]).tobytes()


def _identify_codec(payload: bytes, data_type: int) -> str | None:
    if data_type in _NON_AUDIO_TYPES or not payload:
        return None
    if data_type == _DOLBY_E_TYPE:
        return "dolby_e"
    sync = int.from_bytes(payload[:2])
    codec = next((name for mask, value, name in _CODECS_BY_SYNC if sync & mask == value), None)
    is_enhanced = codec == "ac3" and int.from_bytes(payload[5:6]) >> 3 > 10  # by its `bsid`
    return "eac3" if is_enhanced else codec
