"""Time the page of a three-hour movie, and the delay from a seek to playback.

    python -m benchmarks.film_page --home DIR [MASTER...]

The movies are added to the catalogue that `benchmarks.search` builds under the same --home.
"""

import argparse
import io
import shutil
import subprocess
import sys
import tempfile
import time
from http.cookies import SimpleCookie
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

from analysis.decoding.filmstrip import FilmstripWriter
from benchmarks import machine
from benchmarks.search import print_heading, print_timings, serve_catalogue

# Exceeds the server's filmstrip cache, so that every request misses it.
LONG_MOVIE_COUNT = 10
SHOT_COUNT = 2500
STILL_RATE_HZ = 0.6
SEEK_COUNT = 10
PLAYBACK_DURATION_S = 20

_WAIT_UNTIL_PLAYING = """async video => {
    const from = video.currentTime;
    while (video.seeking || video.currentTime < from + 0.01) {
        const fault = document.querySelector("#fault:not([hidden]) p");
        if (fault) throw new Error(fault.textContent);
        await new Promise(requestAnimationFrame);
    }
}"""
_COUNT_STALLS = f"""async video => {{
    let stalls = 0;
    video.addEventListener("waiting", () => stalls++);
    await new Promise((done) => setTimeout(done, {PLAYBACK_DURATION_S * 1000}));
    return stalls;
}}"""


def ensure_long_movies() -> list[Any]:
    from benchmarks import catalogue
    from benchmarks import movies as benchmarks_movies
    from mediaindex import models
    from mediaindex.core import storage

    user = models.User.objects.get(username=catalogue.USERNAME)
    for index in range(models.Movie.objects.filter(collection="Long").count(), LONG_MOVIE_COUNT):
        movie = benchmarks_movies.add_synthetic_movie(10_000 + index, SHOT_COUNT, user)
        models.Movie.objects.filter(id=movie.id).update(collection="Long")
        # Use the still count of a fast-cut movie, since the page lists every still.
        times_ms = {round((shot.start_s + 0.2) * 1000) for shot in movie.shots.all()}
        extra_count = int(movie.duration_s * STILL_RATE_HZ) - len(times_ms)
        times_ms.update(np.linspace(0, movie.duration_s * 1000, extra_count, dtype=int).tolist())
        with FilmstripWriter(file := io.BytesIO()) as writer:
            for time_ms in sorted(times_ms):
                writer.add(time_ms / 1000, Image.new("L", (16, 9), 90))
        storage.save_file(storage.get_filmstrip_name(movie.checksum), file.getvalue())
    return list(models.Movie.objects.filter(collection="Long"))


def time_pages(client: Any, rounds: int) -> None:
    from benchmarks import catalogue
    from mediaindex.models import User
    from mediaindex.review import decisions, history

    movies = ensure_long_movies()
    hours = np.mean([movie.duration_s for movie in movies]) / 3600
    scenes = np.mean([movie.scenes.count() for movie in movies])
    print_heading(f"{hours:.1f} h, {SHOT_COUNT} shots, {scenes:.0f} scenes")
    client.get(f"films/{movies[-1].id}/")
    for name, path in (
        ("FILM PAGE", "films/{}/"),
        ("report", "films/{}/report/"),
        ("API: review", "api/movies/{}/review/"),
        ("API: timeline", "api/movies/{}/timeline/"),
    ):
        print_timings(
            name, client.time_requests([path.format(movie.id) for movie in movies], rounds)
        )
    stages = [f"review/?stage={stage}" for stage in ("to_review", "to_sign", "signed")]
    print_timings("review queue", client.time_requests([*stages, "review/?after=0.8_1"], rounds))

    user, durations_ms = User.objects.get(username=catalogue.USERNAME), []
    for scene in movies[0].scenes.order_by("start_s")[:20]:
        started_at = time.perf_counter()
        decisions.save_decision(scene, scene.revision, user, verdict="confirmed")
        durations_ms.append((time.perf_counter() - started_at) * 1000)
        decisions.undo_change(history.find_undoable_changes(movies[0], user)[0], user)
    print_timings("a decision (without HTTP)", np.array(durations_ms))


def time_playback(client: Any, masters: list[Path]) -> None:
    from django.conf import settings

    from mediaindex.models import Location

    command = [sys.executable, "-m", "mediaindex", "ingest", "--wait", *map(str, masters)]
    subprocess.run(command, check=True, capture_output=True)
    ids = {path: Location.objects.get(path=path).movie_id for path in masters}
    print_heading("Click to moving picture, uncached")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as cache:
        settings.PLAYBACK_CACHE_DIR = Path(cache)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Network.enable")
        devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})
        page.context.add_cookies(
            [
                {"name": name, "value": cookie.value, "url": client.url}
                for name, cookie in SimpleCookie(client.cookies).items()
            ]
        )
        stalls = {}
        for path, movie_id in ids.items():
            print_timings(
                path.name, time_seeks(page, f"{client.url}films/{movie_id}/?t=0", Path(cache))
            )
            page.keyboard.press("Home")
            page.locator("video").evaluate(_WAIT_UNTIL_PLAYING)
            stalls[path.name] = page.locator("video").evaluate(_COUNT_STALLS)
    print(
        f"\nStalls in {PLAYBACK_DURATION_S} s of playing:",
        *(f"{k} {n};" for k, n in stalls.items()),
    )


def time_seeks(page: Page, url: str, cache: Path) -> np.ndarray:
    """Time seeks during playback, where each competes with the prefetch of the last position."""
    page.goto(url)
    page.keyboard.press("l")
    page.locator("video").evaluate(_WAIT_UNTIL_PLAYING)
    box = page.get_by_role("slider").bounding_box()
    assert box
    durations_ms = []
    for fraction in (
        np.random.default_rng(0).permutation(np.linspace(0.1, 0.95, SEEK_COUNT)).tolist()
    ):
        for chunk in cache.glob("*.mp4"):
            chunk.unlink()
        started_at = time.perf_counter()
        page.mouse.click(box["x"] + fraction * box["width"], box["y"] + 5)
        page.locator("video").evaluate(_WAIT_UNTIL_PLAYING)
        durations_ms.append((time.perf_counter() - started_at) * 1000)
        page.goto(url)  # clears the browser's buffer
        page.keyboard.press("l")
        page.locator("video").evaluate(_WAIT_UNTIL_PLAYING)
    return np.array(durations_ms)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("masters", nargs="*", type=Path, metavar="MASTER")
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--shots", type=int, default=3_000_000, help="in the whole catalogue")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    args.home.mkdir(parents=True, exist_ok=True)
    print(machine.describe_machine(), flush=True)
    with serve_catalogue(args.home / "filters", args.shots, None, verbose=False) as client:
        time_pages(client, args.rounds)
        if args.masters:
            time_playback(client, [path.resolve() for path in args.masters])


if __name__ == "__main__":
    main()
