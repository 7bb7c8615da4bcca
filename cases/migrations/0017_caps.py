import uuid

import django.db.models.deletion
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0016_waits_and_undo"),
    ]

    operations = [
        migrations.CreateModel(
            name="CapTotal",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("meter", core.fields.NameField()),
                ("key", core.fields.PseudonymField(blank=True)),
                ("amount", models.DecimalField(decimal_places=4, max_digits=30)),
                ("count", models.IntegerField()),
                ("charges", models.IntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("meter", "key"), name="one_cap_total")],
            },
        ),
        migrations.CreateModel(
            name="CapCharge",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("meter", core.fields.NameField()),
                ("key", core.fields.PseudonymField(blank=True)),
                ("amount", models.DecimalField(decimal_places=4, max_digits=30)),
                ("count", models.IntegerField()),
                ("per", core.fields.NameField()),
                ("currency", core.fields.NameField(blank=True)),
                ("ends_at", models.DateTimeField()),
                (
                    "attempt",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="cap_charges", to="cases.attempt"
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["meter", "key", "ends_at"], name="cap_charge_key"),
                    models.Index(fields=["ends_at"], name="cap_charge_end"),
                ],
            },
        ),
    ]
