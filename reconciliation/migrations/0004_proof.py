from typing import Any

from django.db import migrations, models
from django.db.models.functions import Now

from core.fields import NameField

# Stripe refunds that succeeded recently enough to fail still.
READ_AGAIN = """
UPDATE cases_attempt attempt SET recheck_at = attempt.settled_at
FROM cases_revision revision JOIN reconciliation_connection connection USING (destination_id)
WHERE revision.id = attempt.revision_id AND connection.type = 'stripe' AND attempt.status = 'succeeded'
  AND attempt.kind = 'write' AND NOT (attempt.imported OR attempt.manual)
  AND attempt.settled_at > now() - interval '30 days'
"""

CONNECTION_FIELDS: dict[str, "models.Field[Any, Any]"] = {
    "configured_at": models.DateTimeField(db_default=Now()),
    "failed_sends": models.PositiveIntegerField(db_default=0, default=0),
    "passed_control": models.BooleanField(db_default=False, default=False),
    "send_fault": NameField(blank=True, db_default="", default=""),
    "send_status": models.PositiveSmallIntegerField(null=True),
}


class Migration(migrations.Migration):
    dependencies = [("cases", "0009_shared_slots_and_postponed_sends"), ("reconciliation", "0003_callbacks")]

    operations = [
        *(migrations.AddField("connection", name, field) for name, field in CONNECTION_FIELDS.items()),
        migrations.AlterField(
            model_name="connection",
            name="fault",
            field=NameField(blank=True),
        ),
        migrations.CreateModel(
            name="Recheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", NameField(choices=[("attempts", "Attempts"), ("sources", "Sources")])),
                ("reached", models.UUIDField()),
                (
                    "destination",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=models.PROTECT,
                        related_name="+",
                        to="cases.destination",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("destination", "kind"), name="one_recheck_of_a_kind")],
            },
        ),
        # The table and the columns keep their names.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Errand", "reconciliation_errand"),
                migrations.RenameModel("Errand", "ConnectorTask"),
                migrations.RenameField("Connection", "resting_until", "backoff_until"),
                migrations.AlterField(
                    "Connection", "backoff_until", models.DateTimeField(db_column="resting_until", null=True)
                ),
                migrations.AlterField(
                    "ConnectorTask",
                    "attempt",
                    models.OneToOneField(
                        "cases.attempt",
                        models.CASCADE,
                        primary_key=True,
                        related_name="connector_task",
                        serialize=False,
                    ),
                ),
            ]
        ),
        # These marks were given without proof. A sound connector earns its own again at its next look.
        migrations.RunSQL("UPDATE reconciliation_connection SET proven = false", migrations.RunSQL.noop),
        migrations.RunSQL(READ_AGAIN, migrations.RunSQL.noop),
    ]
