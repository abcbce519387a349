import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0008_several_jobs_per_file"),
    ]

    operations = [
        migrations.CreateModel(
            name="Assignment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("due_on", models.DateField(blank=True, null=True)),
                ("by", models.TextField()),
                ("assigned_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Clip",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "key",
                    models.UUIDField(
                        default=uuid.uuid4, help_text="Names its stored file.", unique=True
                    ),
                ),
                ("name", models.TextField()),
                ("burns_timecode", models.BooleanField()),
                ("duration_s", models.FloatField()),
                (
                    "size_bytes",
                    models.PositiveBigIntegerField(
                        blank=True, help_text="Once rendered.", null=True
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
            name="ClipPart",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="CutVersion",
            fields=[
                (
                    "movie",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="cut",
                        serialize=False,
                        to="mediaindex.movie",
                    ),
                ),
                (
                    "removed_spans",
                    models.JSONField(
                        blank=True,
                        help_text="[start_s, end_s]: sorted, disjoint and aligned to frames.",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Rating",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=30)),
                (
                    "min_age",
                    models.PositiveSmallIntegerField(
                        help_text="The youngest audience. It orders the ratings.", unique=True
                    ),
                ),
                (
                    "earliest_slot",
                    models.TimeField(blank=True, help_text="Null means any time.", null=True),
                ),
                (
                    "max_severity",
                    models.CharField(
                        choices=[
                            ("none", "No violence"),
                            ("mild", "Mild"),
                            ("moderate", "Moderate"),
                            ("strong", "Strong"),
                        ],
                        default="strong",
                        max_length=12,
                    ),
                ),
                (
                    "forbidden_concepts",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.SlugField(), blank=True, default=list
                    ),
                ),
                (
                    "max_minutes",
                    models.FloatField(
                        blank=True,
                        help_text="Of confirmed violence in total. Null means no limit.",
                        null=True,
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(default=1, help_text="Rises with every change."),
                ),
            ],
            options={
                "ordering": ["min_age"],
            },
        ),
        migrations.CreateModel(
            name="SavedSearch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "parameters",
                    models.TextField(help_text="A query string of `SearchForm`, with its `unit`."),
                ),
                ("is_shared", models.BooleanField(default=False)),
                (
                    "notifies",
                    models.BooleanField(
                        default=False, help_text="Whether webhooks get its new hits."
                    ),
                ),
                (
                    "generation",
                    models.PositiveIntegerField(
                        default=0, help_text="Rises with each refresh that finds new hits."
                    ),
                ),
                (
                    "hit_count",
                    models.PositiveIntegerField(default=0, help_text="Of its tracked hits."),
                ),
                (
                    "is_truncated",
                    models.BooleanField(default=False, help_text="It has more than are tracked."),
                ),
                (
                    "problem",
                    models.TextField(blank=True, help_text="Why the latest refresh failed."),
                ),
                (
                    "watermark",
                    models.TextField(
                        blank=True, help_text="The catalogue's, at the latest refresh."
                    ),
                ),
                (
                    "refreshed_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now()),
                ),
            ],
            options={
                "verbose_name_plural": "saved searches",
            },
        ),
        migrations.CreateModel(
            name="SavedSearchHit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item", models.BigIntegerField(help_text="The id of the scene, shot or movie.")),
                (
                    "generation",
                    models.PositiveIntegerField(help_text="The search's, when it first matched."),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SavedSearchVisit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("generation", models.PositiveIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="SecondPass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "flagged_spans",
                    models.JSONField(blank=True, help_text="The version's segments."),
                ),
                (
                    "population_spans",
                    models.JSONField(
                        blank=True, help_text="The time that the random stretches were drawn from."
                    ),
                ),
                (
                    "is_complete",
                    models.BooleanField(default=False, help_text="Every stretch was checked."),
                ),
                (
                    "found_s",
                    models.FloatField(default=0, help_text="Violent time that was flagged."),
                ),
                (
                    "missed_s",
                    models.FloatField(
                        default=0, help_text="Unflagged violent time that was watched."
                    ),
                ),
                (
                    "incidental_s",
                    models.FloatField(default=0, help_text="Violent time in `unsampled_s`."),
                ),
                (
                    "unsampled_s",
                    models.FloatField(default=0, help_text="The population less its sample."),
                ),
                (
                    "sample_count",
                    models.PositiveSmallIntegerField(default=0, help_text="Random stretches."),
                ),
                (
                    "sample_fraction",
                    models.FloatField(default=0, help_text="The violent fraction of their time."),
                ),
                (
                    "created_at",
                    models.DateTimeField(
                        db_default=django.db.models.functions.datetime.Now(), editable=False
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "second passes",
            },
        ),
        migrations.CreateModel(
            name="Stretch",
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
                            ("highest", "Among the highest scores"),
                            ("random", "Drawn at random"),
                        ],
                        max_length=8,
                    ),
                ),
                ("start_s", models.FloatField()),
                ("end_s", models.FloatField()),
                ("checked_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "verbose_name_plural": "stretches",
                "ordering": ["start_s"],
            },
        ),
        migrations.RemoveConstraint(
            model_name="change",
            name="change_action_is_known",
        ),
        migrations.AddField(
            model_name="signoff",
            name="advisory",
            field=models.TextField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="signoff",
            name="override_reason",
            field=models.TextField(
                blank=True, db_default="", help_text="Why the reviewer chose another."
            ),
        ),
        migrations.AddField(
            model_name="signoff",
            name="proposed_rating",
            field=models.TextField(
                blank=True, db_default="", help_text="The name of the rating that the rules gave."
            ),
        ),
        migrations.AddField(
            model_name="signoff",
            name="rating_reasons",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                blank=True,
                default=list,
                help_text="Why the rules gave it.",
            ),
        ),
        migrations.AddField(
            model_name="webhook",
            name="events",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.CharField(
                    choices=[
                        ("film.indexed", "A file is indexed"),
                        ("film.failed", "A file has failed"),
                        ("film.signed_off", "A film is signed off"),
                        ("film.reopened", "A sign-off is reopened"),
                        ("search.new_hits", "A saved search has new hits"),
                    ],
                    max_length=32,
                ),
                db_default=["film.indexed", "film.failed"],
            ),
        ),
        migrations.AlterField(
            model_name="change",
            name="action",
            field=models.CharField(
                choices=[
                    ("decide", "Decide"),
                    ("add", "Add"),
                    ("withdraw", "Withdraw"),
                    ("undo", "Undo"),
                    ("sign_off", "Sign Off"),
                    ("reopen", "Reopen"),
                    ("cut", "Cut"),
                ],
                max_length=12,
            ),
        ),
        migrations.AddIndex(
            model_name="scene",
            index=models.Index(
                condition=models.Q(("severity", ""), _negated=True),
                fields=["severity"],
                name="scene_severity",
            ),
        ),
        migrations.AddConstraint(
            model_name="change",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    (
                        "action__in",
                        ["decide", "add", "withdraw", "undo", "sign_off", "reopen", "cut"],
                    )
                ),
                name="change_action_is_known",
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="assignee",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignments",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="assignment",
            name="movie",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="assignment",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="clip",
            name="job",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="clip",
                to="mediaindex.job",
            ),
        ),
        migrations.AddField(
            model_name="clip",
            name="user",
            field=models.ForeignKey(
                blank=True,
                help_text="Null: the command line.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="clips",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="clippart",
            name="clip",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="parts",
                to="mediaindex.clip",
            ),
        ),
        migrations.AddField(
            model_name="clippart",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="mediaindex.movie"
            ),
        ),
        migrations.AddField(
            model_name="cutversion",
            name="change",
            field=models.OneToOneField(
                help_text="Who saved it, and when.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.change",
            ),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.UniqueConstraint(
                django.db.models.functions.text.Lower("name"), name="one_rating_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.CheckConstraint(
                condition=models.Q(("max_severity__in", ["none", "mild", "moderate", "strong"])),
                name="rating_max_severity_is_known",
            ),
        ),
        migrations.AddConstraint(
            model_name="rating",
            constraint=models.CheckConstraint(
                condition=models.Q(("max_minutes__gte", 0)), name="rating_minutes_in_range"
            ),
        ),
        migrations.AddField(
            model_name="cutversion",
            name="rating",
            field=models.ForeignKey(
                blank=True,
                help_text="The target.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="cuts",
                to="mediaindex.rating",
            ),
        ),
        migrations.AddField(
            model_name="signoff",
            name="rating",
            field=models.ForeignKey(
                blank=True,
                help_text="The reviewer's choice. Null if they gave none.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sign_offs",
                to="mediaindex.rating",
            ),
        ),
        migrations.AddField(
            model_name="savedsearch",
            name="owner",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="saved_searches",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="savedsearchhit",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="mediaindex.movie"
            ),
        ),
        migrations.AddField(
            model_name="savedsearchhit",
            name="search",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="hits",
                to="mediaindex.savedsearch",
            ),
        ),
        migrations.AddField(
            model_name="savedsearchvisit",
            name="search",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="visits",
                to="mediaindex.savedsearch",
            ),
        ),
        migrations.AddField(
            model_name="savedsearchvisit",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="secondpass",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="second_passes",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="secondpass",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.modelversion",
            ),
        ),
        migrations.AddField(
            model_name="stretch",
            name="checked_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="stretch",
            name="second_pass",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="stretches",
                to="mediaindex.secondpass",
            ),
        ),
        migrations.AddConstraint(
            model_name="clippart",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="clippart_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="savedsearch",
            constraint=models.UniqueConstraint(
                models.F("owner"),
                django.db.models.functions.text.Lower("name"),
                name="one_search_per_name",
            ),
        ),
        migrations.AddIndex(
            model_name="savedsearchhit",
            index=models.Index(fields=["search", "generation"], name="hit_by_generation"),
        ),
        migrations.AddConstraint(
            model_name="savedsearchhit",
            constraint=models.UniqueConstraint(fields=("search", "item"), name="one_hit_per_item"),
        ),
        migrations.AddConstraint(
            model_name="savedsearchvisit",
            constraint=models.UniqueConstraint(
                fields=("search", "user"), name="one_visit_per_user"
            ),
        ),
        migrations.AddConstraint(
            model_name="secondpass",
            constraint=models.UniqueConstraint(
                fields=("movie", "version"), name="one_pass_per_version"
            ),
        ),
        migrations.AddConstraint(
            model_name="stretch",
            constraint=models.CheckConstraint(
                condition=models.Q(("end_s__gt", models.F("start_s")), ("start_s__gte", 0)),
                name="stretch_span_is_forward",
            ),
        ),
        migrations.AddConstraint(
            model_name="stretch",
            constraint=models.CheckConstraint(
                condition=models.Q(("kind__in", ["highest", "random"])),
                name="stretch_kind_is_known",
            ),
        ),
    ]
