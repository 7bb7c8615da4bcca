import django.db.models.deletion
from django.db import migrations, models

MARK_SENDS = """
UPDATE reconciliation_errand task SET is_send = true FROM cases_attempt attempt
WHERE attempt.id = task.attempt_id AND status = 'in_flight' AND brokered AND send_marked_at IS NULL
"""


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0024_readiness_and_sending_on_approval"),
        ("reconciliation", "0004_proof"),
    ]

    operations = [
        migrations.AddField(
            model_name="connectortask",
            name="is_send",
            field=models.BooleanField(db_default=False, default=False),
        ),
        migrations.AlterField(
            model_name="connectortask",
            name="destination",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="cases.destination"
            ),
        ),
        migrations.AlterField(
            model_name="connectortask",
            name="due_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="connectortask",
            index=models.Index(fields=["destination", "is_send", "due_at"], name="task_queue"),
        ),
        migrations.AddIndex(
            model_name="connectortask",
            index=models.Index(
                condition=models.Q(("claimed_until__isnull", False)), fields=["claimed_until"], name="task_claimed"
            ),
        ),
        migrations.RunSQL(MARK_SENDS, migrations.RunSQL.noop),
    ]
