from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0008_backup_state"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="event",
            index=models.Index(
                condition=models.Q(("data__has_key", "open_ended"), ("type", "case.opened")),
                fields=["stream"],
                name="event_open_ended",
            ),
        ),
    ]
