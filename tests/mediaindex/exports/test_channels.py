"""EDL and OTIO exports select the source's programme audio channels."""

import opentimelineio as otio
import pytest

from mediaindex.models import Movie
from tests.support.exports import SHOTS, parse_edl_events, run_export
from tests.support.movies import add_movie


def build_streams(*tracks):
    """Return `Movie.streams` for audio tracks given as (channel count, content) pairs."""
    rows = [
        {
            "track": track_number,
            "channels": list(range(1, channel_count + 1)),
            "analysed": content in ("programme", "bursts"),
            "burst_codec": "ac3" if content == "bursts" else None,
        }
        for track_number, (channel_count, content) in enumerate(tracks, 1)
    ]
    return {"services": [], "picture": [], "sound": rows}


@pytest.mark.parametrize(
    ("kind", "tracks", "expected"),
    [
        ("video", None, [1, 2]),
        ("video", [], []),
        ("video", [(1, "programme")], [1]),
        ("video", [(2, "programme")], [1, 2]),
        ("video", [(2, "silence")], [1, 2]),
        ("video", [(1, "timecode"), (1, "programme")], [2]),
        ("video", [(2, "tone"), (1, "programme"), (1, "programme")], [3, 4]),
        ("video", [(2, "bursts"), (2, "programme")], [3, 4]),
        ("video", [(6, "programme")], [1, 2, 3, 4, 5, 6]),
        ("sound", [(1, "programme")], [1]),
        ("sound", [(2, "programme")], [1, 2]),
        ("sound", [(2, "tone"), (1, "programme")], [3]),
    ],
)
def test_every_event_uses_the_programme_channels(version, kind, tracks, expected):
    add_movie("a.mxf", version, SHOTS)
    streams = None if tracks is None else build_streams(*tracks)
    Movie.objects.update(kind=kind, has_sound=tracks != [], streams=streams)

    edl = run_export("edl")
    assert [(e.channels.video, sorted(e.channels.channels)) for e in parse_edl_events(edl)] == [
        (kind == "video", expected[:4])
    ] * 2
    assert ("ADD AUDIO CHANNELS 5 6" in edl) == (len(expected) > 4)

    timeline = otio.adapters.read_from_string(run_export("otio"), "otio_json")
    assert len(timeline.video_tracks()) == (kind == "video")
    assert [track.name for track in timeline.audio_tracks()] == [f"A{n}" for n in expected]
    conformed = otio.adapters.read_from_string(edl, "cmx_3600", rate=25)
    assert len(conformed.audio_tracks()) == len({1, 2} & set(expected))
    ranges = [[clip.source_range for clip in t] for t in (*timeline.tracks, *conformed.tracks)]
    assert all(len(each) == 2 and each == ranges[0] for each in ranges)
    assert [len(clip.markers) for clip in timeline.tracks[0]] == [1, 1]
