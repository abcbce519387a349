"""Count labels by source and by concept."""

from collections import Counter
from typing import Any

from django.db.models import Count, Q, QuerySet

from analysis.core.concepts import LABELS, VIOLENCE
from mediaindex.models import Decision, Label, LabelSource, TrainingFile
from mediaindex.models.review import Verdict
from mediaindex.training.labels import dataset

MAX_LISTED_FILES = 50


def list_sources() -> QuerySet[Any]:
    return LabelSource.objects.annotate(
        label_count=Count("labels", filter=Q(labels__is_background=False)),
        film_count=Count("labels__movie", distinct=True)
        + Count("labels__training_file", distinct=True),
    ).order_by("id")


def count_labels() -> dict[str, Any]:
    rows = Label.objects.values_list("concept", "present", "is_background").annotate(n=Count("id"))
    counts = Counter({row[:3]: row[3] for row in rows})
    imported_count = sum(
        count for (_, _, is_background), count in counts.items() if not is_background
    )
    decisions = Decision.objects.filter(stands=True).values_list("verdict", "concepts")
    decision_count = 0
    for verdict, concepts, count in decisions.annotate(Count("id")):
        is_violent, decision_count = verdict != Verdict.REJECTED, decision_count + count
        for name in (VIOLENCE, *(concepts or () if is_violent else ())):
            counts[name, is_violent, False] += count
    signed_off_count = dataset.list_sign_offs().count()
    counts[VIOLENCE, False, True] += signed_off_count
    unreadable = TrainingFile.objects.exclude(problem="").order_by("id")
    return {
        "imported": imported_count,
        "decisions": decision_count,
        "signed_off": signed_off_count,
        "unread": TrainingFile.objects.filter(checksum="", problem="").count(),
        "unreadable_count": unreadable.count(),
        "unreadable": list(unreadable.values("path", "problem")[:MAX_LISTED_FILES]),
        "concepts": [
            {
                "name": name,
                "label": label,
                "present": counts[name, True, False],
                "absent": counts[name, False, False],
                "exhaustive": counts[name, False, True],
            }
            for name, label in {VIOLENCE: "Violence", **LABELS}.items()
        ],
    }
