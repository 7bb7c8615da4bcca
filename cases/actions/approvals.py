"""Ending approvals, for whichever action takes a proposal's authority away."""

from django.db.models import Q, QuerySet

from cases.actions.locking import LockedCase
from cases.models import Approval, Proposal, Workflow
from cases.queries.case_state import CaseState
from cases.queries.cases import load_unchecked_with_time
from cases.rules import authority
from cases.rules.vocabulary import AttemptStatus, CaseStatus, OutcomeStatus


def withdraw(locked: LockedCase, proposals: QuerySet[Proposal]) -> None:
    """End the approvals of these proposals."""
    Approval.objects.filter(revision__proposal__in=proposals, ended_at=None).update(ended_at=locked.now)


def keep_waiting(workflow: Workflow) -> None:
    """Before a workflow starts to observe, mark what a cap or a tightened rule has put before a person.

    A revision that needed an approval when it was made says so itself, and is not read.
    """
    unsent = Proposal.objects.filter(
        Q(current__observed=True) | Q(current__rule_document__approvals=0),
        case__workflow=workflow,
        case__status=CaseStatus.OPEN,
        outcome__status=OutcomeStatus.OPEN,
        needs_person=False,
    ).exclude(outcome__attempts__status__in=set(AttemptStatus) - {AttemptStatus.FAILED, AttemptStatus.IN_FLIGHT})
    waiting = []
    for case_id in unsent.values_list("case", flat=True).distinct():
        case, now = load_unchecked_with_time(case_id)
        state = CaseState(case, now, among=Q(proposal__in=unsent))
        for history in state.histories.values():
            facts = state.outcome_facts(history)
            if facts.awaits_attempt and facts.proposal and authority.approvals_needed(facts.proposal):
                waiting.append(history.outcome.pk)
    Proposal.objects.filter(outcome__in=waiting).update(needs_person=True)


def end_approvals(locked: LockedCase, proposal: Proposal, *, revoked: bool = False) -> None:
    """End a proposal's approvals. From now on it needs a person's approval, even if the policy asks for none."""
    withdraw(locked, Proposal.objects.filter(pk=proposal.pk))
    proposal.needs_person = True
    proposal.save(update_fields=["needs_person"])
    if revoked:
        proposal.current.revoked_at = locked.now
        proposal.current.save(update_fields=["revoked_at"])
