"""Webhook messages about sign-offs."""

from typing import Any

from mediaindex.models import Movie, SignOff, User
from mediaindex.models.webhooks import Event
from mediaindex.webhooks import delivery


def enqueue_sign_off_event(sign_off: SignOff) -> None:
    rating = sign_off.rating
    slot = rating.earliest_slot if rating else None

    def build_data() -> dict[str, Any]:
        return {
            "movie": delivery.identify_movie(sign_off.movie),
            "reviewer": sign_off.reviewer.username,
            "signed_at": sign_off.signed_at.isoformat(timespec="seconds"),
            "rating": rating.name if rating else None,
            "earliest_slot": slot.isoformat(timespec="minutes") if slot else None,
            "advisory": sign_off.advisory,
            "not_analysed": sign_off.not_analysed,
        }

    delivery.enqueue_event(Event.SIGNED_OFF, build_data)


def enqueue_reopen_event(movie: Movie, user: User | None, reason: str) -> None:
    data = {"by": user.username if user else None, "reason": reason}
    delivery.enqueue_event(
        Event.REOPENED, lambda: {"movie": delivery.identify_movie(movie), **data}
    )
