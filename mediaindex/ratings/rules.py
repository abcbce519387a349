"""Apply the house ratings' rules to a movie's confirmed scenes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from mediaindex.models import Concept, Rating, Scene
from mediaindex.models.ratings import SeverityLimit
from mediaindex.models.review import SceneState, Severity

# What no rating takes into account, unless a reviewer does.
NOT_CHECKED = "nudity, sex, drugs, flashing images or discrimination"
_MAX_LISTED_SCENES = 3


class ViolentScene(NamedTuple):
    """What the rules read of a confirmed scene, or of the part of it that a cut keeps."""

    timecode: str
    duration_s: float
    severity: str
    concepts: Sequence[str]
    suggested_concepts: Sequence[str]

    @classmethod
    def from_scene(cls, scene: Scene) -> Self:
        concepts = scene.confirmed_concepts or (), scene.suggested_concepts
        return cls(scene.timecode_in, scene.span.duration_s, scene.severity, *concepts)

    @property
    def level(self) -> int:
        """The severity's index in `SeverityLimit`. A scene without one counts as strong."""
        return SeverityLimit.values.index(self.severity or Severity.STRONG)


class RatingProposal(NamedTuple):
    rating: Rating | None
    """None if the scenes break the rules of every rating."""
    advisory: str
    reasons: list[str]
    warnings: list[str]
    """What a reviewer has left open, and could change the rating."""


def list_violent_scenes(scenes: Iterable[Scene]) -> list[ViolentScene]:
    return [ViolentScene.from_scene(each) for each in scenes if each.state == SceneState.CONFIRMED]


def is_scene_allowed(rating: Rating, scene: ViolentScene) -> bool:
    """Return whether `scene` passes the rules on severity and concepts."""
    return not _is_too_severe(rating, scene) and not {*scene.concepts} & {
        *rating.forbidden_concepts
    }


def exceeds_minutes(rating: Rating, scenes: Iterable[ViolentScene]) -> bool:
    return rating.max_minutes is not None and _sum_seconds(scenes) > round(
        rating.max_minutes * 60, 3
    )


@dataclass(frozen=True)
class RatingScheme:
    ratings: list[Rating]
    """By ascending age."""
    concept_labels: dict[str, str]

    @classmethod
    def load(cls) -> Self:
        labels = Concept.objects.values_list("name", "label")
        return cls(list(Rating.objects.all()), {name: label.lower() for name, label in labels})

    def propose_rating(self, scenes: Sequence[ViolentScene]) -> RatingProposal:
        """Propose the lowest rating whose rules `scenes` pass."""
        proposed, reasons = None, []
        for rating in self.ratings:
            if not (breaches := self.list_breaches(rating, scenes)):
                proposed = rating
                break
            reasons.append(f"Not {rating}: {'; '.join(breaches)}.")
        if not scenes:
            reasons.append("No scene is confirmed as violent.")
        elif proposed:
            reasons.append(f"The confirmed scenes are within the rules of {proposed}.")
        warnings = self._list_warnings(proposed, scenes)
        return RatingProposal(proposed, self.build_advisory(scenes), reasons, warnings)

    def list_breaches(self, rating: Rating, scenes: Sequence[ViolentScene]) -> list[str]:
        """Return a phrase for each rule of `rating` that `scenes` break."""
        breaches = []
        for severity in (*reversed(Severity.values), ""):
            found = [s for s in scenes if s.severity == severity and _is_too_severe(rating, s)]
            if found:
                noun = f"{severity} violence" if severity else "violence of no stated severity"
                breaches.append(f"{noun} at {_format_timecodes(found)}")
        breaches += (
            f"{self._get_label(name)} at {_format_timecodes(found)}"
            for name in rating.forbidden_concepts
            if (found := [scene for scene in scenes if name in scene.concepts])
        )
        if exceeds_minutes(rating, scenes):
            minutes = _sum_seconds(scenes) / 60
            breaches.append(f"{minutes:.2f} min of violence, over its {rating.max_minutes:g} min")
        return breaches

    def build_advisory(self, scenes: Sequence[ViolentScene]) -> str:
        """Name the highest severity, and the confirmed concepts that any rating forbids."""
        if not scenes:
            return ""
        worst = max(scenes, key=lambda scene: (scene.level, bool(scene.severity)))
        restricted = {name for rating in self.ratings for name in rating.forbidden_concepts}
        present = restricted & {name for scene in scenes for name in scene.concepts}
        text = " ".join(filter(None, ("Contains", worst.severity, "violence")))
        labels = sorted(map(self._get_label, present))
        return f"{text}, with {_join_words(labels)}" if labels else text

    def _list_warnings(self, proposed: Rating | None, scenes: Sequence[ViolentScene]) -> list[str]:
        warnings = []
        if ungraded := [scene for scene in scenes if not scene.severity]:
            warnings.append(
                f"No severity is set at {_format_timecodes(ungraded)}, so it counts as strong."
            )
        warnings += (
            f"The model suggests {self._get_label(name)} at {_format_timecodes(found)}, "
            f"which {proposed} forbids. Nobody has confirmed it or ruled it out."
            for name in (proposed.forbidden_concepts if proposed else ())
            if (found := [scene for scene in scenes if name in scene.suggested_concepts])
        )
        return warnings

    def _get_label(self, name: str) -> str:
        return self.concept_labels.get(name, name)


def _is_too_severe(rating: Rating, scene: ViolentScene) -> bool:
    return scene.level > SeverityLimit.values.index(rating.max_severity)


def _sum_seconds(scenes: Iterable[ViolentScene]) -> float:
    return round(sum(scene.duration_s for scene in scenes), 3)


def _format_timecodes(scenes: Sequence[ViolentScene]) -> str:
    words = [scene.timecode for scene in scenes[:_MAX_LISTED_SCENES]]
    if unlisted_count := len(scenes) - len(words):
        words.append(f"{unlisted_count} more")
    return _join_words(words)


def _join_words(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))
