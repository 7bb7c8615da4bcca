from django.db import models

from cases.models.attempts import Attempt
from cases.models.base import Row
from core.fields import NameField, PseudonymField


class CapUsage(Row):
    # What is summed: see `queries.caps.meter_of`. Caps that differ only in their limit share one.
    meter = NameField()
    # What it is summed for: the keyed hash of a subject, or the row of a data subject, an agent or a case.
    key = PseudonymField(blank=True)
    amount = models.DecimalField(max_digits=30, decimal_places=4)
    count = models.IntegerField()

    class Meta:
        abstract = True


class CapCharge(CapUsage):
    """What one attempt uses of one cap, until it leaves the window. While it stands as failed, that is zero."""

    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="cap_charges")
    per = NameField()
    currency = NameField(blank=True)
    ends_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["meter", "key", "ends_at"], name="cap_charge_key"),
            models.Index(fields=["ends_at"], name="cap_charge_end"),
        ]


class CapTotal(CapUsage):
    """The sum of the charges with its meter and key, so that checking a cap does not read its history."""

    # It is deleted with the last of them.
    charges = models.IntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["meter", "key"], name="one_cap_total")]
