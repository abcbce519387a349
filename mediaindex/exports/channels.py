"""Select the audio channels of a source file that an export refers to."""

from mediaindex.models import Movie


def get_audio_channels(movie: Movie) -> list[int]:
    """Return the programme channels, numbered from 1 across the audio tracks.

    Tone, timecode and data bursts would play as noise, so they are excluded if other audio exists.
    If the channels were not classified, or none is programme, return the first two.
    """
    if not movie.has_sound:
        return []
    rows = [row for row in (movie.streams or {}).get("sound", ()) for _ in row["channels"]]
    analysed = [number for number, row in enumerate(rows, 1) if row["analysed"]]
    plain = [number for number in analysed if not rows[number - 1]["burst_codec"]]
    return plain or analysed or [1, 2][: len(rows) or 2]
