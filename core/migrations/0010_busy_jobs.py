from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0009_open_ended_index"),
    ]

    operations = [
        migrations.AddField(
            model_name="heartbeat",
            name="busy",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
