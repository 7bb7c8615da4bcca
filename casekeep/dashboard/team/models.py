from datetime import timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import F, Q

from casekeep.dashboard.team.kinds import KINDS
from cases.models import Workflow
from cases.models.base import Row
from core.fields import NameField
from core.models import Actor

WEEKDAYS = dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"], start=1))


class WorkingHours(Row):
    """When a team is at work, by its own clocks. A shift belongs to the day on which it opens."""

    name = NameField(unique=True)
    zone = NameField()
    # Monday is 1.
    weekdays = ArrayField(models.SmallIntegerField())
    opens = models.TimeField()
    # On the next day, if it is not after `opens`.
    closes = models.TimeField()
    days_off = ArrayField(models.DateField(), default=list)

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(weekdays__overlap=list(WEEKDAYS)), name="works_some_day")]

    def __str__(self) -> str:
        return self.name

    @property
    def summary(self) -> str:
        names = [WEEKDAYS[day] for day in self.weekdays]
        is_a_run = 2 < len(names) == self.weekdays[-1] - self.weekdays[0] + 1
        days = f"{names[0]} to {names[-1]}" if is_a_run else ", ".join(names)
        return f"{days}, {self.opens:%H:%M} to {self.closes:%H:%M} in {self.zone}"


class ServiceLevel(Row):
    """How long one kind of inbox item may wait. Due times are never stored, so a change reaches what already waits."""

    # Null for every workflow that has none of its own.
    workflow = models.ForeignKey(Workflow, models.PROTECT, null=True, related_name="+", db_index=False)
    kind = NameField()
    # Both are working time, counted from when the item began to wait.
    within = models.DurationField()
    warn_after = models.DurationField()
    # Null for round the clock.
    hours = models.ForeignKey(WorkingHours, models.PROTECT, null=True, related_name="levels", db_index=False)
    # Told of a miss, as well as the managers.
    escalate_to = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["kind", "workflow"], nulls_distinct=False, name="one_service_level"),
            models.CheckConstraint(condition=Q(warn_after__lt=F("within")), name="warns_before_due"),
        ]

    @property
    def kind_label(self) -> str:
        return KINDS[self.kind]

    @property
    def warn_before(self) -> timedelta:
        return self.within - self.warn_after
