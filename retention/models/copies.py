from django.db import models
from django.db.models import Q

from core.fields import NameField
from core.models import Actor, Message, Webhook
from retention.models.records import Record


class Holder(models.Model):
    """A system outside Casekeep that holds copies of records, such as a vector store."""

    name = NameField(primary_key=True)
    # With none, a person tells it and confirms that they have.
    webhook = models.OneToOneField(Webhook, models.PROTECT, null=True, related_name="+")
    # The kind of store, if Casekeep changes it itself. The webhook then holds its settings, and queues its work.
    store = NameField(blank=True, db_default="")
    # When a registered copy was last found in the store, under its present settings.
    found_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class Copy(models.Model):
    record = models.ForeignKey(Record, models.PROTECT, related_name="copies", db_index=False)
    holder = models.ForeignKey(Holder, models.PROTECT, related_name="copies")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["record", "holder"], name="one_copy_per_holder")]


class Notice(models.Model):
    """What a holder must be told about one copy."""

    copy = models.ForeignKey(Copy, models.PROTECT, related_name="notices")
    change = NameField()
    at = models.DateTimeField()
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="notices")
    acknowledged_at = models.DateTimeField(null=True)
    confirmed_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        indexes = [models.Index(fields=["id"], condition=Q(acknowledged_at=None), name="notice_waiting")]
