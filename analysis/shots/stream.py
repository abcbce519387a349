"""Streaming shot detection, which buffers only a few hundred frames."""

from collections.abc import Iterator

from analysis.decoding.frame_skipping import interpolate_signatures
from analysis.decoding.frames import ScaledFrame
from analysis.shots import Transition
from analysis.shots.changes import CONTEXT_FRAMES, find_changes

# The first block is short, because the encoders are idle until it is processed.
_FIRST_BLOCK_FRAMES, _BLOCK_FRAMES = 2 * CONTEXT_FRAMES, 512

type FrameTransition = tuple[ScaledFrame, Transition | None]
"""A frame and, if it starts a shot, the transition."""


class ShotDetector:
    """Buffers frames, and emits each once enough later frames have arrived to classify it."""

    def __init__(self) -> None:
        self._frames: list[ScaledFrame] = []
        self._emitted_count = 0

    def add(self, frame: ScaledFrame) -> Iterator[FrameTransition]:
        self._frames.append(frame)
        block = _BLOCK_FRAMES if self._emitted_count else _FIRST_BLOCK_FRAMES
        if len(self._frames) == self._emitted_count + block + CONTEXT_FRAMES:
            yield from self._process_block(final=False)

    def flush(self) -> Iterator[FrameTransition]:
        if self._frames:
            yield from self._process_block(final=True)

    def _process_block(self, final: bool) -> Iterator[FrameTransition]:
        signatures, indices = interpolate_signatures(self._frames)
        changes = {
            int(indices.searchsorted(at)): transition for at, transition in find_changes(signatures)
        }
        if not self._emitted_count:
            changes[0] = "start"
        end = len(self._frames)
        if not final:
            # The next block may place a dissolve's midpoint differently, so end this block as far
            # from any boundary as possible.
            end -= CONTEXT_FRAMES
            candidates = range(end, end - CONTEXT_FRAMES, -8)
            end = max(
                candidates,
                key=lambda candidate: min((abs(candidate - at) for at in changes), default=0),
            )
        for index in range(self._emitted_count, end):
            yield self._frames[index], changes.get(index)
        del self._frames[: end - CONTEXT_FRAMES]
        self._emitted_count = CONTEXT_FRAMES
