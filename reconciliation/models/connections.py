from django.db import models

from cases.models import Attempt, Destination
from core.fields import NameField, choices
from reconciliation.rules.faults import Fault


class Connection(models.Model):
    """A destination's connector, and how it has been faring."""

    destination = models.OneToOneField(Destination, models.PROTECT, primary_key=True, related_name="connection")
    type = NameField()
    # All its settings, since a credential can stand in a header or a URL as well as in its own field.
    sealed = models.BinaryField()
    source_prefix = NameField(blank=True)
    # Rises whenever the settings change, which also takes away `proven`.
    version = models.PositiveIntegerField(default=1)
    # It has found an effect with these settings, so its "absent" means something.
    proven = models.BooleanField(default=False)

    # What was wrong with the last call, if anything.
    fault = NameField(choices=choices(Fault), blank=True)
    fault_status = models.PositiveSmallIntegerField(null=True)
    called_at = models.DateTimeField(null=True)
    outages = models.PositiveIntegerField(default=0)
    # Looks wait until the first. Everything waits until the second, which the destination asked for.
    resting_until = models.DateTimeField(null=True)
    retry_at = models.DateTimeField(null=True)
    reading_sources_until = models.DateTimeField(null=True)


class Errand(models.Model):
    """What Casekeep still has to do for an unsettled attempt: send it, or look for it."""

    attempt = models.OneToOneField(Attempt, models.CASCADE, primary_key=True, related_name="errand")
    destination = models.ForeignKey(Destination, models.PROTECT, related_name="+")
    # Null while it waits for a person.
    due_at = models.DateTimeField(null=True, db_index=True)
    # The attempt's `changed_at` when `due_at` was set. News since then makes it due at once.
    planned_for = models.DateTimeField()
    claimed_until = models.DateTimeField(null=True)
    looks = models.PositiveIntegerField(default=0)
