from datetime import datetime, timedelta

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from cases.models.authority import Revision
from cases.models.base import Row
from cases.models.cases import Case, Outcome
from cases.rules import attempts
from cases.rules.money import Sum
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
    # Casekeep dispatches what a person approves from this time on, with no worker.
    sends_approved_since = models.DateTimeField(null=True)
    synthetic = models.BooleanField(default=False)
    # Whether it has a connector that can. `reconciliation` keeps this true.
    reads_back = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name

    @property
    def send_on_approval(self) -> bool:
        return self.sends_approved_since is not None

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
    # The destination asked Casekeep to send nothing until then, and `send_by` was moved on.
    postponed_until = models.DateTimeField(null=True)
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
    waiver = NameField(choices=choices(attempts.Waiver), blank=True)
    # When its connector is next to check that it has not failed since it succeeded.
    recheck_at = models.DateTimeField(null=True)

    # Empty for reads and for history.
    slot = PseudonymField(blank=True)
    identity = PseudonymField(blank=True)
    # The identities of the larger requests that a reviewer lowered to this one. Asking for one again is a repeat.
    lowered_from = ArrayField(PseudonymField(), default=list)
    # It was already unsettled when it came to share a slot with another, because their names were spelled differently.
    shares_slot = models.BooleanField(default=False)
    # A gateway made it. Once it is acknowledged, it blocks only its own repeats.
    tool_call = models.BooleanField(default=False, db_default=False)
    repeat_window = models.DurationField(default=timedelta)
    # It holds this much of the case's budget unless it has failed: what was approved, until another amount is found.
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    currency = NameField(blank=True)

    # It was dispatched in observe mode, and these are the codes of the blockers that would otherwise have stopped it.
    observed = models.BooleanField(default=False, db_default=False)
    would_block = ArrayField(NameField(), default=list, db_default=[])
    # The number, from 1, of the tier that it fitted at dispatch.
    tier = models.PositiveSmallIntegerField(null=True)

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
                condition=Q(status__in=["in_flight", "acknowledged", "unknown"], manual=False, shares_slot=False)
                & ~Q(slot="")
                & ~Q(status="acknowledged", tool_call=True),
                name="one_unsettled_write_per_slot",
            ),
        ]
        indexes = [
            models.Index(fields=["slot"], name="attempt_slot"),
            models.Index(fields=["dispatched_at"], name="attempt_dispatched"),
            models.Index(fields=["dispatched_at"], condition=Q(observed=True), name="attempt_observed"),
            models.Index(
                fields=["status", "send_by"],
                condition=Q(status__in=[status.value for status in UNSETTLED]),
                name="attempt_unsettled",
            ),
            models.Index(fields=["recheck_at"], condition=Q(recheck_at__isnull=False), name="attempt_recheck"),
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

    @property
    def is_unstarted(self) -> bool:
        """Whether it is a send of Casekeep's own that has not begun, so that nothing has left."""
        return self.brokered and not self.send_marked_at

    @property
    def has_freed_slot(self) -> bool:
        """Whether it is unsettled, and yet lets writes with other fields follow it."""
        return self.tool_call and self.status == AttemptStatus.ACKNOWLEDGED

    @property
    def uses_a_retry(self) -> bool:
        return not (self.is_unstarted or self.waiver)

    @property
    def spent_its_key(self) -> bool:
        return self.waiver == attempts.Waiver.KEY_SPENT

    @property
    def approved_sum(self) -> Sum | None:
        return None if self.revision.amount is None else Sum(self.revision.amount, self.revision.currency)

    @property
    def amount_differs(self) -> bool:
        """Whether it was found for another amount than the approved one."""
        return (self.amount, self.currency) != (self.revision.amount, self.revision.currency)

    def status_at(self, now: datetime) -> AttemptStatus:
        harmless = self.kind == Kind.READ or self.is_unstarted
        return attempts.status_at(AttemptStatus(self.status), harmless=harmless, send_by=self.send_by, now=now)

    def is_postponed(self, now: datetime) -> bool:
        waiting = self.is_unstarted and self.status_at(now) == AttemptStatus.IN_FLIGHT
        return waiting and self.postponed_until is not None and now < self.postponed_until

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
