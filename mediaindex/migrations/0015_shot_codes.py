from typing import Any

import django.db.models.deletion
import pgvector.django.halfvec
from django.db import migrations, models

from analysis.features.projection import load_projections
from mediaindex.core import vectors

_BATCH_SIZE = 10_000
_SELECT_SQL = """
SELECT shot_id, feature_set_id, halfvec_send(vector) FROM mediaindex_shotembedding
JOIN mediaindex_featureset feature_set ON feature_set.id = feature_set_id
WHERE picture_encoder = %s AND shot_id > %s ORDER BY shot_id LIMIT %s
"""


def compute_codes(apps: Any, schema_editor: Any) -> None:
    for encoder_name, projection in load_projections().items():
        last_id = 0
        with schema_editor.connection.cursor() as cursor:
            while rows := cursor.execute(
                _SELECT_SQL, [encoder_name, last_id, _BATCH_SIZE]
            ).fetchall():
                embeddings = vectors.parse_vectors([row[2] for row in rows])
                codes = projection.compress_embeddings(embeddings)
                vectors.copy_vectors("mediaindex_shotcode", [row[:2] for row in rows], codes)
                last_id = rows[-1][0]


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0014_groups_and_single_sign_on"),
    ]

    operations = [
        migrations.CreateModel(
            name="ShotCode",
            fields=[
                (
                    "shot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="mediaindex.shot",
                    ),
                ),
                ("vector", pgvector.django.halfvec.HalfVectorField(dimensions=128)),
                (
                    "feature_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="mediaindex.featureset",
                    ),
                ),
            ],
        ),
        migrations.RunPython(compute_codes, migrations.RunPython.noop),
    ]
