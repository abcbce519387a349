"""Time feature extraction on one device, in one process and in several, and decoding alone."""

import argparse
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from threading import Barrier

import av
from av.codec.hwaccel import HWAccel

from analysis.core.feature_settings import FeatureSettings
from analysis.decoding.probe import probe_media
from analysis.features.extract import FeatureExtractor
from benchmarks.tables import print_table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--encoders", type=Path, help="a folder to load the encoders from")
    parser.add_argument("--processes", type=int, nargs="+", default=[1, 2, 4])
    args = parser.parse_args()
    print("Multiples of real time\n")
    headings = ("File", "Decoding, CPU", "NVDEC", *(f"Extraction × {n}" for n in args.processes))
    print_table(headings, (_measure_file(path, args) for path in args.files))


def _measure_file(path: Path, args: argparse.Namespace) -> list[str]:
    duration_s = probe_media(path).declared_s or 0
    times_s = [_time_decoding(path, None), _time_decoding(path, HWAccel("cuda", None, False))]
    context = multiprocessing.get_context("spawn")
    for count in args.processes:
        with context.Manager() as manager, ProcessPoolExecutor(count, context) as pool:
            barrier = manager.Barrier(count)
            futures = [pool.submit(_time_extraction, path, args, barrier) for _ in range(count)]
            times_s.append(max(future.result() for future in futures) / count)
    return [f"`{path.name}`", *(f"{duration_s / each:.0f}" if each else "none" for each in times_s)]


def _time_decoding(path: Path, accelerator: HWAccel | None) -> float | None:
    """Return None if `accelerator` can't decode the file."""
    started_at = time.perf_counter()
    try:
        with av.open(path, hwaccel=accelerator) as container:
            container.streams.video[0].cctx.thread_type = "AUTO"
            for _ in container.decode(video=0):
                pass
    except av.FFmpegError, RuntimeError:
        return None
    return time.perf_counter() - started_at


def _time_extraction(path: Path, args: argparse.Namespace, barrier: Barrier) -> float:
    extractor = FeatureExtractor(FeatureSettings(), args.encoders, args.device)
    barrier.wait()
    started_at = time.perf_counter()
    extractor.extract(path)
    return time.perf_counter() - started_at


if __name__ == "__main__":
    main()
