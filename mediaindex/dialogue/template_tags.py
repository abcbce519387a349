"""Template tags for the dialogue on the movie page and in the report."""

from typing import Any

from django import template

from mediaindex.dialogue.serializers import DialogueSerializer
from mediaindex.dialogue.summary import DialogueSummary
from mediaindex.models import Movie

register = template.Library()


@register.simple_tag
def summarise_dialogue(movie: Movie) -> DialogueSummary:
    return DialogueSummary(movie)


@register.filter
def serialize_dialogue(summary: DialogueSummary) -> dict[str, Any]:
    return DialogueSerializer(summary).data


@register.filter
def timecode_at(movie: Movie, time_s: float) -> str:
    return movie.timecode.format_time(time_s)
