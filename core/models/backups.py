from typing import Any

from django.db import models

ONLY_ROW = 1


class BackupState(models.Model):
    """What the worker last found of scheduled backups, for servers that cannot see their folder. It has one row."""

    # When the last backup that passed its check was begun, and its size.
    good_at = models.DateTimeField(null=True)
    good_bytes = models.PositiveBigIntegerField(null=True)
    # How many were begun since then, when the last began or failed, and why. The reason quotes no content.
    tries = models.PositiveIntegerField(default=0)
    tried_at = models.DateTimeField(null=True)
    error = models.TextField(default="")
    # When the oldest file in the folder was begun.
    oldest_at = models.DateTimeField(null=True)

    @classmethod
    def current(cls) -> "BackupState":
        return cls.objects.filter(pk=ONLY_ROW).first() or cls(pk=ONLY_ROW)

    @staticmethod
    def record(**fields: Any) -> None:
        """Set these fields, and leave the others."""
        rows = [BackupState(pk=ONLY_ROW, **fields)]
        BackupState.objects.bulk_create(rows, update_conflicts=True, unique_fields=["id"], update_fields=list(fields))
