"""Time searches as complete HTTP requests to the server.

    python -m benchmarks.search --home DIR [--features DIR] [--only filters|dialogue|pictures]

The catalogues are built under --home on the first run, and reused afterwards.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from unittest import mock
from urllib.parse import urlencode

import numpy as np

from benchmarks import machine

FILTERS = {
    "segments": [
        "",
        "min_violence=0.9",
        "none=screams,fights",
        "min_length=60",
        "max_violence=0.6",
    ],
    "a concept": ["concept=gore", "concept=fire", "concept=screams", "concept=screams:0.2"],
    "all of": [
        *("concept=screams,fights", "concept=screams,fights,firearms", "concept=screams,gore"),
        *("concept=screams,fights,firearms,fire", "concept=fire&min_violence=0.95"),
    ],
    "any of": [
        *("any=fire,explosions", "any=gore,carchase&min_violence=0.5"),
        "any=blood,carchase,coldarms,explosions,fights,fire,firearms,gore,gunshots,screams",
    ],
    "none of": [
        *("concept=fights&none=blood,gore", "unit=shot&none=screams:0.2,fights:0.2,fire:0.2"),
        *("max_violence=0.1&none=gunshots", "concept=gore&any=fire,blood&none=screams"),
    ],
    "ranges": [
        *("min_violence=0", "min_violence=0.3&max_violence=0.4", "unit=shot&min_length=45"),
        *("unit=shot&min_length=15", "concept=fights&max_length=1"),
    ],
    "film fields": [
        *("title=cafe+elan", "title=harbour+1234&unit=shot", "identifier=prg-77&concept=fire"),
        *("collection=drama&concept=fights", "collection=series+7&unit=shot", "film=5"),
        *("min_year=1980&max_year=1989&concept=blood", "year=2001&concept=screams,fights"),
    ],
    "review": [
        *("review=confirmed", "review=unreviewed", "review=rejected&concept=fights"),
        *("review=acceptable&unit=shot", "signed_off=yes", "signed_off=no&concept=fire"),
    ],
    "films": ["unit=film", "unit=film&concept=gore&none=carchase:0.9", "unit=film&title=night"],
    "deep pages": [
        *("min_violence=0&after=0.01_25000000", "concept=screams:0.2&after=0.21_1"),
        *(
            "after=0.51_1",
            "any=fire,fights,blood&after=0.55_1",
            "concept=screams,fights&after=0.6_1",
        ),
    ],
}
DIALOGUE = [
    *("dialogue=w15000", "dialogue=w300", "dialogue=w20", "dialogue=w1", "dialogue=w2+w9"),
    *("dialogue=w300&concept=fights", "dialogue=w300&unit=segment", "dialogue=w300&unit=film"),
]
DIALOGUE_SYNTAX = [
    *("dialogue=w300+OR+w301", "dialogue=w123*", "dialogue=%22w2+w9%22", "concept=threats"),
    *("dialogue=w5", "dialogue=w80", "dialogue=w1&unit=film", "dialogue=w1&unit=segment"),
]
SIMILARITY_FILTERS = [
    *("concept=fights", "concept=gore", "none=fire,blood", "collection=drama", "film=5"),
    *("unit=segment", "unit=film"),
]
ADMIN = [
    *("movie/", "movie/?q=cafe", "movie/?concept=gore&score=0.8", "location/", "result/", "track/"),
    *("shot/", "shot/?p=100", "shot/?concept=gore", "shot/?concept=screams&score=0.2"),
    *("shot/?score=0.9", "shotscore/", "segment/", "scene/", "scene/?state__exact=rejected"),
]
EXPORTS = [
    *(f"movies/5/export/{name}/" for name in ("csv", "json", "edl", "avid", "otio", "vtt")),
    *(f"search/export/{name}/?concept=carchase" for name in ("csv", "json", "edl", "otio")),
]


class TimingClient:
    def __init__(self, url: str, cookies: str, verbose: bool) -> None:
        self.url, self.cookies, self._verbose = url, cookies, verbose
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path: str) -> bytes:
        request = urllib.request.Request(self.url + path, headers={"Cookie": self.cookies})
        with self._opener.open(request) as response:
            return response.read()

    def time_requests(self, paths: list[str], rounds: int) -> np.ndarray:
        """Return the durations in milliseconds, with shape (rounds, paths)."""
        durations_ms = np.zeros((rounds, len(paths)))
        for round_, index in np.ndindex(durations_ms.shape):
            started_at = time.perf_counter()
            self.get(paths[index])
            durations_ms[round_, index] = (time.perf_counter() - started_at) * 1000
        if self._verbose:
            for path, column in zip(paths, durations_ms.T, strict=True):
                print(f"    {column.min():6.0f} at best  /{path}")
        return durations_ms


@contextmanager
def serve_catalogue(
    home: Path, shots: int, vectors: np.ndarray | None, verbose: bool
) -> Iterator[TimingClient]:
    os.environ["MEDIAINDEX_HOME"] = str(home)
    os.environ.pop("DATABASE_URL", None)
    from mediaindex.cli import runtime

    with runtime.open_installation():
        from django.test import Client

        from benchmarks import catalogue
        from mediaindex.models import User
        from mediaindex.web import server

        catalogue.build_catalogue(shots, vectors)
        client = Client()
        client.force_login(User.objects.get(username=catalogue.USERNAME))
        cookies = "; ".join(f"{name}={item.value}" for name, item in client.cookies.items())
        with (
            server.open_listener("127.0.0.1", 0) as port,
            server.serve_in_background(port, "127.0.0.1") as url,
        ):
            yield TimingClient(url, cookies, verbose)


def print_timings(name: str, durations_ms: np.ndarray) -> None:
    median, p95 = np.percentile(durations_ms, (50, 95))
    print(
        f"{name:<34}{durations_ms.size:>9}{median:>9.0f}{p95:>9.0f}{durations_ms.max():>9.0f}",
        flush=True,
    )


def print_heading(text: str) -> None:
    print(f"\n{text:<34}{'requests':>9}{'median':>9}{'95%':>9}{'worst':>9}  (ms)")


def time_filters(args: argparse.Namespace) -> None:
    with serve_catalogue(args.home / "filters", args.shots, None, args.verbose) as client:

        def time_after_warmup(paths: list[str]) -> np.ndarray:
            return client.time_requests(paths, args.rounds + 1)[1:]

        print_heading(f"{args.shots:,} shots")
        for interface, path in (("page", "?"), ("API", "api/search/?")):
            durations_ms = {
                name: time_after_warmup([path + q for q in queries])
                for name, queries in FILTERS.items()
            }
            for name, times in durations_ms.items():
                print_timings(f"{interface}: {name}", times)
            filters_ms = np.hstack(list(durations_ms.values()))
            dialogue_ms = time_after_warmup([path + q for q in DIALOGUE])
            print_timings(f"{interface}: ALL FILTERS", filters_ms)
            print_timings(f"{interface}: dialogue", dialogue_ms)
            ratio = np.percentile(dialogue_ms, 95) / np.percentile(filters_ms, 95)
            print(f"{interface}: dialogue over filters, at the 95th percentile: {ratio:.1f}")
            print_timings(
                f"{interface}: dialogue syntax",
                time_after_warmup([path + q for q in DIALOGUE_SYNTAX]),
            )
        if args.only == "dialogue":
            return
        print_timings(
            "admin's lists", time_after_warmup([f"admin/mediaindex/{path}" for path in ADMIN])
        )
        print_timings(
            "export of a film", time_after_warmup([f"api/{path}" for path in EXPORTS[:6]])
        )

        hit_count = len(json.loads(client.get(f"api/{EXPORTS[7]}"))["hits"])
        for path in EXPORTS[6:]:
            print_timings(
                f"export of {hit_count:,} hits: {path.split('/')[2]}",
                client.time_requests([f"api/{path}"], 1),
            )
        print_timings(
            "command",
            np.array([time_search_command("--concept", "fire", "--json") for _ in range(5)]),
        )


def time_similarity_search(args: argparse.Namespace, shot_count: int) -> dict[str, float]:
    """Return the median milliseconds of each kind of request."""
    real_vectors = load_real_vectors(args.home / "real-vectors.npy", args.features)
    texts = Path(__file__).with_name("descriptions.txt").read_text().splitlines()[:: args.stride]
    home, medians_ms = args.home / f"pictures-{shot_count}", {}
    with serve_catalogue(home, shot_count, real_vectors, args.verbose) as client:
        from mediaindex.models import Shot
        from mediaindex.search import embedder

        print_heading(f"{shot_count:,} embeddings, {len(real_vectors):,} real")
        print_timings("loading the text encoder", client.time_requests(["api/search/?text=a"], 1))
        shot_ids = list(Shot.objects.order_by("id").values_list("id", flat=True)[: len(texts)])
        for name, values in (("text", texts), ("like", shot_ids)):
            plain = [urlencode({name: value}) for value in values]
            filtered = list(map("&".join, zip(plain, cycle(SIMILARITY_FILTERS), strict=False)))
            for kind, queries in ((name, plain), (f"{name}, filtered", filtered)):
                for interface, path in (("page", "?"), ("API", "api/search/?")):
                    embedder.embed_text.cache_clear()  # so that every request embeds its text
                    durations_ms = client.time_requests([path + each for each in queries], 1)
                    print_timings(f"{interface}: {kind}", durations_ms)
                    medians_ms[f"{interface}: {kind}"] = float(np.median(durations_ms))
                recalls = [measure_recall(client, query) for query in queries]
                print(f"  of the exact top 20: {np.mean(recalls):.1%}, at worst {min(recalls):.0%}")
        print_timings(
            "command, beside the server",
            np.array([time_search_command(text) for text in texts[:3]]),
        )
    return medians_ms


def measure_recall(client: TimingClient, query: str) -> float:
    """Compare the API's first 20 hits with the same search on the full embeddings alone."""
    from mediaindex.search import similarity

    def list_hits() -> set[int]:
        return {
            hit["id"] for hit in json.loads(client.get(f"api/search/?limit=20&{query}"))["results"]
        }

    found = list_hits()
    # With no codes, the shortlist holds the exact nearest shots.
    with mock.patch.object(similarity, "get_projection", return_value=None):
        expected = list_hits()
    return len(found & expected) / len(expected)


def load_real_vectors(cache_path: Path, features: Path | None) -> np.ndarray:
    """Return the distinct frame embeddings under `features`, cached at `cache_path`."""
    from analysis.features.record import Features

    if not cache_path.exists():
        if features is None:
            sys.exit(
                "Give --features: a directory of feature files, such as a home's storage/movies."
            )
        paths = (p for p in sorted(features.rglob("*")) if p.suffix in ("", ".safetensors"))
        stored = (Features.from_bytes(path.read_bytes()) for path in paths if _has_data(path))
        frames = np.vstack([each.video.values for each in stored if len(each.video.values)])
        np.save(cache_path, np.random.default_rng(0).permutation(np.unique(frames, axis=0)))
    return np.load(cache_path)


def _has_data(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def time_search_command(*arguments: str) -> float:
    started_at = time.perf_counter()
    command = [sys.executable, "-m", "mediaindex", "search", *arguments]
    subprocess.run(command, check=True, capture_output=True)
    return (time.perf_counter() - started_at) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--home", type=Path, required=True, help="takes about 7 GB")
    parser.add_argument("--features", type=Path, help="where real embeddings come from")
    parser.add_argument(
        "--only", choices=["filters", "dialogue", "pictures"], help="dialogue is part of filters"
    )
    parser.add_argument("--shots", type=int, default=3_000_000)
    parser.add_argument("--vectors", type=int, nargs=2, default=(100_000, 1_000_000))
    parser.add_argument("--stride", type=int, default=1, help="use every Nth description")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--verbose", action="store_true", help="a line for each request")
    args = parser.parse_args()
    args.home.mkdir(parents=True, exist_ok=True)
    print(machine.describe_machine(), flush=True)
    if args.only != "pictures":
        _call_in_process(time_filters, args)
    if args.only in (None, "pictures"):
        small, large = (_call_in_process(time_similarity_search, args, n) for n in args.vectors)
        print("\nMedian time of the large catalogue over the small:")
        for name, small_ms in small.items():
            print(f"{name:<34}{large[name] / small_ms:>9.1f}")


def _call_in_process[T](function: Callable[..., T], *arguments: object) -> T:
    """Django's database settings are fixed for the life of a process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


if __name__ == "__main__":
    main()
