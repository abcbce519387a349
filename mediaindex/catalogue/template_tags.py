"""The template filter that describes which streams of a movie were analysed."""

from django import template

from analysis.core.selection import describe_streams

register = template.Library()
register.filter("describe_streams", describe_streams)
