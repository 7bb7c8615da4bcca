from django.db import models

from core.fields import NameField


class Heartbeat(models.Model):
    """Who last ran a job, and when. A schedule is not an executor."""

    job = NameField(primary_key=True)
    executor = NameField()
    ran_at = models.DateTimeField()
