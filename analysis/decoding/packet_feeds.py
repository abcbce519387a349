"""Deferred decoding of non-reference frames, many of which are skipped."""

import re
from collections.abc import Callable, Iterator
from fractions import Fraction

import av

from analysis.core.media import MediaInfo
from analysis.decoding.frame_skipping import get_stride
from analysis.decoding.tuning import MPEG2

type FrameOrPacket = av.VideoFrame | av.AudioFrame | av.Packet
"""A packet represents a frame that is decoded only on demand."""
type Decode = Callable[[av.Packet | None], list[av.VideoFrame] | list[av.AudioFrame]]

_INTRA_ONLY_CODECS = {"dnxhd", "prores", "dvvideo"}
_PICTURE_HEADER = re.compile(rb"\x00\x00\x01\x00.(.)", re.DOTALL)
_B_FRAME = 3
_TYPICAL_ANCHOR_INTERVAL = 3
_INTERLEAVED_PCM = re.compile(r"pcm_[sf]\d+[lb]e")
_BATCH_S = 0.5


class PacketFeed:
    """Converts one stream's packets to frames in presentation order, without deferring any."""

    def __init__(self, decode: Decode) -> None:
        self._decode = decode

    @staticmethod
    def prepare(codec: av.CodecContext) -> None:
        """Called before the first packet."""

    def add(self, packet: av.Packet) -> Iterator[FrameOrPacket]:
        yield from self._decode(packet)

    def flush(self) -> Iterator[FrameOrPacket]:
        yield from self._decode(None)


class IntraFrameFeed(PacketFeed):
    """Defers every frame, for intra-only codecs that support slice threading."""

    @staticmethod
    def prepare(codec: av.CodecContext) -> None:
        codec.thread_type = "SLICE"

    def add(self, packet: av.Packet) -> Iterator[FrameOrPacket]:
        if packet.size and not packet.is_discard:
            yield packet

    def flush(self) -> Iterator[FrameOrPacket]:
        yield from ()


class BFrameFeed(PacketFeed):
    """Defers MPEG-2 B-frames. Their anchor frame is stored before them, so it is decoded first.

    They can be decoded only until the frame after their anchor is requested.
    """

    def __init__(self, decode: Decode) -> None:
        super().__init__(decode)
        self._anchor: list[av.VideoFrame] | list[av.AudioFrame] = []

    @staticmethod
    def prepare(codec: av.CodecContext) -> None:
        codec.options["flags"] = "+low_delay"  # otherwise each anchor is delayed until the next

    def add(self, packet: av.Packet) -> Iterator[FrameOrPacket]:
        header = _PICTURE_HEADER.search(packet) if packet.size else None
        if not header or header[1][0] >> 3 & 7 != _B_FRAME:
            yield from self.flush()
            self._anchor = self._decode(packet)
        elif not self._anchor:  # it was damaged, or an edit list hides it
            yield from self._decode(packet)
        elif not packet.is_discard:
            yield packet

    def flush(self) -> Iterator[FrameOrPacket]:
        anchor, self._anchor = self._anchor, []
        yield from anchor


class PcmBatchFeed(PacketFeed):
    """Joins consecutive packets, since a packet costs more to handle than its samples."""

    def __init__(self, decode: Decode) -> None:
        super().__init__(decode)
        self._packets: list[av.Packet] = []
        self._duration = 0

    def add(self, packet: av.Packet) -> Iterator[FrameOrPacket]:
        first = self._packets[0] if self._packets else packet
        if first.pts is None or packet.pts != first.pts + self._duration:
            yield from self.flush()
        if packet.is_discard or packet.has_sidedata("skip_samples"):  # an edit list trims it
            yield from self.flush()
            yield from self._decode(packet)
            return
        self._packets.append(packet)
        self._duration += packet.duration or 0
        if self._duration * packet.time_base.num >= _BATCH_S * packet.time_base.den:
            yield from self.flush()

    def flush(self) -> Iterator[FrameOrPacket]:
        packets, self._packets, self._duration = self._packets, [], 0
        if packets:
            batch = av.Packet(b"".join(packets))
            batch.pts, batch.time_base = packets[0].pts, packets[0].time_base
            yield from self._decode(batch)


def select_audio_feed(codec_name: str, info: MediaInfo) -> type[PacketFeed]:
    # The duration of a lone track is the end of its last packet, which batches could round apart.
    is_alone = info.kind == "sound" and len(info.sound_streams) == 1
    return PcmBatchFeed if _INTERLEAVED_PCM.fullmatch(codec_name) and not is_alone else PacketFeed


def select_skipping_feed(codec_name: str, rate: Fraction) -> type[PacketFeed]:
    if codec_name in _INTRA_ONLY_CODECS:
        return IntraFrameFeed
    # At other rates the stride doesn't align with the anchors, which would distort the motion.
    if codec_name == MPEG2 and get_stride(rate) % _TYPICAL_ANCHOR_INTERVAL == 0:
        return BFrameFeed
    return PacketFeed
