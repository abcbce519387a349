"""Write the fixture of a release, through the commands and the API of that release.

    git worktree add /tmp/release COMMIT
    PYTHONPATH=/tmp/release .venv/bin/python -P tests/released/make.py tests/released/format-N

It works under /srv/mediaindex-fixture, because the backup records the paths. A fixture is written
once, and never again.
"""

import json
import shutil
import sys
from pathlib import Path

import numpy as np

from tests.support import media
from tests.support.installation import Installation, wait_until

ROOT = Path("/srv/mediaindex-fixture")
DURATION_S = 30
SHOT_TIMES_S = (3, 13, 23)
MOVIE_COUNT = 7
# The last movie has edits that dropped flagged time in format 1, and is checked separately.
UNCHANGED_IDS = range(1, MOVIE_COUNT)
MOVIE_PATHS = ("", "timeline/", "review/", "history/")
SITE_PATHS = (
    *("account/tokens/", "concepts/", "label-imports/", "label-imports/1/labels/", "models/"),
    *("models/fusion-2/labels/", "production/log/", "webhooks/", "webhooks/1/deliveries/"),
    "search/?dialogue=gate",
)


def write_movie(path, seed):
    """Write three shots, each with three synthetic gunshots over a constant tone."""
    frames = np.concatenate([media.make_pan_frames(10 * seed + n, 250, 0.1) for n in range(3)])[
        :, ::2, ::2
    ]
    gunshot_gate = "+".join(f"between(t,{start_s},{start_s + 2.9})" for start_s in SHOT_TIMES_S)
    audio_expression = (
        f"0.005*sin({1000 + 100 * seed}*t)+({gunshot_gate})*exp(-7*mod(t,1))*(2*random(0)-1)"
    )
    source = f"aevalsrc='{audio_expression}':s=48000:d={DURATION_S},lowpass=2500"
    options = (
        "-f",
        "lavfi",
        "-i",
        source,
        "-c:a",
        "libopus",
        "-b:a",
        "32k",
        "-timecode",
        "10:00:00:00",
    )
    media.write_video(path, frames, *options)


class FixtureApiClient:
    def __init__(self, server, token):
        self.server, self.token = server, token

    def call(self, path, **body):
        return json.loads(self.server.request(f"/api/{path}", self.token, body or None))

    def submit_decision(self, movie_id, index, **edits):
        scene = self.call(f"movies/{movie_id}/review/")["scenes"][index]
        return self.call(f"scenes/{scene['id']}/decide/", revision=scene["revision"], **edits)


def submit_reviews(client):
    client.submit_decision(
        1, 0, verdict="confirmed", concepts=["gunshots"], severity="strong", note="Żółć"
    )
    trimmed = client.submit_decision(1, 1, verdict="acceptable", concepts=[])
    client.submit_decision(1, 1, end_s=trimmed["end_s"] - 0.2, note="Two\nlines")
    client.submit_decision(1, 2, verdict="rejected", concepts=[])
    client.call("movies/1/scenes/", start_s=28.6, end_s=29.6, concepts=["blood", "stripes"])
    client.call("movies/1/sign-off/", revision=client.call("movies/1/review/")["revision"])

    first, *others = client.call(f"movies/{MOVIE_COUNT}/review/")["scenes"]
    client.submit_decision(MOVIE_COUNT, 0, verdict="confirmed")
    client.submit_decision(MOVIE_COUNT, 0, end_s=others[-1]["end_s"])
    client.submit_decision(MOVIE_COUNT, 0, end_s=first["end_s"])
    revision = client.call(f"movies/{MOVIE_COUNT}/review/")["revision"]
    client.call(f"movies/{MOVIE_COUNT}/sign-off/", revision=revision)


def write_labels(path):
    rows = ["file,start,end,concept,present,exhaustive"]
    for index in range(2, MOVIE_COUNT + 1):
        rows += [f"films/{index}.mkv,{s},{s + 3},violence,yes,yes" for s in SHOT_TIMES_S]
    path.write_text("\n".join(rows))


def make_fixture(installation, output_directory):
    media_directory = ROOT / "films"
    media_directory.mkdir()
    for index in range(1, MOVIE_COUNT + 1):
        write_movie(media_directory / f"{index}.mkv", index)
    (media_directory / "1.en.srt").write_text(
        "1\n00:00:04,000 --> 00:00:06,000\nOpen the gate, André.\n"
    )
    (ROOT / "titles.csv").write_text("File,Title,Year,Director\n1.mkv,L’Été,1968,A. Nobody\n")
    write_labels(ROOT / "labels.csv")

    client = FixtureApiClient(
        installation.start("serve", "--port", 0), installation.create_token("admin")
    )
    installation.run_checked("webhooks", "add", "http://127.0.0.1:9/hook")
    installation.run_checked("library", "add", media_directory, "--every", 0, "--wait")
    installation.run_checked("catalogue", "import", ROOT / "titles.csv")
    installation.run_checked("concepts", "add", "Stripes", "coloured stripes", "--wait")
    submit_reviews(client)
    installation.run_checked("labels", "import", ROOT / "labels.csv")
    for kind in ("fusion", "audio-svm"):
        installation.run_checked("train", "--kind", kind, "--wait")
    client.server.stop()

    client.server = installation.start("serve", "--port", 0, "--no-worker")
    wait_until(lambda: "mediaindex is at" in client.server.output)
    paths = [f"movies/{n}/{path}" for n in UNCHANGED_IDS for path in MOVIE_PATHS]
    responses = {path: client.call(path) for path in (*paths, *SITE_PATHS)}
    output_directory.mkdir()
    installation.run_checked("backup", output_directory / "backup")
    installation.run_checked("models", "export", "fusion-2", output_directory)

    tracks = {}
    for name in ("audio-svm-1", "fusion-2", "fusion-1"):
        installation.run_checked("models", "promote", name, "--reason", "fixture", "--wait")
        tracks[name] = client.call("movies/2/timeline/")["tracks"]
    (secret,) = installation.execute_sql("SELECT secret FROM mediaindex_webhook")[0]
    expected = {"token": client.token, "secret": secret, "responses": responses, "tracks": tracks}
    (output_directory / "expected.json").write_text(json.dumps(expected) + "\n")
    shutil.copy(media_directory / "2.mkv", output_directory / "film.mkv")


if __name__ == "__main__":
    ROOT.mkdir()
    installation = Installation(ROOT, {"MEDIAINDEX_SETTLE_TIME": "0"})
    try:
        make_fixture(installation, Path(sys.argv[1]).resolve())
    finally:
        installation.stop()
        shutil.rmtree(ROOT)
