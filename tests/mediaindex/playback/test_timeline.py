"""The timeline API."""

import base64

from tests.support.movies import add_movie


def test_the_timeline_distinguishes_not_analysed_from_zero(admin_client, version):
    movie = add_movie("a.mxf", version, [{"fire": 0.499}, {"fire": None}, {"fire": 0.001}])
    timeline = admin_client.get(f"/api/movies/{movie.id}/timeline/").json()
    (fire,) = (track for track in timeline["tracks"] if track["name"] == "fire")
    assert list(base64.b64decode(fire["values"])) == [49] * 4 + [255] * 4 + [0] * 4
    assert (timeline["shots_s"], timeline["stills_ms"]) == ([0, 2, 4], [500, 2500, 4500])
    assert timeline["not_analysed"] == {"picture": [], "sound": [[0, 6]]}
