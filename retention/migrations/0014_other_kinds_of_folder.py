from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("retention", "0013_record_tallies"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="folder",
            index=models.Index(
                condition=models.Q(("kind", "case"), _negated=True), fields=["kind"], name="folder_other_kinds"
            ),
        ),
    ]
