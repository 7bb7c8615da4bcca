from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models

from core.models import Actor, Token


class Read(models.Model):
    """Someone was served these records' content. No constraint is checked, so logging waits for no lock."""

    actor = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    # The token that they used. Null for a page, and for a read from before tokens were recorded.
    token = models.ForeignKey(
        Token, models.DO_NOTHING, null=True, related_name="+", db_index=False, db_constraint=False
    )
    at = models.DateTimeField(db_index=True)
    records = ArrayField(models.UUIDField())
    # Of the token, or else the actor, and the records, to know a repeat by.
    fingerprint = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["fingerprint", "at"], name="read_repeat"),
            models.Index(fields=["actor", "id"], name="read_by_actor"),
            GinIndex(fields=["records"], name="read_records"),
        ]
