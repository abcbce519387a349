"""Propose the cut that brings a movie within a rating."""

from bisect import bisect, bisect_left
from collections.abc import Iterable, Sequence
from operator import attrgetter

from mediaindex.catalogue import frames
from mediaindex.cuts.assessment import list_remaining_violence
from mediaindex.cuts.editing import Cut
from mediaindex.models import Movie, Rating, Scene
from mediaindex.models.review import SceneState
from mediaindex.ratings import rules
from mediaindex.ratings.rules import ViolentScene

DEFAULT_HANDLE_S = 0.5
MAX_HANDLE_S = 30
SNAP_DISTANCE_S = 1.0
# A shorter piece between two removals, or at an end of the movie, would look like a fault.
MIN_KEPT_S = 0.5


def propose_cut(
    movie: Movie, target: Rating | None, handle_s: float = DEFAULT_HANDLE_S, *, snaps: bool = True
) -> Cut:
    """Remove the confirmed scenes that `target` doesn't allow, or all of them if it is None.

    While too many minutes remain, the most severe and then the longest of the others go too.
    """
    confirmed = movie.scenes.filter(state=SceneState.CONFIRMED).select_related("decision")
    scenes = list(confirmed.order_by("start_s"))
    widener = _RangeWidener(movie, handle_s, snaps)

    def build_cut(removed: Iterable[Scene]) -> Cut:
        ranges = (frames.to_frames(movie, scene.span) for scene in removed)
        return Cut(movie, widener.widen_ranges(ranges), target)

    if not target:
        return build_cut(scenes)
    get_priority = attrgetter("level", "duration_s")
    by_scene = {scene: ViolentScene.from_scene(scene) for scene in scenes}
    allowed = [scene for scene in scenes if rules.is_scene_allowed(target, by_scene[scene])]
    allowed.sort(key=lambda scene: get_priority(by_scene[scene]))
    while True:
        cut = build_cut(by_scene.keys() - allowed)
        if not rules.exceeds_minutes(target, list_remaining_violence(cut, allowed)):
            return cut
        allowed.pop()


class _RangeWidener:
    """Adds handles, and moves ends to nearby shot changes. No end moves into its own range."""

    def __init__(self, movie: Movie, handle_s: float, snaps: bool) -> None:
        timecode = movie.timecode
        self._frame_count = len(frames.get_all_frames(movie))
        self._handle, self._snap_distance, self._min_kept = (
            round(length_s * timecode.rate) for length_s in (handle_s, SNAP_DISTANCE_S, MIN_KEPT_S)
        )
        starts_s = movie.shots.values_list("start_s", flat=True) if snaps else ()
        has_shots = movie.kind == "video"  # a sound file is only split into equal spans
        self._shot_starts = sorted(
            timecode.to_frame(start_s) - timecode.start_frame for start_s in starts_s if has_shots
        )

    def widen_ranges(self, ranges: Iterable[range]) -> list[range]:
        return frames.merge_ranges(map(self._widen_range, ranges), self._min_kept)

    def _widen_range(self, scene: range) -> range:
        starts = self._shot_starts
        first = self._snap_frame(scene.start - self._handle, starts[: bisect(starts, scene.start)])
        end = self._snap_frame(scene.stop + self._handle, starts[bisect_left(starts, scene.stop) :])
        is_near_end = end >= self._frame_count - self._min_kept
        return range(
            first if first > self._min_kept else 0, self._frame_count if is_near_end else end
        )

    def _snap_frame(self, frame: int, candidates: Sequence[int]) -> int:
        index = bisect(candidates, frame)
        neighbours = candidates[max(0, index - 1) : index + 1]
        nearest = min(neighbours, key=lambda start: abs(start - frame), default=frame)
        return nearest if abs(nearest - frame) <= self._snap_distance else frame
