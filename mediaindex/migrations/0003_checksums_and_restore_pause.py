import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0002_guards_and_queue"),
    ]

    operations = [
        migrations.CreateModel(
            name="RestorePause",
            fields=[
                (
                    "activity",
                    models.CharField(
                        choices=[("scans", "Scans"), ("webhooks", "Webhooks")],
                        max_length=12,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StorageToken",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("value", models.CharField(max_length=32)),
            ],
        ),
        migrations.AddField(
            model_name="featureset",
            name="checksum",
            field=models.CharField(
                blank=True,
                db_default="",
                help_text="SHA-256 of the file, once recorded.",
                max_length=64,
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="lost_workers",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.IntegerField(),
                blank=True,
                db_default=[],
                help_text="The ids of the workers that died while they ran it.",
            ),
        ),
        migrations.AddField(
            model_name="material",
            name="feature_checksums",
            field=models.JSONField(
                blank=True,
                default=dict,
                help_text="SHA-256 of each feature file by key, once recorded.",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="location",
            field=models.ForeignKey(
                blank=True,
                help_text="Set when the last piece has arrived.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.location",
            ),
        ),
    ]
