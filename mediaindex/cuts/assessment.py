"""Judge what a cut version keeps by the ratings' rules and the movie's current review."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mediaindex.catalogue import frames
from mediaindex.cuts.editing import Cut
from mediaindex.models import Rating, Scene, SignOff
from mediaindex.models.review import SceneState, SignOffState
from mediaindex.ratings.rules import RatingScheme, ViolentScene


class CutAssessment(NamedTuple):
    rating: Rating | None
    """The lowest rating whose rules the kept scenes pass."""
    advisory: str
    problems: list[str]
    """Why the cut is not cleared for its target."""
    warnings: list[str]


def assess_cut(
    cut: Cut, scenes: Sequence[Scene], sign_off: SignOff | None, scheme: RatingScheme
) -> CutAssessment:
    """`scenes` are all of the movie's, so a decision made after the cut was saved counts too."""
    remaining = list_remaining_violence(cut, scenes)
    proposal, problems = scheme.propose_rating(remaining), []
    if cut.target and (breaches := scheme.list_breaches(cut.target, remaining)):
        problems.append(f"It is not within {cut.target}: it keeps {'; '.join(breaches)}.")
    unreviewed = [scene for scene in scenes if scene.state == SceneState.UNREVIEWED]
    if kept_count := sum(_count_kept_frames(cut, scene) > 0 for scene in unreviewed):
        problems.append(f"It keeps {kept_count} scene{'s' * (kept_count > 1)} with no verdict.")
    warnings = proposal.warnings
    if not sign_off or sign_off.state != SignOffState.SIGNED:
        problems.append("The film is not signed off.")
    elif sign_off.override_reason:
        # The reason may be one that the rules don't know, such as nudity.
        note = f"{sign_off.reviewer} rated the film {sign_off.rating}: “{sign_off.override_reason}”"
        if cut.saved and cut.saved.change.created_at < sign_off.signed_at:
            problems.append(f"{note} Check that the cut deals with this, and save it again.")
        else:
            warnings.append(f"{note} Check that the cut deals with this.")
    return CutAssessment(proposal.rating, proposal.advisory, problems, warnings)


def assess_current_review(cut: Cut) -> CutAssessment:
    """Call `assess_cut` with the stored scenes, sign-off and ratings."""
    scenes = list(cut.movie.scenes.select_related("decision").order_by("start_s"))
    sign_off = SignOff.objects.select_related("reviewer", "rating").filter(movie=cut.movie).first()
    return assess_cut(cut, scenes, sign_off, RatingScheme.load())


def list_remaining_violence(cut: Cut, scenes: Iterable[Scene]) -> list[ViolentScene]:
    """Return the confirmed scenes of which `cut` keeps any frame, with the length that it keeps."""
    remaining = []
    for scene in scenes:
        if scene.state == SceneState.CONFIRMED and (kept_count := _count_kept_frames(cut, scene)):
            duration_s = float(kept_count / cut.movie.timecode.rate)
            remaining.append(ViolentScene.from_scene(scene)._replace(duration_s=duration_s))
    return remaining


def _count_kept_frames(cut: Cut, scene: Scene) -> int:
    scene_frames = frames.to_frames(cut.movie, scene.span)
    return sum(map(len, frames.subtract_ranges(scene_frames, cut.removed)))
