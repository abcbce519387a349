"""Which services and tracks of a file were analysed, and why the others were skipped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

from analysis.core.spans import Span

type ChannelContent = Literal[
    "programme",
    "silence",
    "tone",
    "timecode",
    "data",
    "commentary",
    "empty",
    "undecodable",
    "unselected",
]

SKIP_REASONS: dict[ChannelContent, str] = {
    "silence": "silent throughout",
    "tone": "line-up tone",
    "timecode": "linear timecode",
    "data": "SMPTE 337 data that could not be decoded to sound",
    "commentary": "marked as commentary or audio description",
    "empty": "no samples",
    "undecodable": "can’t be decoded",
    "unselected": "not among the library’s sound tracks",
}
_OTHER_SERVICE, _OTHER_VIDEO = "one service is analysed", "one picture track is analysed"


class ChannelId(NamedTuple):
    stream: int
    channel: int
    """Counts from 0."""


class AudioSource(NamedTuple):
    """An audio stream or, with `carriers`, the audio in the SMPTE 337 bursts of those channels."""

    stream: int
    carriers: tuple[ChannelId, ...] = ()


class Channel(NamedTuple):
    content: ChannelContent
    name: str | None = None
    """FFmpeg's name for its loudspeaker, such as `FL`, if the file states one."""
    spans: Sequence[Span] = ()
    """Where it was analysed. The player plays it there only."""


class AudioTrack(NamedTuple):
    source: AudioSource
    number: int
    """Counts from 1, within the service. Decoded bursts have the number of their first carrier."""
    codec: str
    channels: Sequence[Channel]

    @property
    def is_analysed(self) -> bool:
        return any(channel.content == "programme" for channel in self.channels)


class VideoTrack(NamedTuple):
    number: int
    codec: str
    is_analysed: bool


class Service(NamedTuple):
    id: int
    name: str
    is_analysed: bool

    def __str__(self) -> str:
        return f"service {self.id} ({self.name})" if self.name else f"service {self.id}"


@dataclass(frozen=True)
class StreamSelection:
    services: Sequence[Service] = ()
    picture_tracks: Sequence[VideoTrack] = ()
    sound_tracks: Sequence[AudioTrack] = ()

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> Self:
        """The inverse of `asdict`, after JSON has turned its tuples into lists."""
        return cls(
            [Service(*service) for service in fields["services"]],
            [VideoTrack(*track) for track in fields["picture_tracks"]],
            [
                AudioTrack(
                    AudioSource(stream, tuple(ChannelId(*carrier) for carrier in carriers)),
                    number,
                    codec,
                    [
                        Channel(content, name, [Span(*span) for span in spans])
                        for content, name, spans in channels
                    ],
                )
                for (stream, carriers), number, codec, channels in fields["sound_tracks"]
            ],
        )

    @property
    def audio_streams(self) -> list[int]:
        """The streams that hold analysed audio, as samples or as bursts."""
        sources = [track.source for track in self.sound_tracks if track.is_analysed]
        carriers = {carrier.stream for source in sources for carrier in source.carriers}
        return sorted(carriers | {source.stream for source in sources})

    def to_report(self) -> dict[str, list[dict[str, Any]]]:
        """Return the `streams` object of `analyze --json` and the API."""
        return {
            "services": [
                {"id": id_, "name": name} | _build_outcome(None if is_analysed else _OTHER_SERVICE)
                for id_, name, is_analysed in self.services
            ],
            "picture": [
                {"track": number, "codec": codec}
                | _build_outcome(None if is_analysed else _OTHER_VIDEO)
                for number, codec, is_analysed in self.picture_tracks
            ],
            "sound": list(self._iter_audio_rows()),
        }

    def _iter_audio_rows(self) -> Iterator[dict[str, Any]]:
        """Yield a row for each run of a track's channels that have the same content."""
        bursts = {
            carrier: track for track in self.sound_tracks for carrier in track.source.carriers
        }
        for track in self.sound_tracks:
            if track.source.carriers:
                continue
            kinds = [
                _get_kind(channel, bursts.get(ChannelId(track.source.stream, index)))
                for index, channel in enumerate(track.channels)
            ]
            for (content, burst_codec), run in groupby(enumerate(kinds, 1), lambda each: each[1]):
                yield {
                    "track": track.number,
                    "channels": [number for number, _ in run],
                    "codec": track.codec,
                    "burst_codec": burst_codec,
                    "content": content,
                } | _build_outcome(SKIP_REASONS.get(content))


def describe_streams(report: dict[str, list[dict[str, Any]]]) -> list[str]:
    """Return `StreamSelection.to_report` as a sentence on what was analysed and one on the rest."""
    entries = [
        *(
            (str(Service(s["id"], s["name"], s["analysed"])), s["reason"])
            for s in report["services"]
        ),
        *((f"picture track {row['track']}", row["reason"]) for row in report["picture"]),
        *_describe_audio(report["sound"]),
    ]
    analysed = "; ".join(name for name, reason in entries if not reason)
    skipped = "; ".join(f"{name}: {reason}" for name, reason in entries if reason)
    return [f"Analysed {analysed}."] * bool(analysed) + [f"Skipped {skipped}."] * bool(skipped)


def _describe_audio(rows: list[dict[str, Any]]) -> Iterator[tuple[str, str | None]]:
    """Yield one entry for all the tracks and channels that share an outcome."""
    channel_counts = {row["track"]: row["channels"][-1] for row in rows}
    groups: dict[tuple[str | None, str | None], dict[int, list[int]]] = {}
    for row in rows:
        tracks = groups.setdefault((row["reason"], row["burst_codec"]), {})
        tracks.setdefault(row["track"], []).extend(row["channels"])
    for (reason, burst_codec), tracks in groups.items():
        names = [
            str(number)
            if len(channels) == channel_counts[number]
            else f"{number} (channel{'s' * (len(channels) > 1)} {', '.join(map(str, channels))})"
            for number, channels in tracks.items()
        ]
        noun = "sound tracks" if len(names) > 1 else "sound track"
        suffix = f", decoded as {burst_codec}" if burst_codec else ""
        yield f"{noun} {', '.join(names)}{suffix}", reason


def _get_kind(channel: Channel, bursts: AudioTrack | None) -> tuple[ChannelContent, str | None]:
    """Return a channel's content and burst codec. A carrier has the content of its bursts."""
    if not bursts:
        return channel.content, None
    is_analysed = bursts.is_analysed or channel.content == "programme"
    return "programme" if is_analysed else bursts.channels[0].content, bursts.codec


def _build_outcome(skip_reason: str | None) -> dict[str, Any]:
    return {"analysed": not skip_reason, "reason": skip_reason}
