"""Every stored record starts as not scanned, so the discovery job reads them all."""

import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0007_form_tokens_and_ledger"),
        ("retention", "0009_index_stored_records"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Blackout",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("covers", django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), size=None)),
            ],
        ),
        migrations.CreateModel(
            name="CompletionWebhook",
            fields=[
                (
                    "webhook",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="core.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Controller",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("name", models.TextField(blank=True)),
                ("contact", models.TextField(blank=True)),
                ("joint_controllers", models.TextField(blank=True)),
                ("representative", models.TextField(blank=True)),
                ("officer", models.TextField(blank=True)),
                ("security", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="JournalCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("started_at", models.DateTimeField()),
                ("finished_at", models.DateTimeField(null=True)),
                ("expected", models.PositiveBigIntegerField()),
                ("events", models.PositiveBigIntegerField(default=0)),
                ("streams", models.PositiveIntegerField(default=0)),
                ("stream", models.UUIDField(null=True)),
                ("number", models.PositiveIntegerField(default=0)),
                ("head", models.BinaryField(null=True)),
                ("fault_count", models.PositiveIntegerField(default=0)),
                (
                    "faults",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=core.fields.NameField(), blank=True, default=list, size=None
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    core.fields.NameField(
                        choices=[("email", "Email"), ("phone", "Phone"), ("iban", "Iban"), ("card", "Card")]
                    ),
                ),
                ("key", core.fields.PseudonymField()),
                (
                    "families",
                    django.contrib.postgres.fields.ArrayField(base_field=core.fields.PseudonymField(), size=None),
                ),
                ("site_key", core.fields.NameField()),
                ("certain", models.BooleanField()),
                ("ignored", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Purpose",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("name", core.fields.NameField(blank=True, unique=True)),
                ("description", models.TextField(blank=True)),
                (
                    "legal_basis",
                    core.fields.NameField(
                        blank=True,
                        choices=[
                            ("consent", "Consent"),
                            ("contract", "Contract"),
                            ("legal_obligation", "Legal obligation"),
                            ("vital_interests", "Vital interests"),
                            ("public_task", "Public task"),
                            ("legitimate_interests", "Legitimate interests"),
                        ],
                    ),
                ),
                ("basis_detail", models.TextField(blank=True)),
                ("people", models.TextField(blank=True)),
                ("data", models.TextField(blank=True)),
                (
                    "recipients",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("transfers", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="ReplyTemplate",
            fields=[
                (
                    "kind",
                    core.fields.NameField(
                        choices=[
                            ("receipt", "Receipt"),
                            ("extension", "Extension"),
                            ("refusal", "Refusal"),
                            ("completion", "Completion"),
                        ],
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.AddField(
            model_name="holder",
            name="found_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="holder",
            name="store",
            field=core.fields.NameField(blank=True, db_default=""),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="acknowledge_by",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="acknowledged_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="dismissed",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="mentions_left",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.UUIDField(), null=True, size=None),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="purposes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=core.fields.NameField(), blank=True, db_default=[], default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="privacyrequest",
            name="unscanned",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="read",
            name="token",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="core.token",
            ),
        ),
        migrations.AddField(
            model_name="record",
            name="scanned",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AddField(
            model_name="subject",
            name="objected_purposes",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=core.fields.NameField(), blank=True, db_default=[], default=list, size=None
            ),
        ),
        migrations.AlterField(
            model_name="privacyrequest",
            name="kind",
            field=core.fields.NameField(
                choices=[
                    ("access", "Access"),
                    ("erasure", "Erasure"),
                    ("rectification", "Rectification"),
                    ("restriction", "Restriction"),
                    ("objection", "Objection"),
                    ("portability", "Portability"),
                ]
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("destroyed_at", None), ("scanned", False)),
                fields=["created_at"],
                name="record_unscanned",
            ),
        ),
        migrations.AddField(
            model_name="blackout",
            name="record",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="retention.record"
            ),
        ),
        migrations.AddField(
            model_name="blackout",
            name="request",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="blackouts", to="retention.privacyrequest"
            ),
        ),
        migrations.AddConstraint(
            model_name="controller",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="one_controller"),
        ),
        migrations.AddField(
            model_name="journalcheck",
            name="by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="mention",
            name="record",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="mentions", to="retention.record"
            ),
        ),
        migrations.AddConstraint(
            model_name="journalcheck",
            constraint=models.UniqueConstraint(
                models.Value(1), condition=models.Q(("finished_at", None)), name="one_running_check"
            ),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["key"], name="mention_key"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(condition=models.Q(("ignored", True)), fields=["key"], name="mention_ignored"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["site_key"], name="mention_site_key"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=django.contrib.postgres.indexes.GinIndex(fields=["families"], name="mention_families"),
        ),
    ]
