"""A worker takes back a proposal that it no longer wants."""

from uuid import UUID

from cases.actions import approvals
from cases.actions.leases import use_lease
from cases.actions.locking import lock_case
from cases.models import Proposal
from cases.queries.case_state import CaseState
from cases.queries.cases import case_id_of
from cases.rules import outcome_blockers
from core.db.transactions import action
from core.errors import Blocked
from core.models import Actor


@action
def withdraw_proposal(*, proposal_id: UUID, lease: str, by: Actor, reason: str | None = None) -> Proposal:
    """End its approvals and take it out of the inbox. This clears no person's "no", so a declined one stays so."""
    with lock_case(case_id_of(Proposal, proposal_id), by) as locked:
        use_lease(locked, lease)
        state = CaseState(locked.case, locked.now, among=proposal_id)
        history, proposal = state.history_and_proposal(proposal_id)
        facts, current = state.outcome_facts(history), proposal.current
        if not facts.awaits_attempt:
            raise Blocked([*outcome_blockers.unsettled(facts), *outcome_blockers.finished(facts)])
        if current.withdrawn_at or current.declined_at:
            return proposal
        current.withdrawn_at = locked.now
        current.save(update_fields=["withdrawn_at"])
        if facts.proposal and facts.proposal.failures > facts.proposal.rule.retries:
            # The next revision starts with all its retries, which only a person may give back.
            approvals.end_approvals(locked, proposal)
        else:
            approvals.withdraw(locked, Proposal.objects.filter(pk=proposal.pk))
        record = locked.keep_reason(reason, current) if reason else None
        key = history.outcome.key
        locked.note("proposal.withdrawn", about=proposal.pk, record=record, outcome=key, revision=current.number)
        return proposal
