import uuid

import django.contrib.auth.models
import django.contrib.auth.validators
import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.deletion
import django.db.models.functions.datetime
import django.utils.timezone
import pgvector.django.halfvec
from django.conf import settings
from django.db import migrations, models

import mediaindex.models.dialogue
import mediaindex.models.fields
import mediaindex.models.webhooks

# For finding text whatever its accents and case.
FUNCTIONS = r"""
CREATE EXTENSION IF NOT EXISTS unaccent;
CREATE EXTENSION IF NOT EXISTS pg_trgm;

CREATE FUNCTION mediaindex_fold(text) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN lower(unaccent('unaccent', normalize($1, NFKC)));

-- Punctuation parts words. Thai, Japanese and Chinese have no spaces, so each character is a word.
CREATE FUNCTION mediaindex_spaced(text) RETURNS text IMMUTABLE PARALLEL SAFE
RETURN regexp_replace(
    regexp_replace($1, '[!-/:-@[-`{-~]', ' ', 'g'), '[\u0e00-\u0e7f\u3040-\u9fff]', ' \& ', 'g'
);

CREATE FUNCTION mediaindex_words(text) RETURNS tsvector IMMUTABLE PARALLEL SAFE
RETURN to_tsvector('simple', mediaindex_spaced(mediaindex_fold($1)));
"""


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        pgvector.django.VectorExtension(),
        migrations.RunSQL(FUNCTIONS),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.SlugField(unique=True)),
                ("kind", models.SlugField(db_index=False)),
                (
                    "stage",
                    models.CharField(
                        choices=[
                            ("candidate", "Candidate"),
                            ("production", "Production"),
                            ("retired", "Retired"),
                        ],
                        default="candidate",
                        max_length=12,
                    ),
                ),
                (
                    "weights",
                    models.FileField(
                        help_text="Safetensors, with JSON in its header.",
                        max_length=255,
                        upload_to="",
                    ),
                ),
                ("checksum", models.CharField(help_text="SHA-256 of the weights.", max_length=64)),
                (
                    "settings_key",
                    models.CharField(help_text="The features that it reads.", max_length=64),
                ),
                ("evaluation", models.JSONField(blank=True, default=dict)),
                (
                    "origin",
                    models.TextField(
                        blank=True, db_default="", help_text="How it came to be here."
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
            name="Concept",
            fields=[
                ("name", models.SlugField(primary_key=True, serialize=False)),
                ("label", models.CharField(max_length=100)),
            ],
            options={
                "ordering": ["label"],
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "message_id",
                    models.UUIDField(default=uuid.uuid4, help_text="The same on every try."),
                ),
                ("event", models.CharField(max_length=32)),
                ("body", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("delivered", "Delivered"),
                            ("abandoned", "Abandoned"),
                        ],
                        default="waiting",
                        max_length=12,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("error", models.TextField(blank=True, help_text="Why the last try failed.")),
                (
                    "due_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(),
                        help_text="The next try, or the last.",
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "deliveries",
            },
        ),
        migrations.CreateModel(
            name="Description",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.TextField(
                        help_text="A path, file name or checksum, folded.", unique=True
                    ),
                ),
                ("ending", models.TextField(db_index=True, help_text="The key's last two parts.")),
                (
                    "values",
                    models.JSONField(help_text="Title, identifier, collection, year and details."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "unit",
                    models.SmallIntegerField(choices=[(1, "segment"), (2, "shot"), (3, "film")]),
                ),
                (
                    "slot",
                    models.SmallIntegerField(help_text="The concept that it is listed under."),
                ),
                ("score", models.SmallIntegerField(help_text="That concept's, in thousandths.")),
                ("item", models.BigIntegerField(help_text="The id of the scene, shot or movie.")),
                ("length_s", models.FloatField()),
                (
                    "state",
                    models.CharField(
                        blank=True, help_text="Blank outside any scene.", max_length=12
                    ),
                ),
                (
                    "levels",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SmallIntegerField(null=True),
                        help_text="Every score by slot. Null if not analysed, negative if analysed only in part.",
                        size=None,
                    ),
                ),
                (
                    "lot",
                    models.FloatField(
                        blank=True, help_text="Its turn in the sample, if in it.", null=True
                    ),
                ),
                ("still_ms", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "shots",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(),
                        blank=True,
                        help_text="Of a scene.",
                        null=True,
                        size=None,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "entries",
            },
        ),
        migrations.CreateModel(
            name="FeatureSet",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("settings_key", models.CharField(max_length=64)),
                ("picture_encoder", models.TextField(help_text="Name and revision.")),
                ("file", models.FileField(max_length=255, upload_to="")),
                ("size_bytes", models.PositiveBigIntegerField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Movie",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "checksum",
                    models.CharField(help_text="SHA-256 of the file.", max_length=64, unique=True),
                ),
                (
                    "glimpse",
                    models.CharField(
                        blank=True,
                        db_index=True,
                        help_text="A hash of a few parts of the file.",
                        max_length=32,
                    ),
                ),
                ("title", models.TextField()),
                ("identifier", models.TextField(blank=True, help_text="The broadcaster's own.")),
                ("collection", models.TextField(blank=True)),
                ("year", models.PositiveSmallIntegerField(blank=True, null=True)),
                (
                    "details",
                    models.JSONField(
                        blank=True, default=dict, help_text="A spreadsheet's other columns."
                    ),
                ),
                ("size_bytes", models.PositiveBigIntegerField()),
                (
                    "kind",
                    models.CharField(
                        choices=[("video", "Video"), ("sound", "Sound"), ("still", "Still")],
                        max_length=8,
                    ),
                ),
                ("duration_s", models.FloatField()),
                (
                    "width",
                    models.PositiveIntegerField(blank=True, help_text="As displayed.", null=True),
                ),
                ("height", models.PositiveIntegerField(blank=True, null=True)),
                ("has_sound", models.BooleanField()),
                ("container", models.TextField(blank=True)),
                ("picture_codec", models.TextField(blank=True)),
                ("sound_codec", models.TextField(blank=True)),
                (
                    "sound_streams",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.PositiveSmallIntegerField(),
                        blank=True,
                        default=list,
                        help_text="The container's indices of the streams that were analysed.",
                        size=None,
                    ),
                ),
                (
                    "sound_tracks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.PositiveSmallIntegerField(),
                        blank=True,
                        default=list,
                        help_text="The tracks that its library asked for, if it did.",
                        size=None,
                    ),
                ),
                ("rate_numerator", models.PositiveIntegerField()),
                ("rate_denominator", models.PositiveIntegerField()),
                (
                    "start_frame",
                    models.PositiveIntegerField(help_text="The first frame's timecode, in frames."),
                ),
                ("drop_frame", models.BooleanField()),
                (
                    "has_timecode",
                    models.BooleanField(
                        help_text="Whether the file carries a timecode of its own."
                    ),
                ),
                (
                    "problem",
                    models.TextField(
                        blank=True, help_text="Why only part of it could be analysed."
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
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("index", "Index"),
                            ("read", "Reading labelled files"),
                            ("train", "Training a model"),
                            ("compare", "Comparing models"),
                            ("rescore", "Re-scoring the catalogue"),
                        ],
                        db_default="index",
                        max_length=16,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_default="queued",
                        max_length=16,
                    ),
                ),
                ("priority", models.IntegerField(db_default=0, help_text="Higher goes first.")),
                (
                    "attempts",
                    models.PositiveSmallIntegerField(
                        db_default=0, help_text="Tries that were lost."
                    ),
                ),
                (
                    "afresh",
                    models.BooleanField(db_default=False, help_text="Decode even known content."),
                ),
                ("progress", models.FloatField(db_default=0)),
                (
                    "failure",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("media", "Not usable as media"),
                            ("read", "Could not be read"),
                            ("missing", "Gone before it was read"),
                            ("crash", "Crashed or hung"),
                            ("refused", "Not supported"),
                            ("cancelled", "Cancelled"),
                            ("internal", "Internal error"),
                        ],
                        db_default="",
                        max_length=12,
                    ),
                ),
                ("error", models.TextField(blank=True, db_default="")),
                (
                    "lease",
                    models.UUIDField(
                        blank=True, help_text="Names one claim on the job.", null=True
                    ),
                ),
                ("lease_until", models.DateTimeField(blank=True, null=True)),
                (
                    "available_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                ("sent_at", models.DateTimeField(blank=True, null=True)),
                ("started_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Label",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "start_s",
                    models.FloatField(blank=True, help_text="Null: the whole film.", null=True),
                ),
                ("end_s", models.FloatField(blank=True, null=True)),
                ("concept", models.SlugField(db_index=False)),
                ("tag", models.TextField(blank=True)),
                ("present", models.BooleanField()),
                (
                    "is_background",
                    models.BooleanField(help_text="It holds wherever no other label does."),
                ),
                (
                    "group",
                    models.TextField(
                        blank=True, help_text="Never split between training and testing."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LabelSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                (
                    "path",
                    mediaindex.models.fields.PathField(
                        blank=True,
                        editable=False,
                        help_text="Null if it was uploaded.",
                        null=True,
                        unique=True,
                    ),
                ),
                (
                    "format",
                    models.CharField(
                        choices=[
                            ("clips", "Table of clips"),
                            ("spans", "Table of spans"),
                            ("folders", "Folders by class"),
                            ("mediaeval", "MediaEval"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "fingerprint",
                    models.CharField(help_text="Of what it says.", max_length=64, unique=True),
                ),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Library",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("path", mediaindex.models.fields.PathField(editable=False, unique=True)),
                (
                    "scan_every_min",
                    models.PositiveIntegerField(default=15, help_text="0: only when asked."),
                ),
                (
                    "sound_tracks",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.PositiveSmallIntegerField(),
                        blank=True,
                        default=list,
                        help_text="The programme sound, counted from 1. Empty: chosen for each file.",
                        size=None,
                    ),
                ),
                ("is_paused", models.BooleanField(default=False, help_text="By a person.")),
                ("takes_uploads", models.BooleanField(default=False, editable=False)),
                (
                    "problem",
                    models.TextField(blank=True, help_text="Why its share counts as away."),
                ),
                (
                    "anchors",
                    models.JSONField(
                        default=dict,
                        editable=False,
                        help_text="The inode of its folder and of each mount below, by percent-encoded path.",
                    ),
                ),
                (
                    "scan_asked_at",
                    models.DateTimeField(
                        blank=True, db_default=django.db.models.functions.datetime.Now(), null=True
                    ),
                ),
                ("scanned_at", models.DateTimeField(blank=True, null=True)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "libraries",
            },
        ),
        migrations.CreateModel(
            name="Line",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                ("text", models.TextField()),
                (
                    "words",
                    models.GeneratedField(
                        db_persist=True,
                        expression=mediaindex.models.dialogue.Words("text"),
                        output_field=django.contrib.postgres.search.SearchVectorField(),
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Location",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", mediaindex.models.fields.PathField(editable=False, unique=True)),
                (
                    "was_named",
                    models.BooleanField(
                        db_default=False,
                        help_text="Asked for by name, so taken even as part of a package.",
                    ),
                ),
                ("size_bytes", models.PositiveBigIntegerField()),
                ("modified_ns", models.BigIntegerField()),
                ("missing_since", models.DateTimeField(blank=True, null=True)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Material",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("path", mediaindex.models.fields.PathField(editable=False)),
                ("size_bytes", models.PositiveBigIntegerField()),
                ("modified_ns", models.BigIntegerField()),
                (
                    "checksum",
                    models.CharField(
                        blank=True, help_text="Blank until it is read.", max_length=64
                    ),
                ),
                ("duration_s", models.FloatField(blank=True, null=True)),
                (
                    "keys",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        default=list,
                        help_text="Of its features.",
                        size=None,
                    ),
                ),
                ("problem", models.TextField(blank=True, help_text="Why it could not be read.")),
            ],
        ),
        migrations.CreateModel(
            name="Pause",
            fields=[
                ("id", models.BooleanField(default=True, primary_key=True, serialize=False)),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Promotion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                (
                    "objections",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        help_text="What the reason overruled.",
                        size=None,
                    ),
                ),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("is_current", models.BooleanField()),
                ("violence", models.FloatField(blank=True, help_text="The peak.", null=True)),
                (
                    "picture",
                    models.FloatField(
                        blank=True, help_text="The peak by picture alone.", null=True
                    ),
                ),
                (
                    "sound",
                    models.FloatField(blank=True, help_text="The peak by sound alone.", null=True),
                ),
                (
                    "picture_spans",
                    models.JSONField(blank=True, help_text="What was analysed: [start_s, end_s]."),
                ),
                ("sound_spans", models.JSONField(blank=True)),
                ("rate_hz", models.FloatField(help_text="Of the tracks and the loudness.")),
                ("loudness_db", mediaindex.models.fields.Float16ArrayField(editable=False)),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Scene",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                ("peak_s", models.FloatField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("unreviewed", "To review"),
                            ("confirmed", "Violent"),
                            ("acceptable", "Violent but acceptable"),
                            ("rejected", "Not violent"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "violence",
                    models.FloatField(blank=True, help_text="The model's peak.", null=True),
                ),
                (
                    "picture",
                    models.FloatField(
                        blank=True, help_text="Violence by picture alone.", null=True
                    ),
                ),
                (
                    "sound",
                    models.FloatField(blank=True, help_text="Violence by sound alone.", null=True),
                ),
                (
                    "rank",
                    models.FloatField(
                        help_text="Violence, but at least 0.5 where a person found it."
                    ),
                ),
                ("scores", models.JSONField(help_text="The model's peak for each concept.")),
                (
                    "concepts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SlugField(),
                        blank=True,
                        help_text="The reviewer's if given, else the model's.",
                        size=None,
                    ),
                ),
                ("still_ms", models.PositiveIntegerField(blank=True, null=True)),
                (
                    "severity",
                    models.CharField(
                        blank=True,
                        choices=[("mild", "Mild"), ("moderate", "Moderate"), ("strong", "Strong")],
                        max_length=12,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                ("reviewed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=1, help_text="Rises when its ends or its decision change."
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Segment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("peak_s", models.FloatField()),
                (
                    "picture",
                    models.FloatField(
                        blank=True, help_text="Violence by picture alone.", null=True
                    ),
                ),
                (
                    "sound",
                    models.FloatField(blank=True, help_text="Violence by sound alone.", null=True),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                ("violence", models.FloatField()),
                ("scores", models.JSONField(help_text="Each concept's peak.")),
                (
                    "still_ms",
                    models.PositiveIntegerField(
                        blank=True, help_text="The moment that its picture shows.", null=True
                    ),
                ),
            ],
            options={
                "default_related_name": "segments",
            },
        ),
        migrations.CreateModel(
            name="Shot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField(help_text="Counts from 1.")),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                (
                    "transition",
                    models.CharField(
                        choices=[("start", "Start"), ("cut", "Cut"), ("gradual", "Gradual")],
                        help_text="How it begins.",
                        max_length=8,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ShotScore",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("peak_s", models.FloatField()),
                (
                    "picture",
                    models.FloatField(
                        blank=True, help_text="Violence by picture alone.", null=True
                    ),
                ),
                (
                    "sound",
                    models.FloatField(blank=True, help_text="Violence by sound alone.", null=True),
                ),
                ("violence", models.FloatField(blank=True, null=True)),
            ],
            options={
                "default_related_name": "shot_scores",
            },
        ),
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "account",
                    models.CharField(
                        db_index=True, help_text="A keyed hash of the name.", max_length=64
                    ),
                ),
                ("address", models.CharField(db_index=True, max_length=64)),
                ("created_at", models.DateTimeField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Slot",
            fields=[
                ("number", models.SmallIntegerField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Subtitles",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("language", models.TextField(blank=True)),
                (
                    "path",
                    mediaindex.models.fields.PathField(
                        blank=True, db_index=True, editable=False, null=True
                    ),
                ),
                ("size_bytes", models.PositiveBigIntegerField(blank=True, null=True)),
                ("modified_ns", models.BigIntegerField(blank=True, null=True)),
                ("problem", models.TextField(blank=True, help_text="Why it could not be read.")),
            ],
            options={
                "verbose_name_plural": "subtitles",
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(help_text="What it is for.", max_length=100)),
                (
                    "digest",
                    models.CharField(
                        help_text="SHA-256 of the secret.", max_length=64, unique=True
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "used_at",
                    models.DateTimeField(blank=True, help_text="To the nearest hour.", null=True),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Track",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("peak", models.FloatField(blank=True, null=True)),
                ("values", mediaindex.models.fields.Float16ArrayField(editable=False)),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "id",
                    models.UUIDField(
                        default=uuid.uuid4, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.TextField()),
                ("size_bytes", models.PositiveBigIntegerField()),
                ("received_bytes", models.PositiveBigIntegerField(default=0)),
                ("touched_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("url", models.TextField()),
                (
                    "secret",
                    models.TextField(
                        default=mediaindex.models.webhooks.generate_secret, editable=False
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
            name="Worker",
            fields=[
                ("id", models.AutoField(primary_key=True, serialize=False)),
                ("host", models.TextField()),
                ("pid", models.PositiveIntegerField()),
                ("problem", models.TextField(blank=True, help_text="Why it can't work just now.")),
                (
                    "started_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
                (
                    "seen_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                (
                    "first_name",
                    models.CharField(blank=True, max_length=150, verbose_name="first name"),
                ),
                (
                    "last_name",
                    models.CharField(blank=True, max_length=150, verbose_name="last name"),
                ),
                (
                    "email",
                    models.EmailField(blank=True, max_length=254, verbose_name="email address"),
                ),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                (
                    "date_joined",
                    models.DateTimeField(
                        default=django.utils.timezone.now, verbose_name="date joined"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("reviewer", "Reviewer"),
                            ("ingester", "Ingester"),
                            ("admin", "Admin"),
                        ],
                        default="viewer",
                        max_length=12,
                    ),
                ),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="Comparison",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="mediaindex.modelversion",
                    ),
                ),
                (
                    "labels_key",
                    models.CharField(help_text="Of the labels that judged them.", max_length=64),
                ),
                ("figures", models.JSONField()),
                ("production_figures", models.JSONField()),
                ("disagreements", models.JSONField()),
                ("objections", models.JSONField()),
                ("created_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Lesson",
            fields=[
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="mediaindex.modelversion",
                    ),
                ),
                ("film_count", models.PositiveIntegerField()),
                ("label_count", models.PositiveIntegerField()),
                ("films", models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name="Definition",
            fields=[
                (
                    "concept",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        serialize=False,
                        to="mediaindex.concept",
                    ),
                ),
                (
                    "descriptions",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), size=None
                    ),
                ),
                (
                    "examples",
                    models.PositiveSmallIntegerField(help_text="How many shots it was shown."),
                ),
                (
                    "threshold",
                    models.FloatField(help_text="The score of its own that is shown as 0.5."),
                ),
                ("weights", models.BinaryField()),
                (
                    "is_removed",
                    models.BooleanField(default=False, help_text="Its tracks are being deleted."),
                ),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="modelversion",
            name="concepts",
            field=models.ManyToManyField(related_name="versions", to="mediaindex.concept"),
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                (
                    "seen_start_s",
                    models.FloatField(help_text="Reaches further if the scene was trimmed."),
                ),
                ("seen_end_s", models.FloatField()),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("confirmed", "Violent"),
                            ("acceptable", "Violent but acceptable"),
                            ("rejected", "Not violent"),
                        ],
                        max_length=12,
                    ),
                ),
                (
                    "concepts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SlugField(),
                        blank=True,
                        help_text="Null if the reviewer didn't say.",
                        null=True,
                        size=None,
                    ),
                ),
                (
                    "severity",
                    models.CharField(
                        blank=True,
                        choices=[("mild", "Mild"), ("moderate", "Moderate"), ("strong", "Strong")],
                        max_length=12,
                    ),
                ),
                ("note", models.TextField(blank=True)),
                (
                    "stands",
                    models.BooleanField(
                        help_text="False once it is replaced, withdrawn or undone."
                    ),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("decide", "Decide"),
                            ("add", "Add"),
                            ("withdraw", "Withdraw"),
                            ("undo", "Undo"),
                            ("sign_off", "Sign Off"),
                            ("reopen", "Reopen"),
                        ],
                        max_length=12,
                    ),
                ),
                ("summary", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
                (
                    "undoes",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="undone_by",
                        to="mediaindex.change",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        help_text="Null: the model.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "added",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mediaindex.decision",
                    ),
                ),
                (
                    "removed",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="mediaindex.decision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Holdout",
            fields=[
                (
                    "movie",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="mediaindex.movie",
                    ),
                ),
                ("cause", models.TextField()),
                (
                    "may_pass",
                    models.BooleanField(help_text="Whether it is tried again every hour."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SignOff",
            fields=[
                (
                    "movie",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="sign_off",
                        serialize=False,
                        to="mediaindex.movie",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("signed", "Signed off"), ("reopened", "Reopened")],
                        db_index=True,
                        max_length=12,
                    ),
                ),
                ("signed_at", models.DateTimeField()),
                (
                    "not_analysed",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(),
                        blank=True,
                        help_text="What the reviewer was told when signing.",
                        size=None,
                    ),
                ),
                ("reopened_because", models.TextField(blank=True)),
            ],
        ),
        migrations.AddIndex(
            model_name="movie",
            index=models.Index(
                condition=models.Q(("problem__gt", "")), fields=["id"], name="movie_partial"
            ),
        ),
        migrations.AddConstraint(
            model_name="movie",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["video", "sound", "still"])),
                name="movie_kind_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="movie",
            constraint=models.CheckConstraint(
                condition=models.Q(("checksum__regex", "^[0-9a-f]{64}$")),
                name="movie_checksum_is_sha256",
            ),
        ),
        migrations.AddConstraint(
            model_name="movie",
            constraint=models.CheckConstraint(
                condition=models.Q(("duration_s__gte", 0)), name="movie_has_duration"
            ),
        ),
        migrations.AddConstraint(
            model_name="movie",
            constraint=models.CheckConstraint(
                condition=models.Q(("rate_denominator__gt", 0), ("rate_numerator__gt", 0)),
                name="movie_has_rate",
            ),
        ),
        migrations.AddField(
            model_name="featureset",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="feature_sets",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="entry",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="description",
            name="movie",
            field=models.ForeignKey(
                blank=True,
                help_text="The film that it reached.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="decisions",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="change",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="changes",
                to="mediaindex.movie",
            ),
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="run",
                        serialize=False,
                        to="mediaindex.job",
                    ),
                ),
                ("name", models.SlugField(help_text="Of the version that it makes or compares.")),
                (
                    "kind",
                    models.CharField(
                        choices=[("fusion", "fusion"), ("arf", "arf"), ("audio-svm", "audio-svm")],
                        max_length=12,
                    ),
                ),
                ("step", models.TextField(blank=True)),
                (
                    "left_out",
                    models.JSONField(blank=True, default=dict, help_text="The cause, by film."),
                ),
                ("by", models.TextField()),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="label",
            name="movie",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="labels",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddConstraint(
            model_name="labelsource",
            constraint=models.CheckConstraint(
                condition=models.Q(("format__in", ["clips", "spans", "folders", "mediaeval"])),
                name="labelsource_format_is_known",
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="source",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="labels",
                to="mediaindex.labelsource",
            ),
        ),
        migrations.AddConstraint(
            model_name="library",
            constraint=models.UniqueConstraint(
                condition=models.Q(("takes_uploads", True)),
                fields=("takes_uploads",),
                name="one_library_takes_uploads",
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="mediaindex.movie"
            ),
        ),
        migrations.AddField(
            model_name="location",
            name="library",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="locations",
                to="mediaindex.library",
            ),
        ),
        migrations.AddField(
            model_name="location",
            name="movie",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="locations",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="location",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="job",
                to="mediaindex.location",
            ),
        ),
        migrations.AddConstraint(
            model_name="material",
            constraint=models.UniqueConstraint(
                fields=("path", "size_bytes", "modified_ns"), name="one_material_per_file"
            ),
        ),
        migrations.AddField(
            model_name="label",
            name="material",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="labels",
                to="mediaindex.material",
            ),
        ),
        migrations.AddField(
            model_name="promotion",
            name="replaced",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="promotion",
            name="undoes",
            field=models.OneToOneField(
                blank=True,
                help_text="Set if this is a rollback.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="undone_by",
                to="mediaindex.promotion",
            ),
        ),
        migrations.AddField(
            model_name="promotion",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="promotions",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="results",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="results",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="scene",
            name="decision",
            field=models.OneToOneField(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="mediaindex.decision",
            ),
        ),
        migrations.AddField(
            model_name="scene",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="scenes",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="scene",
            name="reviewer",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="segment",
            name="result",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="mediaindex.result"
            ),
        ),
        migrations.CreateModel(
            name="ShotEmbedding",
            fields=[
                (
                    "shot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="embedding",
                        serialize=False,
                        to="mediaindex.shot",
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(dimensions=768)),
            ],
        ),
        migrations.AddField(
            model_name="shot",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="shots",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="shot",
            field=models.ForeignKey(
                help_text="At its middle.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.shot",
            ),
        ),
        migrations.AddField(
            model_name="shotscore",
            name="result",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, to="mediaindex.result"
            ),
        ),
        migrations.AddField(
            model_name="shotscore",
            name="shot",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="mediaindex.shot"
            ),
        ),
        migrations.AddField(
            model_name="slot",
            name="concept",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, to="mediaindex.concept"
            ),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="subtitles",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="subtitles",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="lines",
                to="mediaindex.subtitles",
            ),
        ),
        migrations.AddField(
            model_name="token",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="track",
            name="concept",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="mediaindex.concept",
            ),
        ),
        migrations.AddField(
            model_name="track",
            name="result",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tracks",
                to="mediaindex.result",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="delivery",
            name="webhook",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="deliveries",
                to="mediaindex.webhook",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="worker",
            field=models.ForeignKey(
                blank=True,
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                to="mediaindex.worker",
            ),
        ),
        migrations.AddField(
            model_name="comparison",
            name="production",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.CheckConstraint(
                condition=models.Q(("stage__in", ["candidate", "production", "retired"])),
                name="modelversion_stage_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stage", "production")),
                fields=("stage",),
                name="one_version_in_production",
            ),
        ),
        migrations.AddField(
            model_name="signoff",
            name="reviewer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="signoff",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddConstraint(
            model_name="featureset",
            constraint=models.UniqueConstraint(
                fields=("movie", "settings_key"), name="one_feature_set_per_key"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                fields=["unit", "slot", "-score", "item"],
                include=("movie", "length_s", "state", "levels"),
                name="entry_rank",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                condition=models.Q(("lot__isnull", False)),
                fields=["unit", "slot", "lot"],
                include=("score", "item", "movie", "length_s", "state", "levels"),
                name="entry_sample",
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["movie", "unit", "slot"], name="entry_by_movie"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                fields=["unit", "slot", "length_s"], include=("item",), name="entry_by_length"
            ),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(
                models.F("unit"),
                models.F("slot"),
                models.F("state"),
                models.OrderBy(models.F("score"), descending=True),
                condition=models.Q(("state", ""), _negated=True),
                name="entry_by_state",
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.UniqueConstraint(
                fields=("unit", "item", "slot"), name="one_entry_per_slot"
            ),
        ),
        migrations.AddConstraint(
            model_name="entry",
            constraint=models.CheckConstraint(
                condition=models.Q(("score__range", (0, 1000))), name="entry_score_in_range"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="decision_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(("verdict__in", ["confirmed", "acceptable", "rejected"])),
                name="decision_verdict_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("seen_end_s__gte", models.F("end_s")),
                    ("seen_start_s__lte", models.F("start_s")),
                ),
                name="decision_was_seen",
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("action__in", ["decide", "add", "withdraw", "undo", "sign_off", "reopen"])
                ),
                name="change_action_is_known",
            ),
        ),
        migrations.AddIndex(
            model_name="location",
            index=models.Index(
                condition=models.Q(("missing_since", None), _negated=True),
                fields=["library"],
                name="location_missing",
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("material__isnull", False), ("movie", None)),
                    models.Q(("material", None), ("movie__isnull", False)),
                    _connector="OR",
                ),
                name="label_has_one_film",
            ),
        ),
        migrations.AddConstraint(
            model_name="label",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("end_s", None), ("start_s", None)),
                    models.Q(
                        ("end_s__isnull", False),
                        ("start_s__isnull", False),
                        ("end_s__gt", models.F("start_s")),
                        ("start_s__gte", 0),
                    ),
                    _connector="OR",
                ),
                name="label_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(
                fields=("movie", "version"), name="one_result_per_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_current", True)),
                fields=("movie",),
                name="one_current_result",
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.CheckConstraint(
                condition=models.Q(("rate_hz__gt", 0)), name="result_has_rate"
            ),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("violence__range", (0, 1)),
                    ("picture__range", (0, 1)),
                    ("sound__range", (0, 1)),
                ),
                name="result_scores_in_range",
            ),
        ),
        migrations.AddIndex(
            model_name="scene",
            index=models.Index(
                models.OrderBy(models.F("rank"), descending=True), models.F("id"), name="scene_rank"
            ),
        ),
        migrations.AddIndex(
            model_name="scene",
            index=models.Index(
                models.F("state"),
                models.OrderBy(models.F("rank"), descending=True),
                models.F("id"),
                name="scene_rank_by_state",
            ),
        ),
        migrations.AddIndex(
            model_name="scene",
            index=models.Index(
                condition=models.Q(("state", "unreviewed")),
                fields=["movie", "rank", "id"],
                name="scene_to_review",
            ),
        ),
        migrations.AddConstraint(
            model_name="scene",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="scene_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="scene",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("state__in", ["unreviewed", "confirmed", "acceptable", "rejected"])
                ),
                name="scene_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="scene",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("violence__range", (0, 1)),
                    ("picture__range", (0, 1)),
                    ("sound__range", (0, 1)),
                    ("rank__range", (0, 1)),
                ),
                name="scene_scores_in_range",
            ),
        ),
        migrations.AddConstraint(
            model_name="segment",
            constraint=models.UniqueConstraint(
                fields=("result", "start_s"), name="one_segment_per_start"
            ),
        ),
        migrations.AddConstraint(
            model_name="segment",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="segment_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="segment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("violence__range", (0, 1)),
                    ("picture__range", (0, 1)),
                    ("sound__range", (0, 1)),
                ),
                name="segment_scores_in_range",
            ),
        ),
        migrations.AddField(
            model_name="shotembedding",
            name="feature_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="embeddings",
                to="mediaindex.featureset",
            ),
        ),
        migrations.AddConstraint(
            model_name="shot",
            constraint=models.UniqueConstraint(
                fields=("movie", "number"), name="one_shot_per_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="shot",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="shot_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="shot",
            constraint=models.CheckConstraint(
                condition=models.Q(("transition__in", ["start", "cut", "gradual"])),
                name="shot_transition_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="shotscore",
            constraint=models.UniqueConstraint(
                fields=("shot", "result"), name="one_score_per_shot"
            ),
        ),
        migrations.AddConstraint(
            model_name="shotscore",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    ("violence__range", (0, 1)),
                    ("picture__range", (0, 1)),
                    ("sound__range", (0, 1)),
                ),
                name="shotscore_scores_in_range",
            ),
        ),
        migrations.AddConstraint(
            model_name="subtitles",
            constraint=models.UniqueConstraint(fields=("movie", "path"), name="one_read_per_file"),
        ),
        migrations.AddIndex(
            model_name="line",
            index=django.contrib.postgres.indexes.GinIndex(fields=["words"], name="line_words"),
        ),
        migrations.AddConstraint(
            model_name="track",
            constraint=models.UniqueConstraint(
                fields=("result", "concept"), name="one_track_per_concept"
            ),
        ),
        migrations.AddConstraint(
            model_name="track",
            constraint=models.CheckConstraint(
                condition=models.Q(("peak__range", (0, 1))), name="track_scores_in_range"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(
                condition=models.Q(("state", "waiting")),
                fields=["webhook", "due_at"],
                name="delivery_due",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                models.OrderBy(models.F("priority"), descending=True),
                models.F("id"),
                condition=models.Q(("state", "queued")),
                name="job_order",
            ),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["state", "finished_at"], name="job_state"),
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("sent_at", None), _negated=True),
                fields=["sent_at"],
                name="job_offered",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["queued", "running", "done", "failed"])),
                name="job_state_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(("progress__range", (0, 1))), name="job_scores_in_range"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("lease__isnull", False),
                        ("lease_until__isnull", False),
                        ("state", "running"),
                    ),
                    models.Q(
                        models.Q(("state", "running"), _negated=True),
                        ("lease", None),
                        ("lease_until", None),
                    ),
                    _connector="OR",
                ),
                name="job_is_leased_while_running",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(("error", ""), ("state", "failed"), _negated=True),
                name="failed_job_has_cause",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind", "index"), ("location", None), _negated=True),
                name="index_job_has_location",
            ),
        ),
        migrations.AddConstraint(
            model_name="signoff",
            constraint=models.CheckConstraint(
                condition=models.Q(("state__in", ["signed", "reopened"])),
                name="signoff_state_is_known",
            ),
        ),
    ]
