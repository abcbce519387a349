"""Allow one job of each kind per file."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("mediaindex", "0007_standard_names")]

    operations = [
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                fields=("location", "kind"), name="one_job_per_file_and_kind"
            ),
        ),
        migrations.AlterField(
            model_name="job",
            name="location",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=models.CASCADE,
                related_name="jobs",
                related_query_name="job",
                to="mediaindex.location",
            ),
        ),
    ]
