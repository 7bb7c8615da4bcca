"""What a reviewer weighs beside the recovery record."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from cases.models import Approval, Attempt, Case, Refusal
from cases.queries import cases
from cases.queries.attempts import view_attempts, with_details
from cases.queries.case_state import can_review
from cases.queries.hashes import hashes_of
from cases.queries.proposals import view_approval
from cases.queries.requirements import requirement_of
from cases.queries.schemas import ApprovalView, AttemptView
from cases.rules.vocabulary import UNSETTLED, AttemptStatus
from core.models import Actor
from retention.queries.access import Reader


@dataclass(frozen=True)
class Grant:
    outcome: str
    approval: ApprovalView
    status: str
    """The approval's own, or `superseded` or `void` where something else has taken its force away."""


def grants_in(case: Case, reader: Reader) -> list[Grant]:
    """Every approval that the case has had, the latest first."""
    approvals = Approval.objects.filter(revision__proposal__case=case).order_by("-at")
    grants = []
    for approval in approvals.select_related("by", "revision__proposal__outcome", "revision__record", "revision__by"):
        revision = approval.revision
        view = view_approval(approval, revision.number, reader.now)
        status = view.status
        if status == "valid" and revision.proposal.current_id != revision.pk:
            status = "superseded"
        elif status == "valid":
            stricter = requirement_of(case, revision).rule.stricter_than(approval.rule)
            status = "void" if stricter or not can_review(approval.by, case) else status
        grants.append(Grant(revision.proposal.outcome.key, view, status))
    return grants


def unrecalled_by(refusal: Refusal, by: Actor) -> QuerySet[Attempt]:
    """The attempts that a refusal came too late to stop: its own proposal's, and those in cases that `by` may open."""
    alike = Q(revision__refusal_key__in=hashes_of(refusal.case, refusal.revision).refusals)
    elsewhere = alike & Q(case__in=cases.visible_to(by).exclude(pk=refusal.case_id), imported=False)
    return unrecallable_attempts().filter(Q(revision__proposal=refusal.revision.proposal_id) | elsewhere)


def unrecallable_attempts() -> QuerySet[Attempt]:
    """Unsettled attempts that no decision takes back: all but the sends that Casekeep itself has yet to start."""
    unstarted = Q(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None)
    return Attempt.objects.filter(status__in=UNSETTLED).exclude(unstarted)


def unsettled_among(attempts: QuerySet[Attempt], reader: Reader) -> list[AttemptView]:
    unsettled = attempts.filter(status__in=UNSETTLED).order_by("dispatched_at")
    views = view_attempts(list(with_details(unsettled)), reader).values()
    return [view for view in views if view.status in UNSETTLED]
