from django.db import models

from core.fields import NameField


class LedgerEntry(models.Model):
    """The database's copy of a ledger line. Comparing the copies with the file shows when either has lost some."""

    # The digest of the line.
    id = models.UUIDField(primary_key=True)
    line = models.TextField()
    # The ledger that has it. Empty until it has been written to one.
    path = NameField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=models.Q(path=""), name="ledger_unwritten")]


class LedgerCursor(models.Model):
    """How far the ledger has been compared with this database. Its one row goes back when the database does."""

    id = models.SmallIntegerField(primary_key=True)
    offset = models.BigIntegerField(default=0)
    # The digest of the bytes before the offset, which tells when the file has been replaced.
    before = NameField(blank=True)
    replayed_at = models.DateTimeField(null=True)
