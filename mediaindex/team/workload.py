"""What is left to review, by assignee and by collection."""

from collections import defaultdict
from dataclasses import dataclass, fields
from typing import NamedTuple

from django.db.models import Count, Exists, F, Func, OuterRef, Q, Subquery, Sum
from django.utils import timezone

from mediaindex.models import Movie, Scene
from mediaindex.models.review import SceneState, SignOffState


@dataclass
class WorkTotals:
    """All but `signed` count only the movies that are not signed off."""

    films: int = 0
    duration_s: float = 0.0
    scenes: int = 0
    """Without a verdict."""
    ready: int = 0
    """Movies that need only a sign-off."""
    overdue: int = 0
    unassigned: int = 0
    signed: int = 0

    @property
    def hours(self) -> float:
        return self.duration_s / 3600

    @property
    def signed_fraction(self) -> float:
        return self.signed / max(self.signed + self.films, 1)


class Workload(NamedTuple):
    total: WorkTotals
    people: dict[str, WorkTotals]
    """By username. "" holds the unassigned movies, and comes last."""
    collections: dict[str, WorkTotals]


def sum_workload() -> Workload:
    unreviewed = Scene.objects.filter(movie=OuterRef("pk"), state=SceneState.UNREVIEWED)
    is_signed = Q(sign_off__state=SignOffState.SIGNED)
    is_open = Q(sign_off=None) | Q(sign_off__state=SignOffState.REOPENED)
    groups = (
        Movie.objects.listed()
        .values("collection", username=F("assignment__assignee__username"))
        .annotate(
            films=Count("id", filter=is_open),
            open_s=Sum("duration_s", filter=is_open, default=0.0),
            scene_count=Sum(Subquery(unreviewed.values(n=Func("id", function="count")))),
            ready=Count("id", filter=is_open & ~Q(Exists(unreviewed))),
            overdue=Count("id", filter=is_open & Q(assignment__due_on__lt=timezone.localdate())),
            signed=Count("id", filter=is_signed),
        )
    )
    total = WorkTotals()
    people, collections = (
        defaultdict[str, WorkTotals](WorkTotals),
        defaultdict[str, WorkTotals](WorkTotals),
    )
    for group in groups:
        values = {**group, "duration_s": group["open_s"], "scenes": int(group["scene_count"])}
        values["unassigned"] = 0 if group["username"] else group["films"]
        for totals in (total, people[group["username"] or ""], collections[group["collection"]]):
            for name in (each.name for each in fields(WorkTotals)):
                setattr(totals, name, getattr(totals, name) + values[name])
    return Workload(total, _sort_by_name(people), _sort_by_name(collections))


def _sort_by_name(totals: dict[str, WorkTotals]) -> dict[str, WorkTotals]:
    return dict(sorted(totals.items(), key=lambda item: (not item[0], item[0].casefold())))
