from django.db import models

from casekeep.metrics.catalogue import METRICS
from core.fields import NameField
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
