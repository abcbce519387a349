from datetime import time
from typing import Any

from django.db import migrations

FIELDS = ("name", "min_age", "earliest_slot", "max_severity", "forbidden_concepts", "max_minutes")
RATINGS = [
    ("All ages", 0, None, "mild", ["blood", "coldarms", "firearms", "gore"], 1),
    ("12", 12, time(20), "moderate", ["gore"], 5),
    ("16", 16, time(22), "strong", ["gore"], 15),
    ("18", 18, time(23), "strong", [], None),
]


def add_default_ratings(apps: Any, schema_editor: Any) -> None:
    rating = apps.get_model("mediaindex", "Rating")
    rating.objects.bulk_create(rating(**dict(zip(FIELDS, row, strict=True))) for row in RATINGS)


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0009_ratings_cuts_clips_and_teams")]

    operations = [migrations.RunPython(add_default_ratings, migrations.RunPython.noop)]
