"""Reading a case's outcomes without the rest of its recovery record."""

from uuid import UUID

from django.db.models import Q
from django.http import HttpRequest

from cases.models import Outcome
from cases.queries import cases, recovery
from cases.queries.case_state import CaseState
from cases.queries.schemas import OutcomeView
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import READERS
from core.rules.types import Key
from retention.queries.access import Reader

routes = Routes("Working a case", scoped=True)


class OutcomeFilter(Paged):
    key: Key | None = None


@routes.get("cases/<uuid:case_id>/outcomes", READERS)
def list_outcomes(by: Actor, case_id: UUID, query: OutcomeFilter, request: HttpRequest) -> Page[OutcomeView]:
    """Read the outcomes, oldest first, with eligibility as of now.

    It serves none of the case's context. It also reaches those that a long thread's recovery record leaves out.
    """
    case, reader = cases.load(case_id, by), Reader(by, clock.now())

    def show(found: list[Outcome]) -> list[OutcomeView]:
        if not found:
            return []
        state = CaseState(case, reader.now, among=query.key or Q(pk__in=[outcome.pk for outcome in found]))
        return recovery.read_outcomes(state, [state.histories[outcome.pk] for outcome in found], reader)

    outcomes = case.outcomes.filter(key=query.key) if query.key else case.outcomes.all()
    return page_of(outcomes, order="position", asked=query, request=request, show=show)
