"""Proposing to undo an effect. The undo gets an outcome of its own, and passes the gate like any other."""

from itertools import count
from uuid import UUID

from django.db import transaction
from django.http import HttpResponse

from cases.actions import outcomes, proposals
from cases.forms.proposal import ProposalForm
from cases.models import Attempt
from cases.rules.inputs import NewOutcome
from cases.rules.vocabulary import AttemptStatus, Kind, OutcomeStatus
from cases.views.binding import lock_case_of_route
from cases.views.case_page import CasePage
from core.errors import Conflict
from core.rules.names import MAX_LENGTH
from core.rules.roles import Role
from core.web.binding import form_page, shows
from core.web.pages import PageRequest, posted

_EFFECTS = ["Nothing is sent yet. The undo is a new outcome, and may need a colleague's approval."]


@form_page(Role.REVIEWER, lock=lock_case_of_route)
def propose_undo(request: PageRequest, case_id: UUID, key: str) -> HttpResponse:
    case_page = CasePage.of(request, case_id)
    if (action := case_page.undos.get(key)) is None:
        raise Conflict("This outcome has no verified effect that is still to be undone.")
    write = Attempt.objects.select_related("revision__by", "revision__lowered_by").filter(
        case=case_id, outcome__key=key, kind=Kind.WRITE, status=AttemptStatus.SUCCEEDED
    )
    first = case_page.read_revision(write.latest("number").revision)
    begun = case_page.case.outcomes.filter(status=OutcomeStatus.OPEN, proposal__current__undoes=key).first()
    current = case_page.outcome(begun.key).proposal if begun else None
    form = ProposalForm(posted(request), dict(current or dict(first) | {"action": action, "arguments": None}))
    undo_key = begun.key if begun else _free_key(case_page, f"undo-{key}")

    @transaction.atomic
    def add_and_propose() -> None:
        outcome = NewOutcome(key=undo_key, description=f"Undo “{key}”.")
        outcomes.add_outcome(case_id=case_id, lease=case_page.lease, asked=outcome, by=request.user)
        asked = form.proposal(outcome=undo_key, undoes=key)
        proposals.propose(case_id=case_id, lease=case_page.lease, asked=asked, by=request.user)

    state = {"Undone by": action, "Proposal": current and f"Revision {current.revision}"}
    if shows(request, state).submit(form, add_and_propose):
        return case_page.done(f"You proposed to undo “{key}”, as “{undo_key}”.", to="by-hand")
    context = {"title": f"Undo “{key}”", "submit": "Propose the undo", "effects": _EFFECTS, "leased": True}
    return case_page.render("cases/propose.html", form=form, **context)


def _free_key(case_page: CasePage, wanted: str) -> str:
    keys = (wanted[: MAX_LENGTH - 5] + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(key for key in keys if not case_page.case.outcomes.filter(key=key).exists())
