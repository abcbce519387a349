import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0015_shot_codes"),
    ]

    operations = [
        migrations.AlterField(
            model_name="line",
            name="movie",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="mediaindex.movie",
            ),
        ),
        migrations.AddIndex(
            model_name="line",
            index=models.Index(fields=["movie", "end_s", "start_s"], name="line_by_time"),
        ),
    ]
