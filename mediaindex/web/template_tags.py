"""Template filters and tags for times, users, icons and links."""

from datetime import datetime

from django import template
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils import dateformat
from django.utils.html import format_html

from analysis.core.timecode import Timecode
from mediaindex.core.text import to_printable
from mediaindex.models import User

register = template.Library()
register.filter("printable", to_printable)


@register.filter
def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min {rest:02} s"


@register.filter
def frame_rate(timecode: Timecode) -> str:
    return f"{float(timecode.rate):.5g} fps{' drop-frame' if timecode.drop_frame else ''}"


@register.filter
def moment(when: datetime) -> str:
    return dateformat.format(when, "j F Y, H:i T")


@register.filter
def percent_of(part: float, whole: float) -> str:
    return f"{part / whole:.3%}"


@register.filter
def person(user: User) -> str:
    name = user.get_full_name()
    return f"{name} ({user})" if name else str(user)


@register.simple_tag
def icon(name: str) -> str:
    sprite = static("mediaindex/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, view: str, label: str, icon_name: str) -> str:
    try:
        url = reverse(view)
    except NoReverseMatch:
        return ""
    request_path = context.request.path
    is_current = request_path == url or (url != "/" and request_path.startswith(url))
    link = '<a href="{}" aria-current="page">{}{}</a>' if is_current else '<a href="{}">{}{}</a>'
    return format_html(link, url, icon(icon_name), label)
