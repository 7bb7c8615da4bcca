from django.db import models
from django.db.models import Q

from cases.models import Destination
from cases.rules.vocabulary import Sighting
from core.fields import NameField, PseudonymField, choices
from reconciliation.rules.signatures import Scheme
from retention.models import Record


class Receiver(models.Model):
    """How a destination signs its callbacks. A destination with no receiver accepts none."""

    destination = models.OneToOneField(Destination, models.PROTECT, primary_key=True, related_name="receiver")
    scheme = NameField(choices=choices(Scheme))
    # Encrypted: each secret, with when it was added.
    sealed = models.BinaryField()


class Callback(models.Model):
    """A message that was received, kept so that a repeat of it is recognised."""

    # A keyed hash of the destination's name and the message's identifier.
    message = PseudonymField(primary_key=True)
    destination = models.ForeignKey(Destination, models.PROTECT, related_name="+", db_index=False)
    sighting = NameField(choices=choices(Sighting))
    occurred_at = models.DateTimeField()
    received_at = models.DateTimeField(db_index=True)

    # The rest is set only while it is parked (it matches no attempt yet): its content, and what would match it.
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    key = models.UUIDField(null=True)
    dispatched_by = models.DateTimeField(null=True)
    correlation = PseudonymField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["destination"], condition=Q(record__isnull=False), name="callback_parked")]
