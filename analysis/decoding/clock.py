"""Conversion of container timestamps to movie time."""

from collections import defaultdict

from analysis.core.media import VIDEO_STREAM

_JUMP_FORWARD_S = 10.0
_JUMP_BACK_S = 1.0
_SAME_JUMP_S = 2.0
_MAX_SOUND_LAG_S = 3.0


class ContainerClock:
    """Movie time that stays continuous where timestamps jump or wrap.

    Streams reach a splice at different file offsets. The first to reach it sets the new offset and
    the others adopt it, which keeps audio and video in sync.
    """

    def __init__(self, origin_s: float, may_jump: bool) -> None:
        self._may_jump = may_jump
        self._offsets_s = [-origin_s]
        self._offset_index: dict[int, int] = defaultdict(int)
        self._next_s: dict[int, float] = {}

    def convert_timestamp(self, stream: int, timestamp_s: float | None, duration_s: float) -> float:
        """Return a frame's start time. A frame without a timestamp follows the previous one."""
        expected_s = self._next_s.get(stream)
        if timestamp_s is None:
            time_s = expected_s or 0.0
        else:
            time_s = timestamp_s + self._offsets_s[self._offset_index[stream]]
            is_jump = expected_s is not None and self._is_jump(time_s - expected_s)
            if is_jump or (expected_s is None and self._may_jump):
                time_s = timestamp_s + self._find_offset_s(stream, timestamp_s, expected_s)
        self._next_s[stream] = time_s + duration_s
        return time_s

    def _find_offset_s(self, stream: int, timestamp_s: float, expected_s: float | None) -> float:
        """Return the offset for a stream's first timestamp, or for one that jumps."""
        reached_s = max(self._next_s.values(), default=0.0)
        # The video's decoder holds frames back, which at a low frame rate takes seconds.
        max_lag_s = _JUMP_FORWARD_S if stream == VIDEO_STREAM else _MAX_SOUND_LAG_S
        if expected_s is None or reached_s - expected_s > max_lag_s:
            # The stream starts or resumes midway, so it shares the others' current offset.
            self._offset_index[stream] = len(self._offsets_s) - 1
            step_s = timestamp_s + self._offsets_s[-1] - reached_s
            is_at_start = reached_s <= _SAME_JUMP_S
            if is_at_start or -_SAME_JUMP_S <= step_s <= _JUMP_FORWARD_S:
                return self._offsets_s[-1]
            expected_s = reached_s
        return self._switch_offset(stream, expected_s - timestamp_s)

    def _is_jump(self, step_s: float) -> bool:
        return step_s < -_JUMP_BACK_S or (self._may_jump and step_s > _JUMP_FORWARD_S)

    def _switch_offset(self, stream: int, offset_s: float) -> float:
        if abs(self._offsets_s[-1] - offset_s) > _SAME_JUMP_S or (
            self._offset_index[stream] == len(self._offsets_s) - 1
        ):
            self._offsets_s.append(offset_s)
        self._offset_index[stream] = len(self._offsets_s) - 1
        return self._offsets_s[-1]
