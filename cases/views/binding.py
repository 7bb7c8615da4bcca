"""The lock that a case's forms take, and the states that they are bound to (see `core.web.binding`)."""

from typing import Any
from uuid import UUID

from django.db.models import Model

from cases.actions import locking
from cases.models import Attempt, Conflict, Handoff, Proposal, Question, Refusal, Wait
from cases.queries import history
from cases.queries.cases import case_id_of
from cases.queries.schemas import OutcomeView
from cases.rules.blockers import Code
from cases.rules.vocabulary import Verdict
from cases.views.case_page import CasePage
from core.web.binding import digest
from core.web.display.values import event_name, label

_MODEL_BY_PARAMETER: dict[str, type[Model]] = {
    "attempt_id": Attempt,
    "conflict_id": Conflict,
    "handoff_id": Handoff,
    "proposal_id": Proposal,
    "question_id": Question,
    "refusal_id": Refusal,
    "wait_id": Wait,
}


def lock_case_of_route(case_id: UUID | None = None, **parameters: Any) -> None:
    """Lock the case that a route names, directly or through one of its rows."""
    of_rows = (case_id_of(model, parameters[name]) for name, model in _MODEL_BY_PARAMETER.items() if name in parameters)
    locking.lock_case_row(case_id or next(of_rows))


def case_state(case_page: CasePage) -> dict[str, object]:
    """The state that a decision about the whole case is bound to."""
    record = case_page.record
    return {
        "Case": label(record.status),
        "Owner": record.owner,
        "Amendments": history.events_of(record.id).filter(type="case.amended").count(),
        "Checkpoint": record.checkpoint and record.checkpoint.number,
        "Open conflicts": sum(not each.decided_at for each in record.conflicts),
        "Not undone": list(case_page.undos),
        "Outcomes": {f"“{each.key}”": _progress(each) for each in record.outcomes},
    }


def lease_state(case_page: CasePage) -> dict[str, object]:
    holder = case_page.case.leased_to(case_page.reader.now)
    return {"Working on it": holder.name if holder else "Nobody"}


def outcome_state(case_page: CasePage, key: str) -> dict[str, object]:
    """The state for a decision about one outcome. Work on other outcomes changes it only by spending the budget."""
    outcome = case_page.outcome(key)
    state = {"Case": label(case_page.case.status), **_progress(outcome), "Obstacles": _lasting_blockers(outcome)}
    if (proposal := outcome.proposal) is None:
        return state
    return state | {
        "Amount": proposal.amount and f"{proposal.amount} {proposal.currency}",
        "Fields": digest([proposal.action, proposal.subject, proposal.destination, proposal.arguments]),
        "Undoes": proposal.undoes,
        "Approvals needed": proposal.approvals_needed,
        "Refused by": [each.by for each in proposal.refusals],
        "Done before": proposal.repeats,
        "Spent": case_page.record.spent if proposal.amount else {},
        **_decisions(case_page, proposal.id),
    }


def _progress(outcome: OutcomeView) -> dict[str, object]:
    proposal, attempt = outcome.proposal, outcome.attempt
    return {
        "Status": label(outcome.status),
        "Proposal": proposal and f"Revision {proposal.revision}: {label(proposal.status).lower()}",
        "Attempt": attempt and f"{attempt.number} of {outcome.attempt_count}: {label(attempt.status).lower()}",
    }


def _lasting_blockers(outcome: OutcomeView) -> set[str]:
    """The outcome's blockers, without those that come and go with time and so would make a form stale for nothing."""
    codes = {Code(each.code) for each in outcome.blockers} - {Code.SOURCE_STALE}
    return {label(code) for code in codes if code.verdict != Verdict.WAIT}


def _decisions(case_page: CasePage, proposal_id: UUID) -> dict[str, str]:
    """People's decisions, read from the journal, since a decision and its reversal can leave no other trace."""
    events = history.events_of(case_page.case.pk).filter(about=proposal_id, type__startswith="proposal.")
    by_people = events.filter(actor__is_agent=False).order_by("number").values_list("type", "actor__name")
    return {f"Decision {n}": f"{event_name(type)} by {name}" for n, (type, name) in enumerate(by_people, start=1)}
