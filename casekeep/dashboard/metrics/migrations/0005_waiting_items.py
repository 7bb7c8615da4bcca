import django.db.models.deletion
from django.db import migrations, models

import core.fields

# To-dos and escalations come and go with no event.
NOTE_ITEMS = """
CREATE OR REPLACE FUNCTION metrics_note_item() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO metrics_itemchange VALUES (coalesce(NEW.case_id, OLD.case_id), pg_current_xact_id()::text::bigint)
    ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER note_change AFTER INSERT OR DELETE ON cases_todo FOR EACH ROW EXECUTE FUNCTION metrics_note_item();
CREATE TRIGGER note_change AFTER UPDATE ON cases_escalation FOR EACH ROW EXECUTE FUNCTION metrics_note_item();
"""
# These settings say when items are due, and which attempts wait for a person.
NOTE_SETTINGS = """
CREATE OR REPLACE FUNCTION metrics_note_setting() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- A count that is under way ends first, and the next one sees the new setting.
    LOCK metrics_waitingitem IN SHARE MODE;
    INSERT INTO metrics_itemchange
    SELECT case_id, pg_current_xact_id()::text::bigint FROM (
        SELECT case_id FROM metrics_waitingitem
        UNION
        SELECT case_id FROM cases_attempt WHERE status IN ('in_flight', 'acknowledged', 'unknown') AND NOT imported
    ) affected ON CONFLICT DO NOTHING;
    RETURN NULL;
END $$;
CREATE TRIGGER note_change AFTER INSERT OR UPDATE OR DELETE ON team_servicelevel
FOR EACH ROW EXECUTE FUNCTION metrics_note_setting();
CREATE TRIGGER note_change AFTER UPDATE ON team_workinghours FOR EACH ROW EXECUTE FUNCTION metrics_note_setting();
CREATE TRIGGER note_change AFTER UPDATE ON cases_destination FOR EACH ROW
WHEN ((OLD.reads_back, OLD.accepts) IS DISTINCT FROM (NEW.reads_back, NEW.accepts))
EXECUTE FUNCTION metrics_note_setting();
"""
# Now lists the day's decisions.
INDEX_DECISIONS = """
CREATE INDEX event_decided ON core_event (at) WHERE type IN (
    'proposal.approved', 'proposal.refused', 'proposal.declined', 'proposal.edited', 'proposal.changes_requested',
    'proposal.revoked', 'refusal.lifted', 'conflict.decided', 'attempt.resolved', 'attempt.duplicate_flag_dismissed',
    'attempt.unapproved_checked'
) OR (type = 'attempt.verified' AND data -> 'basis' = '"person"')
"""


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0025_indexes_for_staff_pages"),
        ("metrics", "0004_totals"),
        ("team", "0002_after_working_time"),
    ]

    operations = [
        migrations.CreateModel(
            name="ItemChange",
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
            options={"abstract": False},
        ),
        migrations.CreateModel(
            name="WaitingItem",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "case", "kind", "item", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("kind", core.fields.NameField()),
                ("item", models.UUIDField()),
                ("workflow", core.fields.NameField()),
                ("currency", core.fields.NameField(blank=True)),
                ("amount", models.DecimalField(decimal_places=4, max_digits=20, null=True)),
                ("since", models.DateTimeField(db_index=True)),
                ("due", models.DateTimeField(db_index=True, null=True)),
                ("warn", models.DateTimeField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="cases.case",
                    ),
                ),
            ],
        ),
        migrations.RunSQL([NOTE_ITEMS], "DROP FUNCTION metrics_note_item CASCADE"),
        migrations.RunSQL([NOTE_SETTINGS], "DROP FUNCTION metrics_note_setting CASCADE"),
        migrations.RunSQL([INDEX_DECISIONS], "DROP INDEX event_decided"),
        migrations.RunSQL(
            "INSERT INTO metrics_change SELECT id, 0 FROM cases_case ON CONFLICT DO NOTHING", migrations.RunSQL.noop
        ),
    ]
