"""The `score` template filter, and the notice of a newer starter."""

from django import template

from analysis.core.score_format import format_score
from mediaindex.scoring.registry import describe_newer_starter

register = template.Library()
register.filter("score", format_score)
register.simple_tag(describe_newer_starter)
