"""Template filters for the queue page."""

from django import template

register = template.Library()


@register.filter
def approximate_duration(seconds: float) -> str:
    """Format an estimated duration, with less precision the longer it is."""
    minutes = round(seconds / 60)
    hours = round(minutes / 60)
    if minutes < 1:
        return "Under 1 min"
    if minutes < 60:
        return f"{minutes} min"
    if hours < 10:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{hours} h" if hours < 48 else f"{round(hours / 24)} days"
