import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

import mediaindex.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0004_proposed_spans"),
    ]

    operations = [
        migrations.CreateModel(
            name="Purge",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("title", models.TextField()),
                (
                    "movie_id",
                    models.BigIntegerField(
                        blank=True,
                        help_text="The id that the film had, if one was erased.",
                        null=True,
                        unique=True,
                    ),
                ),
                ("checksum", models.CharField(blank=True, max_length=64)),
                ("partial_hash", models.CharField(blank=True, db_index=True, max_length=32)),
                (
                    "decision_count",
                    models.PositiveIntegerField(help_text="Standing decisions that were erased."),
                ),
                ("was_signed_off", models.BooleanField()),
                (
                    "blocks_scans",
                    models.BooleanField(help_text="False if only uploads held the content."),
                ),
                ("reason", models.TextField(blank=True)),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                ("readmitted_by", models.TextField(blank=True)),
                ("readmitted_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.AddField(
            model_name="description",
            name="error_message",
            field=models.TextField(
                blank=True,
                db_default="",
                help_text="Why it was not applied to a file that it matches.",
            ),
        ),
        migrations.AddField(
            model_name="description",
            name="imported_at",
            field=models.DateTimeField(
                blank=True,
                help_text="Equal for the rows of one import. Null if not recorded.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="description",
            name="label",
            field=models.TextField(
                blank=True, db_default="", help_text="The key as it was written."
            ),
        ),
        migrations.AddField(
            model_name="location",
            name="allowed_root",
            field=mediaindex.models.fields.PathField(
                blank=True,
                editable=False,
                help_text="Outside a library, the ingested directory that its links must stay inside.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="movie",
            name="decoder_revision",
            field=models.PositiveSmallIntegerField(
                db_default=0,
                help_text="The `DECODER_REVISION` that decoded the file, or verified it.",
            ),
        ),
        migrations.AddField(
            model_name="movie",
            name="last_path",
            field=mediaindex.models.fields.PathField(
                blank=True,
                db_index=True,
                editable=False,
                help_text="Of the latest file that held it.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="movie",
            name="streams",
            field=models.JSONField(
                blank=True,
                help_text="The services and tracks that were analysed or skipped.",
                null=True,
            ),
        ),
        migrations.AlterField(
            model_name="description",
            name="key",
            field=models.TextField(
                db_index=True, help_text="A path, file name or checksum, folded."
            ),
        ),
        migrations.CreateModel(
            name="PurgedFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", mediaindex.models.fields.PathField(db_index=True, editable=False)),
                ("size_bytes", models.PositiveBigIntegerField()),
                ("modified_ns", models.BigIntegerField(blank=True, null=True)),
                (
                    "purge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="files",
                        to="mediaindex.purge",
                    ),
                ),
            ],
        ),
    ]
