from datetime import datetime

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.workflows import Workflow
from cases.rules.vocabulary import CaseStatus, Origin, OutcomeStatus
from core.fields import NameField, choices, names
from core.models import Actor
from retention.models import Folder, Record


class Case(Row):
    """One task and its obligations. Its folder and its journal stream have the same UUID."""

    folder = models.OneToOneField(Folder, models.PROTECT, related_name="case")
    number = models.BigIntegerField(
        unique=True, db_default=models.Func(models.Value("cases_case_number"), function="nextval")
    )
    workflow = models.ForeignKey(Workflow, models.PROTECT, related_name="cases", db_index=False)
    environment = NameField()
    origin = NameField(choices=choices(Origin), default=Origin.LIVE)
    status = NameField(choices=choices(CaseStatus), default=CaseStatus.OPEN)
    revision = models.PositiveIntegerField(default=1)
    # Holds the objective, reference, conversation, target and subjects.
    task = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    owner = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    opened_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    opened_at = models.DateTimeField()
    active_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    # Holds the reason for cancelling, or the disposition.
    ending = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)

    # Limits are kept here, not read from checkpoints, so that neither leaving one out nor erasing one lifts it.
    deadline = models.DateTimeField(null=True)
    budget = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    currency = NameField(blank=True)
    allowed_tools = ArrayField(NameField(), null=True)
    prohibited_actions = names()
    next_transitions = names()

    state = NameField(blank=True)
    checkpoint_count = models.PositiveIntegerField(default=0)
    checkpointed_at = models.DateTimeField(null=True)
    # Changes to its records up to this time have been served to a worker, which then wrote a checkpoint.
    refreshed_at = models.DateTimeField(null=True)
    # Lists the sources that stand: the last checkpoint to cite any or, if it left some out, a record of them all.
    citing = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    next_review_at = models.DateTimeField(null=True)
    # When a connector should next read its sources' versions.
    sources_due_at = models.DateTimeField(null=True)

    lease_holder = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    lease_fence = models.PositiveIntegerField(default=0)
    lease_expires_at = models.DateTimeField(null=True)
    # When a lease was last used.
    worked_at = models.DateTimeField(null=True)

    # It came from a case file, and nobody has yet said that the other installation has stopped working on it.
    move_unconfirmed = models.BooleanField(default=False, db_default=False)

    duplicates_prevented = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [
            models.Index(fields=["status", "number"], name="case_by_status"),
            models.Index(fields=["workflow", "number"], name="case_by_workflow"),
            models.Index(fields=["owner", "number"], name="case_by_owner"),
            # Not on the lease's expiry, which each renewal moves: those updates can then leave every index alone.
            models.Index(fields=["lease_holder"], condition=Q(lease_holder__isnull=False), name="case_leased"),
            models.Index(
                fields=["next_review_at"], condition=Q(status="open", next_review_at__isnull=False), name="case_review"
            ),
            models.Index(fields=["owner"], condition=Q(status="open"), name="case_open_by_owner"),
            models.Index(
                fields=["deadline"],
                include=["id"],
                condition=Q(status="open", deadline__isnull=False),
                name="case_deadline",
            ),
            models.Index(
                fields=["sources_due_at"], condition=Q(status="open", sources_due_at__isnull=False), name="case_sources"
            ),
        ]

    def __str__(self) -> str:
        return f"Case {self.number}"

    def permitted_states(self) -> list[str] | None:
        """The states that may come next, beside the present one. None means any."""
        by_policy = self.workflow.policy.states_after(self.state)
        if not self.next_transitions:
            return by_policy
        return [state for state in self.next_transitions if by_policy is None or state in by_policy]

    def all_prohibited_actions(self) -> list[str]:
        """The case's own prohibitions, then the listed actions that its workflow's policy prohibits and enforces."""
        policy = self.workflow.policy
        by_policy = [name for name, rule in policy.actions.items() if rule.prohibited and not policy.observes]
        return list(dict.fromkeys([*self.prohibited_actions, *by_policy]))

    def leased_to(self, now: datetime) -> Actor | None:
        holder = self.lease_holder
        if not (holder and holder.is_active and self.lease_expires_at and self.lease_expires_at > now):
            return None
        deactivated_since = holder.deactivated_at and self.worked_at and holder.deactivated_at >= self.worked_at
        return None if deactivated_since else holder


class Outcome(Row):
    """One thing that the request asked for, with at most one successful write."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="outcomes", db_index=False)
    key = NameField()
    position = models.PositiveIntegerField()
    after = names()
    status = NameField(choices=choices(OutcomeStatus), default=OutcomeStatus.OPEN)
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # For one that was completed with no write.
    result = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    # Set by a person: attempts are allowed up to this number, whatever the policy's retries.
    last_attempt_allowed = models.PositiveIntegerField(null=True)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["case", "key"], name="one_outcome_per_key")]
