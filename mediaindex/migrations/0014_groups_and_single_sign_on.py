import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
        ("mediaindex", "0013_default_word_lists"),
    ]

    operations = [
        migrations.AddField(
            model_name="library",
            name="groups",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                blank=True,
                db_default=[],
                default=list,
                help_text="Only admins and the members of these groups see it. Empty: everyone.",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="group_names",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(),
                blank=True,
                db_default=[],
                default=list,
                help_text="They open the libraries that are limited to them.",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="issuer",
            field=models.TextField(
                blank=True,
                db_default="",
                default="",
                editable=False,
                help_text="Set for single sign-on.",
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="subject",
            field=models.CharField(
                blank=True, db_default="", default="", editable=False, max_length=255
            ),
        ),
        migrations.AddConstraint(
            model_name="user",
            constraint=models.UniqueConstraint(
                condition=models.Q(("issuer", ""), _negated=True),
                fields=("issuer", "subject"),
                name="one_user_per_identity",
            ),
        ),
    ]
