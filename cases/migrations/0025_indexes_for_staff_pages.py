from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cases", "0024_readiness_and_sending_on_approval"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="case",
            name="case_deadline",
        ),
        migrations.AddIndex(
            model_name="attempt",
            index=models.Index(
                condition=models.Q(("observed", True)), fields=["dispatched_at"], name="attempt_observed"
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(condition=models.Q(("status", "open")), fields=["owner"], name="case_open_by_owner"),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(
                condition=models.Q(("deadline__isnull", False), ("status", "open")),
                fields=["deadline"],
                include=("id",),
                name="case_deadline",
            ),
        ),
    ]
