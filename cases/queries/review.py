"""What a reviewer weighs beside the recovery record."""

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from cases.models import Approval, Attempt, Case, Refusal, Revision
from cases.queries import cases
from cases.queries.attempts import view_attempts, with_details
from cases.queries.lines import REFUSAL, effect_of
from cases.queries.proposals import view_approval, view_refusal
from cases.queries.shapes import ApprovalView, AttemptView, RefusalView
from cases.queries.standing import can_review
from cases.rules.vocabulary import UNSETTLED, AttemptStatus
from core import keys
from retention.queries.access import Reader


@dataclass(frozen=True)
class Grant:
    outcome: str
    approval: ApprovalView
    status: str
    """The approval's own, or `superseded` or `void` where something else has taken its force away."""


@dataclass(frozen=True)
class EarlierRefusal:
    refusal: RefusalView
    case_number: int | None
    """None if the reader may not open that case."""


def grants_in(case: Case, reader: Reader) -> list[Grant]:
    """Every approval that the case has had, the latest first."""
    approvals = Approval.objects.filter(revision__proposal__case=case).order_by("-at")
    grants = []
    for approval in approvals.select_related("by", "revision__proposal__outcome"):
        revision = approval.revision
        view = view_approval(approval, revision.number, reader.now)
        status = view.status
        if status == "valid" and revision.proposal.current_id != revision.pk:
            status = "superseded"
        elif status == "valid":
            stricter = case.workflow.policy.rule_for(revision.action).stricter_than(approval.rule)
            status = "void" if stricter or not can_review(approval.by, case) else status
        grants.append(Grant(revision.proposal.outcome.key, view, status))
    return grants


def refusals_like(case: Case, revision: Revision, reader: Reader) -> list[EarlierRefusal]:
    """Those of this proposal, or of its action and subject in any case, whether or not they still hold."""
    same = keys.pseudonyms(REFUSAL, *effect_of(case, revision).refusal)
    matching = Refusal.objects.filter(Q(key__in=same) | Q(revision__proposal=revision.proposal_id))
    refusals = list(matching.select_related("by", "revision").order_by("-at"))
    records = reader.read_many(refusal.reason_id for refusal in refusals)
    open_to_reader = cases.visible_to(reader.by).filter(pk__in=[refusal.case_id for refusal in refusals])
    numbers = dict(open_to_reader.values_list("pk", "number"))
    return [EarlierRefusal(view_refusal(each, records, reader.now), numbers.get(each.case_id)) for each in refusals]


def beyond_recall() -> QuerySet[Attempt]:
    """Unsettled attempts that no decision takes back: all but the sends that Casekeep itself has yet to start."""
    unstarted = Q(status=AttemptStatus.IN_FLIGHT, brokered=True, send_marked_at=None)
    return Attempt.objects.filter(status__in=UNSETTLED).exclude(unstarted)


def unsettled_among(attempts: QuerySet[Attempt], reader: Reader) -> list[AttemptView]:
    unsettled = attempts.filter(status__in=UNSETTLED).order_by("dispatched_at")
    views = view_attempts(list(with_details(unsettled)), reader).values()
    return [view for view in views if view.status in UNSETTLED]
