"""Time clips, cuts, dialogue and packages at a usual size and at ten times that.

    python -m benchmarks.scaling FILM

FILM has sound and lasts at least 150 s.
"""

import argparse
import shutil
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from benchmarks import machine
from benchmarks.indexing import run_warm_worker
from benchmarks.tables import print_table
from tests.support import packages
from tests.support.installation import Installation, wait_until
from tests.support.media import run_ffmpeg
from tests.support.stored_features import add_movie_with_features

type Action = Callable[[], object]
# Takes a size, sets up what must not be timed, and returns what is timed.
type Case = Callable[[int], Action]


class Cases:
    def __init__(self, installation: Installation, film: Path) -> None:
        from django.test import Client

        from mediaindex.models import User

        self._installation, self._film, self._directory = installation, film, installation.directory
        self._client = Client(headers={"host": "localhost"})
        self._client.force_login(User.objects.create_superuser("benchmark"))
        self._movie_id = self._ingest(film)
        self._captioned_ids: dict[int, int] = {}

    def list_cases(self) -> list[tuple[str, int, Case]]:
        return [
            ("Clip, command: seconds", 6, self._prepare_clip_command),
            ("Clip, API: seconds", 6, self._prepare_clip_request),
            ("Cut preview, one chunk: joins", 2, self._prepare_preview),
            *(
                (f"{name}: minutes of film", 18, partial(self._prepare_movie_page, url))
                for name, url in [
                    ("Cut page", "/films/{}/cut/"),
                    ("Cut proposal, API", "/api/movies/{}/cut/proposal/?rating=12"),
                ]
            ),
            ("Indexing captions: lines", 1500, self._prepare_captions),
            ("Transcript panel, API: lines", 1500, partial(self._prepare_lines, "lines")),
            ("SRT export: lines", 1500, partial(self._prepare_lines, "export/srt")),
            ("Indexing one file: seconds", 15, self._prepare_file),
            ("Indexing it as HLS: segments", 15, self._prepare_hls),
            ("Finding an image sequence: frames", 15_000, self._prepare_sequence),
        ]

    def _request(self, url: str) -> Action:
        return partial(self._get, url)

    def _get(self, url: str) -> Any:
        response = self._client.get(url)
        assert response.status_code == 200, url
        response.getvalue()
        return response

    def _ingest(self, path: Path) -> int:
        from mediaindex.models import Movie

        self._installation.run_checked("ingest", "--wait", path)
        return Movie.objects.latest("id").id

    def _write_excerpt(self, name: str, duration_s: int) -> Path:
        path = self._directory / f"{name}.mkv"
        options = ("-t", duration_s, "-r", packages.RATE, "-metadata", f"title={name}")
        run_ffmpeg("-i", self._film, *options, "-preset", "ultrafast", path)
        return path

    def _prepare_clip_command(self, duration_s: int) -> Action:
        output = self._directory / f"clip-{duration_s}.mp4"
        run = self._installation.run_checked
        return partial(run, "clip", "range", output, self._movie_id, 1, 1 + duration_s)

    def _prepare_clip_request(self, duration_s: int) -> Action:
        body = {"movie": self._movie_id, "start_s": 2, "end_s": 2 + duration_s}

        def download_clip() -> None:
            clip = self._client.post("/api/clips/", body, "application/json").json()
            self._get(wait_until(lambda: self._get(f"/api/clips/{clip['id']}/").json()["url"]))

        return download_clip

    def _prepare_preview(self, join_count: int) -> Action:
        url, length = f"/api/movies/{self._movie_id}/playback", 40 // join_count
        self._get(f"{url}/0.mp4")  # starts the encoder's process
        ranges = ",".join(f"{150 * i}-{150 * i + length}" for i in range(1, join_count + 1))
        return self._request(f"{url}/excerpt.mp4?frames={ranges}&at=0")

    def _prepare_movie_page(self, url: str, duration_min: int) -> Action:
        from mediaindex.models import Scene

        movie = add_movie_with_features(f"{time.time_ns()}.mxf", duration_min * 60, 0)
        for start_s in range(0, duration_min * 60, 120):
            if not Scene.objects.filter(
                movie=movie, start_s__lt=start_s + 10, end_s__gt=start_s
            ).exists():
                scene = {"start_s": start_s, "end_s": start_s + 10, "verdict": "confirmed"}
                self._client.post(f"/api/movies/{movie.id}/scenes/", scene, "application/json")
        self._get(url.format(self._movie_id))  # loads the templates
        return self._request(url.format(movie.id))

    def _prepare_captions(self, line_count: int) -> Action:
        path = self._write_excerpt(f"captioned-{line_count}", 20)
        times = [f"00:00:{ms // 1000:02}.{ms % 1000:03}" for ms in range(line_count + 1)]
        cues = (f"{times[i]} --> {times[i + 1]}\nThis is line {i}.\n\n" for i in range(line_count))
        path.with_suffix(".en.vtt").write_text(f"WEBVTT\n\n{''.join(cues)}")
        return lambda: self._captioned_ids.update({line_count: self._ingest(path)})

    def _prepare_lines(self, endpoint: str, line_count: int) -> Action:
        from mediaindex.models import Subtitles

        subtitles = Subtitles.objects.get(movie=self._captioned_ids[line_count])
        return self._request(f"/api/subtitles/{subtitles.id}/{endpoint}/")

    def _prepare_file(self, duration_s: int) -> Action:
        return partial(self._ingest, self._write_excerpt(f"file-{duration_s}", duration_s))

    def _prepare_hls(self, segment_count: int) -> Action:
        source = self._directory / f"file-{segment_count}.mkv"
        return partial(self._ingest, packages.write_hls(source.with_suffix(""), source))

    def _prepare_sequence(self, frame_count: int) -> Action:
        (directory := self._directory / f"frames-{frame_count}").mkdir()
        Image.new("RGB", (16, 16)).save(first := directory / "reel.0000000.tif")
        for index in range(1, frame_count):
            shutil.copyfile(first, directory / f"reel.{index:07}.tif")
        self._installation.run_checked("queue", "pause")
        return partial(self._installation.run_checked, "ingest", directory)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("film", type=lambda name: Path(name).resolve())
    args = parser.parse_args()
    with run_warm_worker() as installation:
        installation.use_in_process()
        from mediaindex.cli import runtime

        with runtime.open_installation():
            print(f"{machine.describe_machine()}\n")
            headings = ("Case", "Size", "Time", "At 10 times the size", "Ratio")
            print_table(headings, _time_cases(Cases(installation, args.film)))


def _time_cases(cases: Cases) -> Iterator[list[str]]:
    for name, size, prepare in cases.list_cases():
        small_s, large_s = _time_action(prepare(size)), _time_action(prepare(10 * size))
        yield [
            name,
            f"{size:,}",
            f"{small_s:.2f} s",
            f"{large_s:.2f} s",
            f"{large_s / small_s:.1f}",
        ]


def _time_action(action: Action) -> float:
    started_at = time.perf_counter()
    action()
    return time.perf_counter() - started_at


if __name__ == "__main__":
    main()
