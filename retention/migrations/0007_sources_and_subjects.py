from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import BrinIndex
from django.db import migrations, models

from core.fields import NameField, PseudonymField

NEW_FIELDS: dict[str, dict[str, "models.Field[Any, Any]"]] = {
    "folder": {
        "providers": ArrayField(NameField(), null=True),
    },
    "record": {
        "ends_by": models.DateTimeField(null=True),
        "named": ArrayField(models.BigIntegerField(), null=True),
        "people_only": models.BooleanField(db_default=False, default=False),
        "source_classes": ArrayField(NameField(), db_default=[], default=list),
    },
    "privacyrequest": {
        "checked": ArrayField(models.UUIDField(), null=True),
        "erase": ArrayField(models.UUIDField(), default=list),
        "keep": ArrayField(models.UUIDField(), default=list),
        "other_people": ArrayField(models.BigIntegerField(), default=list),
        "same_person": ArrayField(models.BigIntegerField(), default=list),
        "time_zone": NameField(default="UTC"),
        "undecided_records": ArrayField(models.UUIDField(), default=list),
        "undecided_subjects": ArrayField(models.BigIntegerField(), default=list),
        "withheld": ArrayField(models.UUIDField(), default=list),
    },
    "subject": {
        "alias": PseudonymField(db_default=""),
        "family": PseudonymField(db_default=""),
        "merged": models.BooleanField(db_default=False),
    },
}


class Migration(migrations.Migration):
    dependencies = [("retention", "0006_deletion")]

    operations = [
        *(migrations.AddField(model, *field) for model, fields in NEW_FIELDS.items() for field in fields.items()),
        migrations.AddIndex(
            model_name="destruction",
            index=BrinIndex(autosummarize=True, fields=["at"], name="destruction_time"),
        ),
        migrations.AddIndex(
            model_name="subject",
            index=models.Index(fields=["family"], name="subject_family"),
        ),
        migrations.AddIndex(
            model_name="subject",
            index=models.Index(fields=["alias"], name="subject_alias"),
        ),
        # The tables keep their names.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterModelTable("Sentence", "retention_sentence"),
                migrations.RenameModel("Sentence", "PendingDisposal"),
                migrations.AlterModelTable("Ripple", "retention_ripple"),
                migrations.RenameModel("Ripple", "PendingPropagation"),
                migrations.AlterModelTable("Sweep", "retention_sweep"),
                migrations.RenameModel("Sweep", "PendingHashCleanup"),
                migrations.AlterField(
                    "PendingDisposal",
                    "record",
                    models.OneToOneField(
                        "retention.Record",
                        models.CASCADE,
                        primary_key=True,
                        related_name="pending_disposal",
                        serialize=False,
                    ),
                ),
                migrations.AlterField(
                    "PendingDisposal",
                    "request",
                    models.ForeignKey(
                        "retention.PrivacyRequest",
                        models.PROTECT,
                        null=True,
                        related_name="pending_disposals",
                        db_index=False,
                    ),
                ),
                migrations.AlterField(
                    "PendingPropagation",
                    "record",
                    models.ForeignKey("retention.Record", models.CASCADE, related_name="+", db_index=False),
                ),
                migrations.AlterField(
                    "PendingHashCleanup",
                    "folder",
                    models.OneToOneField(
                        "retention.Folder", models.CASCADE, primary_key=True, related_name="+", serialize=False
                    ),
                ),
            ]
        ),
    ]
