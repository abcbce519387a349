"""Helpers for the tests of ratings, cuts, clips and team work."""

import json

from mediaindex.models import Delivery, User
from mediaindex.review import decisions, summary


def get_reviewer(name="rita"):
    return User.objects.get_or_create(username=name, defaults={"role": "reviewer"})[0]


def review_movie(movie, *edits):
    """Decide the scenes in time order. An edit is a dict, or the severity of a confirmed scene."""
    for scene, edit in zip(movie.scenes.order_by("start_s"), edits, strict=False):
        fields = {"severity": edit} if isinstance(edit, str) else edit
        decisions.save_decision(
            scene, scene.revision, get_reviewer(), **{"verdict": "confirmed"} | fields
        )
    return movie


def sign_off_as_proposed(movie, **overrides):
    review = summary.ReviewSummary(movie)
    fields = {"rating": review.proposal.rating, "advisory": review.proposal.advisory}
    summary.sign_off(movie, review.revision, get_reviewer(), **fields | overrides)
    return movie


def list_messages(event):
    return [
        json.loads(row.body)["data"] for row in Delivery.objects.filter(event=event).order_by("id")
    ]
