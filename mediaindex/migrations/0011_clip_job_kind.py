from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("mediaindex", "0010_default_ratings"),
    ]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="kind",
            field=models.CharField(
                choices=[
                    ("index", "Index"),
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
    ]
