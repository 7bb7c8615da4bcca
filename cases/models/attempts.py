from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from cases.models.authority import Revision
from cases.models.base import Row
from cases.models.cases import Case, Outcome
from cases.rules import attempts
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Kind, Result, Sighting
from core.fields import NameField, PseudonymField, choices
from core.models import Actor
from retention.models import Record


class Destination(models.Model):
    """A system in which effects happen. One that nobody has set up works at once, with these defaults."""

    name = NameField(primary_key=True)
    enabled = models.BooleanField(default=True)
    send_seconds = models.PositiveIntegerField(default=60)
    settle_seconds = models.PositiveIntegerField(null=True, blank=True)
    accepts = ArrayField(NameField(choices=choices(Basis)), null=True, blank=True)
    overdue_seconds = models.PositiveIntegerField(default=900)
    brokered = models.BooleanField(default=False)
    synthetic = models.BooleanField(default=False)
    # Whether it has a connector that can. `reconciliation` keeps this true.
    reads_back = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    def accepted_bases(self, environment: str) -> frozenset[Basis]:
        return attempts.accepted_bases(
            self.accepts, can_read_back=self.reads_back, synthetic=self.synthetic, environment=environment
        )


class Freeze(Row):
    """While it is in force, nothing is dispatched to its destination or, with none, to any."""

    destination = models.ForeignKey(Destination, models.PROTECT, null=True, related_name="freezes")
    # About operations, not about any case: all staff read these.
    reason = models.TextField()
    lift_reason = models.TextField(blank=True)
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    lifted_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    lifted_at = models.DateTimeField(null=True)


class Attempt(Row):
    """One permission to send, and so at most one transmission."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="attempts")
    outcome = models.ForeignKey(Outcome, models.PROTECT, related_name="attempts", db_index=False)
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="attempts", db_index=False)
    number = models.PositiveIntegerField()
    kind = NameField(choices=choices(Kind), default=Kind.WRITE)
    sender = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    dispatched_at = models.DateTimeField()
    send_by = models.DateTimeField()
    # The destination's, at dispatch. Shortening it later does not shorten this attempt's quiet period.
    settle_seconds = models.PositiveIntegerField(null=True)
    # Casekeep is the sender, and commits the mark before it sends.
    brokered = models.BooleanField(default=False)
    send_marked_at = models.DateTimeField(null=True)
    # Unsettled past this, it goes to the case's owner.
    settle_by = models.DateTimeField(null=True)
    overdue_at = models.DateTimeField(null=True)

    # What was last written. `status_at` is what is true.
    status = NameField(choices=choices(AttemptStatus), default=AttemptStatus.IN_FLIGHT)
    basis = NameField(choices=choices(Basis), blank=True)
    changed_at = models.DateTimeField()
    reported = NameField(choices=choices(Result), blank=True)
    # The destination has said that it has this, so finding nothing there is a dispute and not a failure.
    has_receipt = models.BooleanField(default=False)
    unknown_since = models.DateTimeField(null=True)
    settled_at = models.DateTimeField(null=True)

    # Empty for reads and for history.
    slot = PseudonymField(blank=True)
    identity = PseudonymField(blank=True)
    repeat_window = models.DurationField(default=timedelta)
    # It holds this much of the case's budget unless it has failed.
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    currency = NameField(blank=True)

    imported = models.BooleanField(default=False)
    # A person did it outside Casekeep and recorded it afterwards, so the destination never saw its idempotency key.
    manual = models.BooleanField(default=False)
    recorded_at = models.DateTimeField(null=True)
    unapproved = models.BooleanField(default=False)
    unapproved_checked_at = models.DateTimeField(null=True)
    possible_duplicate = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["outcome", "number"], name="one_attempt_per_number"),
            # A dispute can arise beside a newer attempt, and so can what was done by hand, so they are left out.
            models.UniqueConstraint(
                fields=["slot"],
                condition=Q(status__in=["in_flight", "acknowledged", "unknown"], manual=False) & ~Q(slot=""),
                name="one_unsettled_write_per_slot",
            ),
        ]
        indexes = [
            models.Index(fields=["slot"], name="attempt_slot"),
            models.Index(
                fields=["status", "send_by"],
                condition=Q(status__in=[status.value for status in UNSETTLED]),
                name="attempt_unsettled",
            ),
            models.Index(fields=["dispatched_at"], condition=Q(possible_duplicate=True), name="attempt_flagged"),
            models.Index(
                fields=["dispatched_at"],
                condition=Q(unapproved=True, unapproved_checked_at=None),
                name="attempt_unapproved",
            ),
            # Imported writes stay acknowledged for good, and would swamp a search of `attempt_unsettled`.
            models.Index(
                fields=["changed_at"], condition=Q(status="acknowledged", imported=False), name="attempt_unverified"
            ),
        ]

    def status_at(self, now: datetime) -> AttemptStatus:
        harmless = self.kind == Kind.READ or (self.brokered and not self.send_marked_at)
        return attempts.status_at(AttemptStatus(self.status), harmless=harmless, send_by=self.send_by, now=now)

    def is_overdue(self, now: datetime) -> bool:
        """Whether its time to settle is up, even if no job has yet said so."""
        return self.overdue_at is not None or (self.settle_by is not None and self.settle_by <= now)

    def is_left_to_connector(self, now: datetime) -> bool:
        """Whether Casekeep is finding out what became of it, so that no person need."""
        in_doubt = self.status_at(now) in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.UNKNOWN)
        return in_doubt and self.revision.destination.reads_back and not (self.imported or self.is_overdue(now))

    def quiet_until(self) -> datetime | None:
        """When a send that started is sure to be visible or dead. None if the destination has never said."""
        declared = [s for s in (self.settle_seconds, self.revision.destination.settle_seconds) if s is not None]
        return self.send_by + timedelta(seconds=max(declared)) if declared else None


class Evidence(Row):
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    # Null if it came after its subject was erased.
    record = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    class Meta:
        abstract = True
        ordering = ["at"]


class Receipt(Evidence):
    """What the sender says came back. It is not a verification."""

    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="receipts")
    result = NameField(choices=choices(Result))


class Verification(Evidence):
    """A look at the destination, whether or not it counted."""

    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="verifications")
    basis = NameField(choices=choices(Basis))
    sighting = NameField(choices=choices(Sighting))
    looked_at = models.DateTimeField()
    # Why it did not count: a key of `rules.attempts.DISCOUNTED`. Empty if it did.
    discounted = NameField(blank=True)
    # How long after it was due it was made, if that was late.
    late_by = models.DurationField(null=True)
    # The status that a person gave the attempt, if this is their resolution.
    resolution = NameField(choices=choices(AttemptStatus), blank=True)


class Observation(Evidence):
    """The business result, seen later. It changes no status."""

    attempt = models.ForeignKey(Attempt, models.PROTECT, related_name="observations")
