from django.db import models

from core.fields import NameField


class Heartbeat(models.Model):
    """Which process last ran a job, and when. It shows that the job really runs, which a schedule cannot."""

    job = NameField(primary_key=True)
    executor = NameField()
    ran_at = models.DateTimeField()
    # Its last batch found work or failed, so more may be waiting.
    busy = models.BooleanField(default=False, db_default=False)
    # The last run that came late: when, how long after it was due, and how much was waiting for it.
    late_at = models.DateTimeField(null=True)
    late_by = models.DurationField(null=True)
    late_backlog = models.PositiveIntegerField(null=True)


class StepFailure(models.Model):
    """The last time that one step of a job raised an error."""

    job = NameField()
    # The dotted path of its function.
    step = NameField()
    # The error's class. Its message could quote content.
    error = NameField()
    failed_at = models.DateTimeField()
    # It has run without an error since.
    recovered = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "step"], name="one_failure_per_step")]
