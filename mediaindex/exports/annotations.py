"""The statements that both metadata formats make about a programme and its scenes."""

from collections.abc import Iterator
from typing import NamedTuple

from mediaindex.exports.programmes import Programme
from mediaindex.models import Scene
from mediaindex.ratings.rules import NOT_CHECKED

RATING_SYSTEM = "House rating"


class Annotation(NamedTuple):
    kind: str
    text: str


def list_programme_annotations(programme: Programme) -> list[Annotation]:
    """Only a sign-off that stands has a slot, an advisory and a name."""
    movie, sign_off, rating = programme.movie, programme.sign_off, programme.rating
    texts = {
        "Review status": programme.status,
        "Advisory": sign_off and sign_off.advisory,
        "Earliest slot": rating and rating.slot_label,
        "Signed off by": sign_off and sign_off.reviewer.username,
        "Signed off at": sign_off and sign_off.signed_at.isoformat(timespec="seconds"),
        "Not analysed": " ".join(programme.gaps),
        "Not checked": NOT_CHECKED,
        "Collection": movie.collection,
    }
    imported = (Annotation(f"Imported: {name}", text) for name, text in movie.details.items())
    return [*(Annotation(kind, str(text)) for kind, text in texts.items() if text), *imported]


def list_scene_annotations(scene: Scene) -> list[Annotation]:
    texts = {
        "Verdict": scene.get_state_display() if scene.reviewer else "",
        "Severity": scene.severity,
        "Note": scene.note,
        "Reviewed by": scene.reviewer and scene.reviewer.username,
        "Model's score": "" if scene.violence is None else f"{scene.violence:.3f}",
    }
    return [Annotation(kind, str(text)) for kind, text in texts.items() if text]


def iter_subjects(programme: Programme, scene: Scene) -> Iterator[Annotation]:
    labels = programme.scheme.concept_labels
    for kind, names in (
        ("Confirmed by a reviewer", scene.confirmed_concepts or ()),
        ("Suggested by the model", scene.suggested_concepts),
    ):
        yield from (Annotation(kind, labels.get(name, name)) for name in names)


def format_scene_title(scene: Scene) -> str:
    return scene.get_state_display() if scene.reviewer else "Flagged by the model, not reviewed"
