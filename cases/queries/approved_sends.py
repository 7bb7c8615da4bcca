"""Effects that Casekeep sends by itself once a person has approved them, at destinations that are set to."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from cases.models import Proposal
from cases.queries.case_state import CaseState
from cases.queries.history import events_of
from cases.queries.outcome_history import OutcomeHistory
from cases.rules import authority
from cases.rules.blockers import Code, in_order
from cases.rules.case_blockers import against_sender
from cases.rules.gate import Ruling
from core.errors import Blocker
from retention.queries.access import barred_from


@dataclass(frozen=True)
class ApprovedSend:
    proposal: Proposal
    key: str
    approved_at: datetime
    # This approval has had its attempt, which failed. Casekeep makes no second one.
    spent: bool
    blockers: list[Blocker]


def approved_sends(state: CaseState, ruling: Ruling) -> Iterator[ApprovedSend]:
    for history in list(state.histories.values()):
        if send := approved_send(state, ruling, history):
            yield send


def approved_send(state: CaseState, ruling: Ruling, history: OutcomeHistory) -> ApprovedSend | None:
    """None unless it is unsent, has all its approvals, and the latest was given while the setting was on."""
    proposal, key = history.proposal, history.outcome.key
    if proposal is None or (since := proposal.current.destination.sends_approved_since) is None:
        return None
    outcome = ruling.outcome(key)
    if not (outcome.awaits_attempt and outcome.proposal and authority.is_approved(outcome.proposal, state.now)):
        return None
    valid = {(each.by, each.expires_at) for each in authority.valid_approvals(outcome.proposal, state.now)}
    times = [each.at for each in history.approvals if (each.by.name, each.expires_at) in valid and not each.ended_at]
    if not times or (approved_at := max(times)) < since:
        return None
    spent = any(attempt.dispatched_at >= approved_at for attempt in history.attempts)
    blockers = [*ruling.against_dispatch(key), *ruling.needs_fresh_read(key), *against_proposer(state, proposal)]
    return ApprovedSend(proposal, key, approved_at, spent, in_order(blockers))


def against_proposer(state: CaseState, proposal: Proposal) -> Iterator[Blocker]:
    """What would stop the proposal's author from dispatching it. Casekeep sends on their behalf."""
    if author := proposal.current.by:
        yield from against_sender(state.facts, author.purposes)
        if barred_from(state.case.folder, author):
            remedy = "Give that access back, or have another worker send it."
            yield Code.NOT_ENTITLED.blocker(f"{author.name} proposed it, and has lost access to it.", remedy=remedy)


def is_to_try(send: ApprovedSend) -> bool:
    """Whether to dispatch it now. One that is blocked is tried once for each blocker, so that the journal says why."""
    if send.spent or not send.blockers:
        return not send.spent
    tries = events_of(send.proposal.case_id).filter(type="dispatch.blocked", about=send.proposal.pk, actor=None)
    earlier = tries.filter(at__gte=send.approved_at).values_list("data", flat=True)
    return not {code for data in earlier for code in data["blockers"]}.issuperset(each.code for each in send.blockers)
