import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import core.fields

TALLY_ONE = """
IF {row}.id IS NOT NULL AND {row}.destroyed_at IS NULL THEN
    INSERT INTO retention_tallychange
        (retention_class, purposes, day, kind, sensitivity, author, folder_kind, scope, records, bytes)
    SELECT {row}.retention_class_id, {row}.purposes, ({row}.created_at AT TIME ZONE 'UTC')::date, {row}.kind,
           {row}.sensitivity, {row}.author_id, f.kind, f.scope_id, {sign}1, {sign}{row}.size
    FROM retention_folder f WHERE f.id = {row}.folder_id;
END IF;
"""
TALLIED = """(
    {0}.retention_class_id, {0}.purposes, {0}.created_at, {0}.kind, {0}.sensitivity, {0}.author_id, {0}.folder_id,
    {0}.size, {0}.destroyed_at
)"""
KEEP_TALLY = f"""
CREATE OR REPLACE FUNCTION retention_tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    {TALLY_ONE.format(row="OLD", sign="-")}
    {TALLY_ONE.format(row="NEW", sign="")}
    RETURN NULL;
END $$;
CREATE TRIGGER tally AFTER INSERT OR DELETE ON retention_record FOR EACH ROW EXECUTE FUNCTION retention_tally();
CREATE TRIGGER tally_again AFTER UPDATE ON retention_record FOR EACH ROW
WHEN ({TALLIED.format("OLD")} IS DISTINCT FROM {TALLIED.format("NEW")}) EXECUTE FUNCTION retention_tally();
"""
COUNT_STORED = """
INSERT INTO retention_tallychange
    (retention_class, purposes, day, kind, sensitivity, author, folder_kind, scope, records, bytes)
SELECT retention_class_id, r.purposes, (created_at AT TIME ZONE 'UTC')::date, r.kind, sensitivity, author_id,
       f.kind, f.scope_id, count(*), sum(size)
FROM retention_record r JOIN retention_folder f ON f.id = folder_id WHERE destroyed_at IS NULL
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
"""


class Migration(migrations.Migration):
    dependencies = [
        ("retention", "0012_scan_queue"),
    ]

    operations = [
        migrations.CreateModel(
            name="TallyChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("retention_class", core.fields.NameField()),
                (
                    "purposes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=core.fields.NameField(), blank=True, default=list, size=None
                    ),
                ),
                ("day", models.DateField(null=True)),
                ("kind", core.fields.NameField(blank=True)),
                ("sensitivity", core.fields.NameField(blank=True)),
                ("author", models.UUIDField(null=True)),
                ("folder_kind", core.fields.NameField(blank=True)),
                (
                    "scope",
                    models.ForeignKey(
                        db_column="scope",
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="retention.scope",
                    ),
                ),
                ("records", models.BigIntegerField()),
                ("bytes", models.BigIntegerField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="TallyTotal",
            fields=[
                ("retention_class", core.fields.NameField()),
                (
                    "purposes",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=core.fields.NameField(), blank=True, default=list, size=None
                    ),
                ),
                ("day", models.DateField(null=True)),
                ("kind", core.fields.NameField(blank=True)),
                ("sensitivity", core.fields.NameField(blank=True)),
                ("author", models.UUIDField(null=True)),
                ("folder_kind", core.fields.NameField(blank=True)),
                (
                    "scope",
                    models.ForeignKey(
                        db_column="scope",
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="retention.scope",
                    ),
                ),
                ("records", models.BigIntegerField()),
                ("bytes", models.BigIntegerField()),
                ("id", models.UUIDField(primary_key=True, serialize=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RemoveIndex(
            model_name="record",
            name="record_time",
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(fields=["created_at"], name="record_created"),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("destroyed_at", None), ("restricted_at__isnull", False)),
                fields=["id"],
                name="record_restricted",
            ),
        ),
        migrations.AddIndex(
            model_name="subject",
            index=models.Index(
                condition=models.Q(("restricted_at__isnull", False)), fields=["id"], name="subject_restricted"
            ),
        ),
        migrations.RunSQL([KEEP_TALLY], "DROP FUNCTION retention_tally CASCADE"),
        # The triggers have locked the table, so no record is missed or counted twice.
        migrations.RunSQL(COUNT_STORED, migrations.RunSQL.noop),
    ]
