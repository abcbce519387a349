"""Keep a restored copy from scanning and from calling webhooks until an admin resumes them."""

from mediaindex.models import RestorePause
from mediaindex.models.installation import Activity


def pause_activities() -> None:
    for activity in Activity:
        RestorePause.objects.create(activity=activity)


def resume_activity(activity: str) -> bool:
    """Return whether `activity` was paused."""
    return RestorePause.objects.filter(activity=activity).delete()[0] > 0


def get_paused_activities() -> list[str]:
    return list(RestorePause.objects.order_by("activity").values_list("activity", flat=True))


def describe_pause() -> str | None:
    """Return the notice for commands and logs, or None if nothing is paused."""
    if not (activities := get_paused_activities()):
        return None
    return (
        f"{' and '.join(activities).capitalize()} are paused, because this is a restored copy. "
        "To start them, run `mediaindex resume` or use the Libraries page."
    )
