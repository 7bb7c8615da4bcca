"""Proposals that wait for a decision."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from uuid import UUID

from django.db.models import Exists, Func, JSONField, OuterRef, Prefetch, Q, QuerySet, Value
from django.urls import reverse

from casekeep.inbox.section import Item, Section
from cases.models import Approval, Attempt, Proposal, Refusal, Revision
from cases.queries.lines import REFUSAL
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core import keys
from core.display.values import label
from core.models import Actor
from core.rules.names import normalise
from retention.queries.access import Readings, folders_open_to


class Approvals(Section[Proposal]):
    key, title, flag, tone = "approvals", "Approvals", "Needs approval", "warn"
    advice = "Nothing is sent until someone decides."
    queue = ("review_at",)

    def waiting(self, now: datetime) -> QuerySet[Proposal]:
        lapsed_read = Q(kind=Kind.READ, status=AttemptStatus.IN_FLIGHT, send_by__lte=now)
        unfailed = Attempt.objects.filter(~Q(status=AttemptStatus.FAILED), ~lapsed_read, outcome=OuterRef("outcome"))
        return Proposal.objects.filter(
            ~Exists(unfailed), review_at__lte=now, case__status=CaseStatus.OPEN, outcome__status=OutcomeStatus.OPEN
        )

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Proposal]:
        had_a_hand = Revision.objects.filter(Q(by=person) | Q(by__operator=person), proposal=OuterRef("pk"))
        unended = Approval.objects.filter(ended_at=None).select_related("by").order_by("at")
        return (
            self.waiting(now)
            .filter(folders_open_to(person, "case__folder"), ~Exists(had_a_hand), ~_answered_by(person, now))
            .select_related("case__workflow", "current")
            .prefetch_related(Prefetch("current__approvals", unended))
        )

    def records(self, row: Proposal) -> list[UUID]:
        return [row.current.record_id]

    def item(self, row: Proposal, readings: Readings, now: datetime) -> Item:
        revision = row.current
        expired = any(approval.expires_at <= now for approval in revision.approvals.all())
        return Item(
            id=row.pk,
            case=row.case,
            what=label(revision.action),
            about=readings.text(revision.record_id, "subject"),
            amount=revision.amount,
            currency=revision.currency,
            status="Approval revoked" if revision.revoked_at else "Approval expired" if expired else "Pending",
            tone="warn" if revision.revoked_at or expired else "info",
            notes=list(_notes(row, now)),
            since=row.review_at,
            verb="Review",
            url=reverse("review-proposal", args=[row.pk]),
        )

    def items(self, rows: Sequence[Proposal], readings: Readings, now: datetime) -> list[Item]:
        """A refusal in any case blocks later proposals for the same action and subject."""
        items = super().items(rows, readings, now)
        variants = [
            keys.pseudonyms(REFUSAL, normalise(row.current.action), normalise(item.about or ""))
            for row, item in zip(rows, items, strict=True)
        ]
        in_force = Refusal.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), lifted_at=None)
        refusals = list(in_force.filter(key__in=list(chain(*variants))).values_list("key", "at"))
        return [
            replace(item, status="Blocked by a refusal", tone="bad")
            if any(key in own and at <= row.current.at for key, at in refusals)
            else item
            for row, item, own in zip(rows, items, variants, strict=True)
        ]


def _answered_by(person: Actor, now: datetime) -> Q:
    """Their approval stands, and what is missing is someone else's.

    A proposal that a blocked dispatch sent back for review, as a repeat is, comes to its approver again.
    """
    approvals = Approval.objects.filter(revision=OuterRef("current"), ended_at=None)
    policy, action = OuterRef("case__workflow__document"), OuterRef("current__action")
    rule_now = Func(policy, Value("actions"), action, function="jsonb_extract_path", output_field=JSONField())
    same_rule = Q(policy_version=OuterRef("case__workflow__version")) | Q(rule_document=rule_now)
    theirs = approvals.filter(same_rule, by=person, expires_at__gt=now)
    another_ran_out = Exists(approvals.filter(expires_at=OuterRef("review_at")))
    return Q(Exists(theirs.filter(at__gte=OuterRef("review_at")))) | Q(Exists(theirs), another_ran_out)


def _notes(proposal: Proposal, now: datetime) -> Iterator[str]:
    rule = proposal.case.workflow.policy.rule_for(proposal.current.action)
    standing = [
        approval.by
        for approval in proposal.current.approvals.all()
        if approval.expires_at > now and not rule.stricter_than(approval.rule)
    ]
    if rule.group and not any(rule.group in approver.groups for approver in standing):
        yield f"Needs the {rule.group} group"
    if standing:
        yield f"Approved by {', '.join(approver.name for approver in standing)}"
    elif rule.approvals > 1:
        yield "Needs two approvals"
