import pgtrigger
from django.contrib.postgres.indexes import BrinIndex
from django.db import models
from django.db.models import Q

from core.fields import NameField
from core.models.actors import Actor


class Stream(models.Model):
    """The head of one hash chain. Each case has its own, so writers to different cases never queue."""

    id = models.UUIDField(primary_key=True)
    length = models.PositiveIntegerField()
    head = models.BinaryField()
    # The number of the first event that `journal.take_unprocessed` has yet to hand out. It is no part of the chain.
    news_from = models.PositiveIntegerField(null=True, db_default=1)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(news_from__isnull=False), name="stream_with_news")]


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
    # The OpenTelemetry trace of the request that made it. It is no part of the chain.
    trace = models.UUIDField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["stream", "number"], name="event_position")]
        indexes = [
            models.Index(fields=["transaction", "id"], name="event_feed"),
            BrinIndex(fields=["at"], name="event_time", autosummarize=True),
            # The escalation job asks which cases were opened for a conversation.
            models.Index(
                fields=["stream"], condition=Q(type="case.opened", data__has_key="open_ended"), name="event_open_ended"
            ),
        ]
        triggers = [pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete)]
