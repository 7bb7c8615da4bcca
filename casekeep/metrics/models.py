from django.db import models

from casekeep.metrics.catalogue import METRICS
from core.fields import NameField, PseudonymField
from core.models import Actor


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
        return METRICS[self.metric].rate_in_words(self.value, self.currency)


class Snapshot(models.Model):
    """The figures of one view of the dashboard, shared by the managers who may read the same cases."""

    # Of who may read what, the filters and the zone.
    key = PseudonymField(primary_key=True)
    # One of those managers, as whom the job counts again.
    by = models.ForeignKey(Actor, models.CASCADE, related_name="+", db_index=False)
    # Only those that were chosen, so that the usual period moves on with the days.
    filters = models.JSONField()
    zone = NameField()
    first_day = models.DateField()
    last_day = models.DateField()
    figures = models.JSONField()
    counted_at = models.DateTimeField()
    due_at = models.DateTimeField()
    wanted_until = models.DateTimeField()
