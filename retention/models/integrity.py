from django.db import models
from django.db.models import Q, Value

from core.fields import names
from core.models import Actor


class JournalCheck(models.Model):
    """One verification of the journal, which a job carries out in batches."""

    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    # How many events there were at the start, and how many have been checked.
    expected = models.PositiveBigIntegerField()
    events = models.PositiveBigIntegerField(default=0)
    streams = models.PositiveIntegerField(default=0)
    # The last event checked, and the hash of its chain up to there. That is null once the chain is known to be broken.
    stream = models.UUIDField(null=True)
    number = models.PositiveIntegerField(default=0)
    head = models.BinaryField(null=True)
    # All faults are counted, and the first few are kept. They name streams and events, and no content.
    fault_count = models.PositiveIntegerField(default=0)
    faults = names()

    class Meta:
        constraints = [models.UniqueConstraint(Value(1), condition=Q(finished_at=None), name="one_running_check")]

    def __str__(self) -> str:
        return f"Check {self.pk}"

    @property
    def percent(self) -> int:
        """Events are added while it runs, so only its end makes 100."""
        return 100 if self.finished_at else min(99, 100 * self.events // max(self.expected, 1))
