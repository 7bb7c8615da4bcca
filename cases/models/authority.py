from functools import cached_property

from django.db import models
from django.db.models import Q

from cases.models.base import Row
from cases.models.cases import Case, Outcome
from cases.rules.policy import ActionRule
from core.fields import NameField, PseudonymField
from core.models import Actor
from retention.models import Record


class Proposal(Row):
    """What a worker asks to do for one outcome. Its fields are in its revisions."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="proposals")
    outcome = models.OneToOneField(Outcome, models.PROTECT, related_name="proposal")
    current = models.OneToOneField("Revision", models.PROTECT, related_name="current_of")
    # A person has stepped in, so it needs an approval even if the policy asks for none.
    needs_person = models.BooleanField(default=False)
    # From when it belongs in a reviewer's inbox. This only orders work: what is allowed is never stored.
    review_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["review_at"], condition=Q(review_at__isnull=False), name="proposal_review")]


class Revision(Row):
    """The exact fields that an approval binds. Its identifier is the idempotency key of every attempt at it."""

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    action = NameField()
    destination = models.ForeignKey("Destination", models.PROTECT, related_name="+", db_index=False)
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    currency = NameField(blank=True)
    # Holds the subject, the arguments, the target's version and the sources cited at the time.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    target_generation = models.PositiveIntegerField(default=1)
    policy_version = models.PositiveIntegerField(default=0)
    rule_document = models.JSONField(default=dict)
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    # The reviewer who made this revision by approving less than `by` asked for.
    lowered_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    changes_requested_at = models.DateTimeField(null=True)
    changes_requested = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    revoked_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "number"], name="one_revision_per_number")]

    @cached_property
    def rule(self) -> ActionRule:
        return ActionRule.model_validate(self.rule_document)


class Approval(Row):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals")
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    expires_at = models.DateTimeField()
    allow_repeat = models.BooleanField(default=False)
    policy_version = models.PositiveIntegerField()
    rule_document = models.JSONField()
    # Revoked by a person, or voided by a request for changes, a refusal or the end of the case.
    ended_at = models.DateTimeField(null=True)

    @cached_property
    def rule(self) -> ActionRule:
        return ActionRule.model_validate(self.rule_document)


class Refusal(Row):
    """A person's "no". It outlives the worker, the proposal and the case."""

    case = models.ForeignKey(Case, models.PROTECT, related_name="refusals")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="refusals")
    # Of the action and the subject.
    key = PseudonymField(db_index=True)
    reason = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    expires_at = models.DateTimeField(null=True)
    # The reviewer gave no expiry, so it is set when the case ends.
    follows_case = models.BooleanField()
    lifted_at = models.DateTimeField(null=True)
    lifted_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
