"""Rename tables and columns, without rebuilding any, and the backend that sessions name."""

from typing import Any

from django.contrib.auth import BACKEND_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.db import migrations, models

MODEL_NAMES = {
    "Definition": "CustomConcept",
    "Entry": "SearchIndexEntry",
    "Holdout": "RescoreFailure",
    "Lesson": "TrainingSnapshot",
    "Material": "TrainingFile",
    "Run": "TrainingRun",
}
FIELD_NAMES = [
    ("job", "afresh", "force_decode"),
    ("label", "material", "training_file"),
    ("library", "anchors", "mount_inodes"),
    ("movie", "glimpse", "partial_hash"),
    ("rescorefailure", "may_pass", "is_retryable"),
    ("searchindexentry", "lot", "sample_key"),
]


def rename_session_backend(apps: Any, schema_editor: Any) -> None:
    store = SessionStore()
    for session in apps.get_model("sessions", "Session").objects.iterator():
        if BACKEND_SESSION_KEY in (data := store.decode(session.session_data)):
            data[BACKEND_SESSION_KEY] = "mediaindex.accounts.signin.ThrottledBackend"
            session.session_data = store.encode(data)
            session.save()


class Migration(migrations.Migration):
    dependencies = [("sessions", "0001_initial"), ("mediaindex", "0006_purge_guard_and_sidecars")]

    operations = [
        *(migrations.RenameModel(*names) for names in MODEL_NAMES.items()),
        *(migrations.RenameField(*names) for names in FIELD_NAMES),
        migrations.AlterModelOptions(
            "searchindexentry", {"verbose_name_plural": "search index entries"}
        ),
        # PostgreSQL's indexes and constraints follow a renamed column; Django's state does not.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("searchindexentry", "entry_sample"),
                migrations.AddIndex(
                    "searchindexentry",
                    models.Index(
                        name="entry_sample",
                        fields=["unit", "slot", "sample_key"],
                        include=["score", "item", "movie", "length_s", "state", "levels"],
                        condition=models.Q(sample_key__isnull=False),
                    ),
                ),
                migrations.RemoveConstraint("label", "label_has_one_film"),
                migrations.AddConstraint(
                    "label",
                    models.CheckConstraint(
                        name="label_has_one_film",
                        condition=models.Q(movie=None, training_file__isnull=False)
                        | models.Q(movie__isnull=False, training_file=None),
                    ),
                ),
            ]
        ),
        migrations.RunPython(rename_session_backend),
    ]
