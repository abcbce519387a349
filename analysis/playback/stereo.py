"""The gains that mix a movie's analysed channels to stereo."""

from collections.abc import Sequence

import numpy as np

from analysis.core.selection import AudioSource, AudioTrack

type Gains = tuple[float, float]

LEFT, RIGHT, CENTRE, BOTH = (1.0, 0.0), (0.0, 1.0), (0.7, 0.7), (1.0, 1.0)
_MUTED = (0.0, 0.0)
_GAINS_BY_NAME = {"FL": LEFT, "FR": RIGHT, "DL": LEFT, "DR": RIGHT, "LFE": (0.3, 0.3)}


def assign_gains(tracks: Sequence[AudioTrack]) -> dict[AudioSource, np.ndarray]:
    """Return the gains, of shape (channels, 2), of each analysed track.

    Of the channels without a stated loudspeaker, the first pair is left and right. The others go
    to both sides, since any of them may be the centre.
    """
    channels = {
        (track.source, index): channel
        for track in tracks
        for index, channel in enumerate(track.channels)
    }
    played = [key for key, channel in channels.items() if channel.content == "programme"]
    gains = {key: get_named_gains(channels[key].name) for key in played}
    unnamed = [key for key, channel in channels.items() if not channel.name]
    pair = [key for key in played if key in unnamed][:2]
    if len(pair) == 2 and pair in (unnamed[i : i + 2] for i in range(0, len(unnamed), 2)):
        gains |= zip(pair, (LEFT, RIGHT), strict=True)
    if len(played) == 1:
        gains[played[0]] = BOTH
    # Each complete mix has one channel on the far left; their sum must not clip.
    mix_count = max(1, list(gains.values()).count(LEFT))
    return {
        track.source: np.array(
            [gains.get((track.source, index), _MUTED) for index in range(len(track.channels))],
            np.float32,
        )
        / mix_count**0.5
        for track in tracks
        if track.is_analysed
    }


def get_named_gains(name: str | None) -> Gains:
    """Return the gains of the loudspeaker `name`. Surrounds are attenuated."""
    if not name:
        return CENTRE
    return _GAINS_BY_NAME.get(name) or {"L": (0.7, 0.0), "R": (0.0, 0.7)}.get(name[-1], CENTRE)
