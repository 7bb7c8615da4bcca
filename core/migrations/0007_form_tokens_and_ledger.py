from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models

from core.fields import NameField


class Migration(migrations.Migration):
    dependencies = [("core", "0006_site_keys")]

    operations = [
        migrations.AddField(model_name="event", name="trace", field=models.UUIDField(null=True)),
        migrations.CreateModel(
            name="UsedFormToken",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("request", models.UUIDField()),
                ("used_at", models.DateTimeField(db_index=True)),
                ("location", NameField(default="")),
                (
                    "receipts",
                    ArrayField(base_field=NameField(), blank=True, default=list, size=None),
                ),
                (
                    "receipt_levels",
                    ArrayField(base_field=models.PositiveSmallIntegerField(), default=list, size=None),
                ),
                ("secret_prefix", NameField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="LedgerCursor",
            fields=[
                ("id", models.SmallIntegerField(primary_key=True, serialize=False)),
                ("offset", models.BigIntegerField(default=0)),
                ("before", NameField(blank=True)),
                ("replayed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="LedgerEntry",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("line", models.TextField()),
                ("path", NameField(blank=True)),
            ],
            options={
                "indexes": [models.Index(condition=models.Q(("path", "")), fields=["id"], name="ledger_unwritten")],
            },
        ),
        migrations.CreateModel(
            name="StepFailure",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("job", NameField()),
                ("step", NameField()),
                ("error", NameField()),
                ("failed_at", models.DateTimeField()),
                ("recovered", models.BooleanField(default=False)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("job", "step"), name="one_failure_per_step")],
            },
        ),
        migrations.AddField(
            model_name="stream",
            name="news_from",
            field=models.PositiveIntegerField(db_default=1, null=True),
        ),
        migrations.AddIndex(
            model_name="stream",
            index=models.Index(
                condition=models.Q(("news_from__isnull", False)), fields=["id"], name="stream_with_news"
            ),
        ),
    ]
