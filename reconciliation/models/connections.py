from django.db import models
from django.db.models.functions import Now

from cases.models import Attempt, Destination
from core.fields import NameField


class Connection(models.Model):
    """A destination's connector settings, and its health."""

    destination = models.OneToOneField(Destination, models.PROTECT, primary_key=True, related_name="connection")
    type = NameField()
    # All its settings, encrypted, since a credential can be in a header or a URL as well as in its own field.
    sealed = models.BinaryField()
    source_prefix = NameField(blank=True)
    # Rises whenever the settings change, which also resets `proven` and `passed_control`.
    version = models.PositiveIntegerField(default=1)
    configured_at = models.DateTimeField(db_default=Now())
    # It has found an effect with these settings, so its "absent" can be trusted.
    proven = models.BooleanField(default=False)
    # It found an effect, and did not find the same effect under a key that was never sent.
    passed_control = models.BooleanField(db_default=False, default=False)

    # What was wrong with the last read, if anything: a `Fault`.
    fault = NameField(blank=True)
    fault_status = models.PositiveSmallIntegerField(null=True)
    # What has been wrong with sends since the last that was accepted.
    send_fault = NameField(blank=True, db_default="", default="")
    send_status = models.PositiveSmallIntegerField(null=True)
    failed_sends = models.PositiveIntegerField(db_default=0, default=0)
    called_at = models.DateTimeField(null=True)
    outages = models.PositiveIntegerField(default=0)
    # After repeated outages, readbacks wait until this.
    backoff_until = models.DateTimeField(null=True, db_column="resting_until")
    # All calls wait until this, which the destination asked for with Retry-After.
    retry_at = models.DateTimeField(null=True)
    reading_sources_until = models.DateTimeField(null=True)


class ConnectorTask(models.Model):
    """What Casekeep still has to do for an unsettled attempt: send it, or look for it."""

    attempt = models.OneToOneField(Attempt, models.CASCADE, primary_key=True, related_name="connector_task")
    destination = models.ForeignKey(Destination, models.PROTECT, related_name="+", db_index=False)
    is_send = models.BooleanField(default=False, db_default=False)
    # Null while it waits for a person.
    due_at = models.DateTimeField(null=True)
    # The attempt's `changed_at` when `due_at` was set. If the attempt has changed since, the task is planned again.
    planned_for = models.DateTimeField()
    claimed_until = models.DateTimeField(null=True)
    looks = models.PositiveIntegerField(default=0)

    class Meta:
        db_table = "reconciliation_errand"
        indexes = [
            # The only index on `due_at`, so that no claim reads through the tasks of another destination or kind.
            models.Index(fields=["destination", "is_send", "due_at"], name="task_queue"),
            models.Index(
                fields=["claimed_until"], condition=models.Q(claimed_until__isnull=False), name="task_claimed"
            ),
        ]


class Recheck(models.Model):
    """A pending job, made when a destination changes, that makes its attempts or open cases' sources due again."""

    class Kind(models.TextChoices):
        ATTEMPTS = "attempts"
        SOURCES = "sources"

    destination = models.ForeignKey(Destination, models.PROTECT, related_name="+", db_index=False)
    kind = NameField(choices=Kind)
    # The last attempt or case that has been dealt with.
    reached = models.UUIDField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["destination", "kind"], name="one_recheck_of_a_kind")]
