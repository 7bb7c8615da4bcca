from functools import cached_property
from uuid import UUID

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


class Revision(Row):
    """The exact fields that an approval binds. Its identifier is the idempotency key of every attempt at it."""

    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    action = NameField()
    destination = models.ForeignKey("Destination", models.PROTECT, related_name="+", db_index=False)
    amount = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    currency = NameField(blank=True)
    # Holds the subject, the arguments, the target's version and the sources cited at the time. It also holds the
    # destination, if that was proposed in another spelling than its own.
    record = models.ForeignKey(Record, models.PROTECT, related_name="+", db_index=False)
    # Of the action and the subject, to find the proposals that a refusal or an attempt in another case may block.
    refusal_key = PseudonymField(blank=True)
    # The key of the outcome whose effect this reverses.
    undoes = NameField(blank=True, default="", db_default="")
    target_generation = models.PositiveIntegerField(default=1)
    policy_version = models.PositiveIntegerField(default=0)
    # The rule as it applied to this effect, with its tiers resolved.
    rule_document = models.JSONField(default=dict)
    # It was proposed while its workflow was in observe mode.
    observed = models.BooleanField(default=False, db_default=False)
    # Why the worker asks for it. It has a record of its own, which an unsettled effect does not pin.
    rationale = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    at = models.DateTimeField()
    # The reviewer who made this revision by approving less than `by` asked for.
    lowered_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    # The reviewer who made this revision by changing the arguments.
    edited_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    # That edit went beyond what is `editable`, so `edited_by` is one of the proposal's authors.
    needs_colleague = models.BooleanField(default=False, db_default=False)
    changes_requested_at = models.DateTimeField(null=True)
    changes_requested = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    # The amount that a reviewer would approve, if they sent it back because its arguments could not be lowered.
    ceiling = models.DecimalField(max_digits=20, decimal_places=4, null=True)
    # When the worker answered a request for changes by proposing the same fields again.
    repeated_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    declined_at = models.DateTimeField(null=True)
    declined_by = models.ForeignKey(Actor, models.PROTECT, null=True, related_name="+", db_index=False)
    decline_reason = models.ForeignKey(Record, models.PROTECT, null=True, related_name="+", db_index=False)
    # When a worker took it back.
    withdrawn_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "number"], name="one_revision_per_number")]
        indexes = [
            models.Index(fields=["refusal_key"], name="revision_refusal_key"),
            models.Index(fields=["action"], name="revision_action"),
        ]

    @cached_property
    def rule(self) -> ActionRule:
        return ActionRule.model_validate(self.rule_document)

    @staticmethod
    def written_by(person: Actor | UUID) -> Q:
        """The revisions that bar a person from approving their proposal: theirs, or of an agent that they operate."""
        return Q(by=person) | Q(by__operator=person) | Q(edited_by=person, needs_colleague=True)

    @property
    def own_subjects(self) -> list[int]:
        """The people whom its proposer named for it. Whatever is said of it is about them too."""
        return self.record.named or []

    @property
    def by_reviewer(self) -> bool:
        """Whether a reviewer made it from the one before, by lowering or editing that."""
        return bool(self.lowered_by_id or self.edited_by_id)

    @property
    def awaited_approval(self) -> bool:
        """Whether it was proposed under an enforced rule that asked for a person."""
        return not self.observed and self.rule.approvals > 0


class Approval(Row):
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals")
    by = models.ForeignKey(Actor, models.PROTECT, related_name="+", db_index=False)
    at = models.DateTimeField()
    expires_at = models.DateTimeField()
    allow_repeat = models.BooleanField(default=False)
    policy_version = models.PositiveIntegerField()
    rule_document = models.JSONField()
    # Revoked by a person, or voided by another answer, a withdrawal or the end of the case.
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
