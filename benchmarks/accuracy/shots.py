"""Shot changes beside PySceneDetect's detectors: on annotated clips, and on an edit of a movie."""

import csv
import subprocess
import tempfile
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import av
import numpy as np
import scenedetect

from analysis.decoding.decode import Decoder
from analysis.decoding.frames import ScaledFrame
from analysis.decoding.probe import probe_media
from analysis.shots.stream import ShotDetector
from benchmarks.tables import print_table

type FrameRange = tuple[int, int]
"""Its first and last frame; they are the same for a cut."""

TOLERANCE_FRAMES = 2
_WIDTH, _HEIGHT, _SHOT_FRAMES = 384, 216, 90
_DETECTORS = ("Adaptive", "Content", "Hash", "Histogram")
# FFmpeg filters. None of them moves a change by more than a frame.
_DEGRADATIONS = {
    "Grain and flicker": (
        "hue=s=0,eq=brightness='0.12*(random(0)-0.5)':eval=frame,noise=c0s=25:c0f=t"
    ),
    "15% of the contrast": (
        "lutyuv=y='16+(val-16)*0.15':u='128+(val-128)*0.15':v='128+(val-128)*0.15'"
    ),
    "Cuts between fields": (
        "fps=50,trim=start_frame=1,setpts=PTS-STARTPTS,tinterlace=interleave_top"
    ),
}


def main() -> None:
    parser = ArgumentParser(prog="python -m benchmarks.accuracy.shots", description=__doc__)
    parser.add_argument("clips", type=Path, help="a directory of clips, each with a CSV of changes")
    parser.add_argument("film", type=Path, help="a long film to make an edit from")
    print_report(**vars(parser.parse_args()))


def print_report(clips: Path, film: Path) -> None:
    detectors: dict[str, Callable[[Path], list[int]]] = {"mediaindex": _detect_with_mediaindex}
    detectors |= {
        f"`{name}Detector`": partial(_detect_with_scenedetect, name) for name in _DETECTORS
    }
    with tempfile.TemporaryDirectory() as directory:
        annotated = {
            table.with_suffix(".mp4"): _read_annotations(table) for table in clips.glob("*.csv")
        }
        edit = Path(directory, "edit.mp4")
        edited = {edit: _write_edit(edit, film, seed=0)}
        print_table(
            ("F1", "Annotated clips", "Generated edit"),
            (
                (name, _compute_f1(find, annotated), _compute_f1(find, edited))
                for name, find in detectors.items()
            ),
        )
        degraded = {
            name: partial(_find_in_degraded_copy, filters, Path(directory, "degraded.mp4"))
            for name, filters in _DEGRADATIONS.items()
        }
        print_table(
            ("F1 of mediaindex, by degradation", "Annotated clips", "Generated edit"),
            (
                (name, _compute_f1(find, annotated), _compute_f1(find, edited))
                for name, find in degraded.items()
            ),
        )


def _find_in_degraded_copy(filters: str, copy: Path, path: Path) -> list[int]:
    options = ("-an", "-vf", filters, "-preset", "superfast", "-y")
    subprocess.run(["ffmpeg", "-v", "error", "-i", path, *options, copy], check=True)
    return _detect_with_mediaindex(copy)


def _detect_with_mediaindex(path: Path) -> list[int]:
    detector = ShotDetector()
    frames = (
        decoded for decoded in Decoder(path, probe_media(path)) if isinstance(decoded, ScaledFrame)
    )
    transitions = [transition for frame in frames for _, transition in detector.add(frame)]
    transitions += [transition for _, transition in detector.flush()]
    return [frame for frame, transition in enumerate(transitions) if transition and frame]


def _detect_with_scenedetect(name: str, path: Path) -> list[int]:
    scenes = scenedetect.detect(str(path), getattr(scenedetect, f"{name}Detector")())
    return [start.frame_num for start, _ in scenes[1:]]


def _compute_f1(find: Callable[[Path], list[int]], clips: dict[Path, list[FrameRange]]) -> str:
    hits = total = 0
    for path, changes in clips.items():
        found = find(path)
        total += len(found) + len(changes)
        for first, last in changes:
            if near := [
                at for at in found if first - TOLERANCE_FRAMES <= at <= last + TOLERANCE_FRAMES
            ]:
                found.remove(near[0])
                hits += 1
    return f"{2 * hits / total:.3f}"


def _read_annotations(table: Path) -> list[FrameRange]:
    with table.open() as file:
        return [(int(row["first_frame"]), int(row["last_frame"])) for row in csv.DictReader(file)]


def _write_edit(path: Path, film: Path, seed: int) -> list[FrameRange]:
    """Camera moves over stills of `movie`, joined by cuts, dissolves and fades, with flashes."""
    random = np.random.default_rng(seed)
    stills = list(_iter_stills(film))
    shots = (
        _synthesize_shot(stills[index], random) for index in random.permutation(len(stills))[:60]
    )
    frames, changes = list(next(shots)), []
    for shot in shots:
        kind, length = random.choice(("cut", "dissolve", "fade")), int(random.integers(6, 26))
        ramp = np.linspace(0, 1, length + 2)[1:-1, None, None, None]
        if kind == "cut":
            changes.append((len(frames), len(frames)))
        elif kind == "dissolve":
            changes.append((len(frames) - length, len(frames)))
            frames[-length:] = (frames[-length:] * (1 - ramp) + shot[:length] * ramp).astype("u1")
            shot = shot[length:]  # noqa: PLW2901
        else:
            changes.append((len(frames) - length, len(frames) + length))
            frames[-length:] = (frames[-length:] * (1 - ramp)).astype("u1")
            shot[:length] = shot[:length] * ramp
        frames += list(shot)
    source = ("-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{_WIDTH}x{_HEIGHT}", "-i", "-")
    command: Sequence[str | Path] = ["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", path]
    subprocess.run(command, input=np.stack(frames).tobytes(), check=True)
    return changes


def _iter_stills(film: Path) -> Iterator[np.ndarray]:
    with av.open(film) as container:
        for frame in islice(container.decode(video=0), 0, None, 180):
            still = frame.to_ndarray(width=2 * _WIDTH, height=_HEIGHT * 3 // 2, format="rgb24")
            if still.std(axis=(0, 1)).mean() > 20:
                yield still


def _synthesize_shot(still: np.ndarray, random: np.random.Generator) -> np.ndarray:
    speeds = np.full(_SHOT_FRAMES, random.uniform(0, 1.5))
    if random.random() < 0.3:
        speeds[38:52] = random.uniform(10, 22) * np.hanning(14) * 1.6
    lefts, top = speeds.cumsum().astype(int).clip(max=_WIDTH), random.integers(_HEIGHT // 2)
    shot = np.stack([still[top : top + _HEIGHT, left : left + _WIDTH] for left in lefts])
    if random.random() < 0.3:
        flash = shot[random.integers(30, 58) :][: random.integers(1, 4)]
        flash[:] = (flash + random.uniform(70, 220)).clip(max=255)
    return shot


if __name__ == "__main__":
    main()
