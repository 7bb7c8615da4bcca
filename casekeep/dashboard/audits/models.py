from datetime import timedelta

from django.db import models
from django.db.models import Q

from cases.models import Case, Workflow
from cases.models.base import Row
from core.fields import names
from core.models import Actor
from retention.models import Record


class Sample(Row):
    """Cases drawn at random from those opened in a period."""

    drawn_by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    drawn_at = models.DateTimeField()
    workflow = models.ForeignKey(Workflow, models.PROTECT, null=True, related_name="+", db_index=False)
    first_day = models.DateField()
    last_day = models.DateField()
    # How many cases it was drawn from.
    population = models.PositiveIntegerField()


class Audit(Row):
    """One case of a sample. Its flags and times outlive the reviewer's written answers."""

    sample = models.ForeignKey(Sample, models.PROTECT, related_name="audits")
    case = models.ForeignKey(Case, models.PROTECT, related_name="audits")
    reviewer = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    # The elements that could not be rebuilt, and the concerns that were found.
    gaps = names()
    concerns = names()
    # Holds the reviewer's answers and notes.
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["case"], condition=Q(finished_at=None, withdrawn_at=None), name="one_audit")
        ]

    @property
    def is_waiting(self) -> bool:
        return not (self.finished_at or self.withdrawn_at)

    @property
    def took(self) -> timedelta | None:
        return self.finished_at - self.started_at if self.finished_at and self.started_at else None
