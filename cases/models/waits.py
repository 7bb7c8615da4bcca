from django.db import models

from cases.models.base import Row
from cases.models.cases import Case
from core.fields import NameField
from core.models import Actor
from retention.models import Record


class Wait(Row):
    """A case waits for something outside. It lasts until somebody ends it, and escalates once `until` has passed."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="waits")
    # The key of the outcome that waits. Empty if they all do.
    outcome = NameField(blank=True)
    # Holds the description.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    until = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    ended_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    note = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
