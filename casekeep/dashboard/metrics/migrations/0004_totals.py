import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import casekeep.dashboard.metrics.models
import core.fields

NOTE_CHANGES = """
CREATE OR REPLACE FUNCTION metrics_note_{table}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO metrics_change VALUES (NEW.{case}, pg_current_xact_id()::text::bigint) ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER note_change AFTER {change} ON {table} FOR EACH ROW EXECUTE FUNCTION metrics_note_{table}();
"""


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0001_initial"),
        ("metrics", "0003_alerts_and_reports"),
        ("retention", "0011_rolling_summaries"),
    ]

    operations = [
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "case", "transaction", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("case", models.UUIDField()),
                ("transaction", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Recount",
            fields=[
                ("case", models.UUIDField(primary_key=True, serialize=False)),
                ("due_at", models.DateTimeField(db_index=True, null=True)),
                ("idle_days", models.IntegerField(db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Total",
            fields=[
                ("series", models.UUIDField()),
                ("start", models.DateTimeField()),
                ("observed", models.BigIntegerField()),
                ("hits", models.BigIntegerField()),
                ("open", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=12, max_digits=48, null=True)),
                ("times", models.BinaryField(null=True)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "width",
                        "series",
                        "start",
                        "block",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("width", models.DurationField()),
                ("block", models.IntegerField()),
                ("cases", casekeep.dashboard.metrics.models.CaseBitsField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CaseTotal",
            fields=[
                ("series", models.UUIDField()),
                ("start", models.DateTimeField()),
                ("observed", models.BigIntegerField()),
                ("hits", models.BigIntegerField()),
                ("open", models.BigIntegerField()),
                ("amount", models.DecimalField(decimal_places=12, max_digits=48, null=True)),
                ("times", models.BinaryField(null=True)),
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "number", "series", "start", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("number", models.BigIntegerField()),
                ("since", models.DateTimeField()),
                (
                    "rank",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.DecimalField(decimal_places=12, max_digits=48), null=True, size=None
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["series", "start"], name="casetotal_time"),
                    models.Index(
                        condition=models.Q(("rank__isnull", False)), fields=["series", "rank"], name="casetotal_rank"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Series",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("measure", core.fields.NameField()),
                ("labels", django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), size=None)),
                ("workflow", core.fields.NameField()),
                ("origin", core.fields.NameField()),
                (
                    "folder",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="retention.folder",
                    ),
                ),
            ],
        ),
        migrations.DeleteModel(
            name="Snapshot",
        ),
        *(
            migrations.RunSQL(
                [NOTE_CHANGES.format(table=table, case=case, change=change)],
                f"DROP FUNCTION metrics_note_{table} CASCADE",
            )
            for table, case, change in [
                ("core_event", "stream", "INSERT"),
                ("retention_record", "folder_id", "INSERT OR UPDATE OF purposes"),
                # Starting to observe marks proposals, and writes nothing to their cases' journals.
                ("cases_proposal", "case_id", "UPDATE OF needs_person"),
            ]
        ),
        migrations.RunSQL("INSERT INTO metrics_change SELECT id, 0 FROM cases_case", migrations.RunSQL.noop),
    ]
