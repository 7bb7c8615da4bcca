import pgtrigger
from django.contrib.postgres.indexes import BrinIndex
from django.db import models

from core.fields import NameField
from core.models.actors import Actor


class Stream(models.Model):
    """The head of one hash chain. Each case has its own, so writers to different cases never queue."""

    id = models.UUIDField(primary_key=True)
    length = models.PositiveIntegerField()
    head = models.BinaryField()


class Event(models.Model):
    """Something that happened. It is permanent, so it holds no content: only a commitment to a record."""

    stream = models.UUIDField()
    number = models.PositiveIntegerField()
    type = NameField()
    at = models.DateTimeField()
    actor = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False, db_constraint=False)
    about = models.UUIDField(null=True)
    data = models.JSONField(default=dict)
    record = models.UUIDField(null=True)
    commitment = models.BinaryField(null=True)
    hash = models.BinaryField()
    # Identifiers are handed out before commit, so only this lets a reader follow the journal and skip nothing.
    transaction = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "number"], name="event_position")]
        indexes = [
            models.Index(fields=["transaction", "id"], name="event_feed"),
            BrinIndex(fields=["at"], name="event_time", autosummarize=True),
        ]
        triggers = [pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)]
