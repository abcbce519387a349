"""Parsing of concept names and booleans, in their common spellings."""

import re

from analysis.core.concepts import CONCEPTS, LABELS, VIOLENCE
from analysis.core.tables import normalise_heading

MAX_TAG_LENGTH = 100

_SPELLINGS = {
    spelling: name
    for name in (VIOLENCE, *CONCEPTS)
    for spelling in (
        name,
        name.removesuffix("s"),
        f"{name}s",
        normalise_heading(LABELS.get(name, name)),
    )
} | {"violent": VIOLENCE}
_NEGATION = re.compile("(non|not|no)(.+)")
_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "true", "1", "present", "positive"), True),
    **dict.fromkeys(("no", "n", "false", "0", "absent", "negative"), False),
}


def parse_concept(text: str) -> tuple[str, bool]:
    """Return the concept and whether it is present: `Fire`, `no_fire`, `Non-Violent`."""
    if name := _SPELLINGS.get(normalise_heading(text)):
        return name, True
    if (negated := _NEGATION.fullmatch(normalise_heading(text))) and (
        name := _SPELLINGS.get(negated[2])
    ):
        return name, False
    raise ValueError(f"{text[:50]!r} is not one of the concepts {VIOLENCE}, {', '.join(CONCEPTS)}")


def parse_concepts(text: str) -> list[tuple[str, bool]]:
    """Parse a list such as `violence; car chase`."""
    concepts = []
    for part in filter(str.strip, re.split("[;,+|]", text)):
        try:
            concepts.append(parse_concept(part))
        except ValueError:
            concepts += map(parse_concept, part.split())
    return concepts


def is_boolean(text: str) -> bool:
    return text.casefold() in _BOOLEANS


def parse_boolean(text: str, column: str) -> bool:
    if not is_boolean(text):
        raise ValueError(f"{column} must be yes or no, not {text[:50]!r}")
    return _BOOLEANS[text.casefold()]


def normalise_tag(text: str) -> str:
    if len(text) > MAX_TAG_LENGTH:
        raise ValueError(f"a tag can't be longer than {MAX_TAG_LENGTH} characters")
    return " ".join(text.lower().split())


def is_concept(text: str) -> bool:
    return normalise_heading(text) in _SPELLINGS
