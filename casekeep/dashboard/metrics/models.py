import uuid
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models

from casekeep.dashboard.metrics.catalogue import METRICS
from casekeep.dashboard.metrics.measures import MEASURES
from cases.models import Case
from core.fields import NameField
from core.models import Actor
from retention.models import Folder

# How many consecutive case numbers one `Total` covers.
BLOCK = 4096


class PriorFigure(models.Model):
    """How the process before Casekeep did on one metric, as a manager measured it."""

    # Empty for all workflows together.
    workflow = NameField(blank=True)
    metric = NameField()
    # In the metric's `rate_unit`.
    value = models.DecimalField(max_digits=18, decimal_places=6)
    currency = NameField(blank=True)
    sample_size = models.PositiveIntegerField()
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workflow", "metric"], name="one_prior_figure")]

    @property
    def title(self) -> str:
        return METRICS[self.metric].title

    @property
    def words(self) -> str:
        return METRICS[self.metric].format_given(self.value, self.currency)


class NotedByTrigger(models.Model):
    """Each transaction adds its own row, so no writer ever waits for another, or for the job."""

    pk = models.CompositePrimaryKey("case", "transaction")
    case = models.UUIDField()
    transaction = models.BigIntegerField()

    class Meta:
        abstract = True


class Change(NotedByTrigger):
    """A case that has changed since it was counted."""


class ItemChange(NotedByTrigger):
    """A case whose waiting items may have changed, though no metric has. One setting can do that to thousands."""


class Recount(models.Model):
    """A case whose figures can change with nothing written: by the clock, or by another `IDLE_DAYS`."""

    case = models.UUIDField(primary_key=True)
    due_at = models.DateTimeField(null=True, db_index=True)
    idle_days = models.IntegerField(db_index=True)


class Series(models.Model):
    """One thing that is counted, in cases that have the same workflow, origin and readers."""

    # A hash of all that.
    id = models.UUIDField(primary_key=True)
    measure = NameField()
    # See `observations.LABELS`.
    labels = ArrayField(models.TextField())
    workflow = NameField()
    origin = NameField()
    # That of one of the cases. Whoever may read it may read them all.
    folder = models.ForeignKey(Folder, models.PROTECT, related_name="+", db_index=False, db_constraint=False)


class Sums(models.Model):
    """What a series' observations come to, over a time that begins at `start`."""

    series = models.UUIDField()
    start = models.DateTimeField()
    observed = models.BigIntegerField()
    hits = models.BigIntegerField()
    open = models.BigIntegerField()
    amount = models.DecimalField(max_digits=48, decimal_places=12, null=True)
    # For a metric with a median, each of its times, in 8 bytes.
    times = models.BinaryField(null=True)

    class Meta:
        abstract = True


class CaseTotal(Sums):
    """One case's quarter of an hour. Every time zone's days begin on a quarter."""

    pk = models.CompositePrimaryKey("number", "series", "start")
    number = models.BigIntegerField()
    # The case's first quarter in this series.
    since = models.DateTimeField()
    # Only in its last: its place in a list of the series' cases, by its whole history.
    rank = ArrayField(models.DecimalField(max_digits=48, decimal_places=12), null=True)

    class Meta:
        indexes = [
            models.Index(fields=["series", "start"], name="casetotal_time"),
            models.Index(fields=["series", "rank"], condition=models.Q(rank__isnull=False), name="casetotal_rank"),
        ]


class CaseBitsField(models.Field[str, str]):
    def db_type(self, connection: Any) -> str:
        return f"bit({BLOCK})"


class Total(Sums):
    """An hour or a day of UTC, for one block of case numbers."""

    pk = models.CompositePrimaryKey("width", "series", "start", "block")
    width = models.DurationField()
    block = models.IntegerField()
    # Which of the block's cases are in it, so that one that is in several totals still counts once.
    cases = CaseBitsField()


class WaitingItem(models.Model):
    """An item of the inbox, as it was when its case was last counted."""

    pk = models.CompositePrimaryKey("case", "kind", "item")
    case = models.ForeignKey(Case, models.PROTECT, related_name="+", db_index=False, db_constraint=False)
    kind = NameField()
    item = models.UUIDField()
    workflow = NameField()
    currency = NameField(blank=True)
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    since = models.DateTimeField(db_index=True)
    due = models.DateTimeField(null=True, db_index=True)
    warn = models.DateTimeField(null=True)


class Alert(models.Model):
    """A threshold that one manager watches. It is measured with their access, and tells only them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    person = models.ForeignKey(Actor, models.PROTECT, related_name="+")
    measure = NameField()
    # Empty for all of their workflows.
    workflow = NameField(blank=True)
    # In the measure's unit.
    threshold = models.DecimalField(max_digits=18, decimal_places=4)
    currency = NameField(blank=True)
    zone = NameField()
    due_at = models.DateTimeField(db_index=True)
    checked_at = models.DateTimeField(null=True)
    # What the last check found. Null with no data.
    value = models.DecimalField(max_digits=36, decimal_places=6, null=True)
    # Null unless it is past its threshold. It fires only when this is set.
    firing_since = models.DateTimeField(null=True)

    def __str__(self) -> str:
        measure = MEASURES[self.measure]
        limit = measure.format(self.threshold, self.currency, exact=True)
        scope = f" in {self.workflow}" if self.workflow else ""
        return f"{measure.title}{scope}: {'below' if measure.fires_below else 'above'} {limit}"

    @property
    def value_words(self) -> str | None:
        return None if self.value is None else MEASURES[self.measure].format(self.value, self.currency)


class WeeklyReport(models.Model):
    """A manager who has asked for the weekly report."""

    person = models.OneToOneField(Actor, models.PROTECT, primary_key=True, related_name="+")
    zone = NameField()
    due_at = models.DateTimeField()
