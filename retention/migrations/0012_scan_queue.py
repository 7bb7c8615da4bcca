import django.db.models.deletion
from django.db import migrations, models

# Not through pgtrigger, whose functions catch an error for every row: a large write would take quadratic time.
QUEUE_SCANS = """
CREATE OR REPLACE FUNCTION retention_queue_scan() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO retention_pendingscan (record_id) VALUES (NEW.id);
    RETURN NULL;
END $$;
CREATE TRIGGER queue_scan AFTER INSERT ON retention_record FOR EACH ROW EXECUTE FUNCTION retention_queue_scan();
"""


class Migration(migrations.Migration):
    dependencies = [
        ("retention", "0011_rolling_summaries"),
    ]

    operations = [
        migrations.CreateModel(
            name="PendingScan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "record",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="retention.record",
                    ),
                ),
            ],
        ),
        migrations.RemoveIndex(
            model_name="record",
            name="record_unscanned",
        ),
        # Dropping the index has locked the table, so no record is missed.
        migrations.RunSQL(
            "INSERT INTO retention_pendingscan (record_id) "
            "SELECT id FROM retention_record WHERE NOT scanned AND destroyed_at IS NULL ORDER BY created_at",
            migrations.RunSQL.noop,
        ),
        migrations.RemoveField(
            model_name="record",
            name="scanned",
        ),
        migrations.RunSQL([QUEUE_SCANS], "DROP FUNCTION retention_queue_scan CASCADE"),
    ]
