from django.db import models

from core.fields import NameField


class Heartbeat(models.Model):
    """Who last ran a job, and when. A schedule is not an executor."""

    job = NameField(primary_key=True)
    executor = NameField()
    ran_at = models.DateTimeField()
    # The last run that came late: when, how long after it was due, and how much was waiting for it.
    late_at = models.DateTimeField(null=True)
    late_by = models.DurationField(null=True)
    late_backlog = models.PositiveIntegerField(null=True)
