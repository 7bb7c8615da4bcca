from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("retention", "0010_privacy_for_a_person"),
    ]

    operations = [
        migrations.AddField(
            model_name="edge",
            name="covers",
            field=models.BooleanField(db_default=False, default=False),
        ),
    ]
