import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.core.validators
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

import mediaindex.models.dialogue

FUNCTIONS = """
CREATE FUNCTION mediaindex_stemmers() RETURNS TABLE (language text, stemmer regconfig)
IMMUTABLE PARALLEL SAFE BEGIN ATOMIC
    SELECT * FROM (VALUES
        ('ar', 'arabic'::regconfig), ('ca', 'catalan'), ('da', 'danish'), ('de', 'german'),
        ('el', 'greek'), ('en', 'english'), ('es', 'spanish'), ('eu', 'basque'), ('fi', 'finnish'),
        ('fr', 'french'), ('ga', 'irish'), ('hi', 'hindi'), ('hu', 'hungarian'), ('hy', 'armenian'),
        ('id', 'indonesian'), ('it', 'italian'), ('lt', 'lithuanian'), ('nb', 'norwegian'),
        ('ne', 'nepali'), ('nl', 'dutch'), ('nn', 'norwegian'), ('no', 'norwegian'),
        ('pt', 'portuguese'), ('ro', 'romanian'), ('ru', 'russian'), ('sr', 'serbian'),
        ('sv', 'swedish'), ('ta', 'tamil'), ('tr', 'turkish'), ('yi', 'yiddish')
    ) AS stemmers;
END;

-- Stemmers need accents, but a query may lack them, so text is stemmed with and without.
CREATE FUNCTION mediaindex_stems(line text, code text, stemmer regconfig) RETURNS text[]
IMMUTABLE PARALLEL SAFE
RETURN ARRAY(
    SELECT '~' || code || '~' || mediaindex_fold(stem)
    FROM unnest(tsvector_to_array(to_tsvector(stemmer, mediaindex_spaced(
        CASE WHEN octet_length(line) = length(line) THEN line
        ELSE mediaindex_fold(line) || ' ' || normalize(line, NFKC) END
    )))) AS stem
);

-- A line in an unknown language is stemmed as English.
CREATE FUNCTION mediaindex_words(line text, code text) RETURNS tsvector IMMUTABLE PARALLEL SAFE
RETURN mediaindex_words(line) || coalesce(
    (
        SELECT array_to_tsvector(mediaindex_stems(line, language, stemmer))
        FROM mediaindex_stemmers() WHERE language = coalesce(nullif(code, ''), 'en')
    ),
    ''
);
"""


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0011_clip_job_kind"),
    ]

    operations = [
        migrations.CreateModel(
            name="LineCorrection",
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
                    "is_transcript",
                    models.BooleanField(help_text="Whether the line was transcribed."),
                ),
                (
                    "original_text",
                    models.TextField(help_text="As the subtitles or the model gave it."),
                ),
                ("text", models.TextField(blank=True, help_text="Blank if nothing was said.")),
                (
                    "is_current",
                    models.BooleanField(
                        default=True, help_text="False once it is replaced or undone."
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
            name="WordList",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.SlugField(
                        help_text="What a search calls it, in place of a concept.",
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z][a-z0-9-]*\\Z", "Use a-z, digits and hyphens."
                            )
                        ],
                    ),
                ),
                ("label", models.CharField(max_length=100)),
                (
                    "language",
                    models.CharField(
                        blank=True,
                        help_text="It marks lines in this language, or in an unknown one. Blank: in any.",
                        max_length=2,
                        validators=[
                            django.core.validators.RegexValidator(
                                "\\A[a-z]{2}\\Z", "Give a code such as en or fr."
                            )
                        ],
                    ),
                ),
                (
                    "terms",
                    models.TextField(
                        help_text="One a line. A word matches its other forms too, unless it is in double quotes. A phrase matches exactly. A word that ends in * matches any ending."
                    ),
                ),
            ],
            options={
                "ordering": ["label"],
            },
        ),
        migrations.AddField(
            model_name="library",
            name="transcribe",
            field=models.CharField(
                choices=[
                    ("auto", "Films without subtitles"),
                    ("always", "Every film"),
                    ("off", "No film"),
                ],
                db_default="auto",
                default="auto",
                help_text="Which films' speech is transcribed.",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="language",
            field=models.TextField(
                blank=True, db_default="", help_text="Blank is stemmed as English."
            ),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="is_forced",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It has only the lines in a foreign language.",
            ),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="is_transcript",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="line_count",
            field=models.PositiveIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="name",
            field=models.TextField(
                blank=True,
                db_default="",
                help_text="Of the track, or of the model that transcribed.",
            ),
        ),
        migrations.AddField(
            model_name="subtitles",
            name="resume_at_s",
            field=models.FloatField(
                blank=True, help_text="How far an unfinished transcript has got.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("index", "Index"),
                    ("transcribe", "Transcription"),
                    ("read", "Reading labelled files"),
                    ("train", "Training a model"),
                    ("compare", "Comparing models"),
                    ("rescore", "Re-scoring the catalogue"),
                    ("clip", "Rendering a clip"),
                ],
                db_default="index",
                max_length=16,
            ),
        ),
        migrations.AlterField(
            model_name="line",
            name="text",
            field=models.TextField(blank=True),
        ),
        migrations.RemoveIndex(model_name="line", name="line_words"),
        migrations.RemoveField(model_name="line", name="words"),
        migrations.RunSQL(FUNCTIONS),
        migrations.AddField(
            model_name="line",
            name="words",
            field=models.GeneratedField(
                db_persist=True,
                expression=mediaindex.models.dialogue.Words("text", "language"),
                output_field=django.contrib.postgres.search.SearchVectorField(),
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=django.contrib.postgres.indexes.GinIndex(fields=["words"], name="line_words"),
        ),
        migrations.AddConstraint(
            model_name="subtitles",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_transcript", True)),
                fields=("movie",),
                name="one_transcript_per_movie",
            ),
        ),
        migrations.AddField(
            model_name="linecorrection",
            name="movie",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="line_corrections",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddField(
            model_name="linecorrection",
            name="reviewer",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="line",
            name="correction",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="lines",
                to="mediaindex.linecorrection",
            ),
        ),
    ]
