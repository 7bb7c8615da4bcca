"""Opening, finding, amending and ending cases."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.http import HttpRequest
from pydantic import Field

from cases.actions import lifecycle, opening, reopening, todos
from cases.models import Case
from cases.queries import cases, history, readiness, recovery
from cases.queries.review import unrecallable_attempts
from cases.queries.schemas import CaseSummary, EventView, RecoveryRecord
from cases.rules.inputs import MAX_OUTCOMES, Amendment, Lines, NewCase
from cases.rules.vocabulary import CaseStatus
from core.actions.tokens import scoped_secret
from core.api.endpoint import Known
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.db import clock
from core.models import Actor, Token
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Key, Name, Reason, Reply, Request, Text, Time
from retention.queries.access import Reader

routes = Routes("Cases", scoped=True)


class CaseFilter(Paged):
    reference: str | None = None
    conversation: str | None = None
    status: CaseStatus | None = None
    workflow: Name | None = None
    q: Annotated[str, Field(max_length=500)] | None = None
    """Words that must all be somewhere in the case."""
    ready: bool | None = None
    """Whether an agent could take a step in it now."""


class Subjects(Request):
    subjects: Lines


class Disposition(Request):
    disposition: Text
    keep_effects: Annotated[list[Key], Field(max_length=MAX_OUTCOMES)] = []
    """The outcomes whose effects could be undone, and are meant to stay."""


class TokenRequest(Request):
    expires_at: Time


class CaseToken(Reply):
    id: UUID
    token: str
    expires_at: datetime | None


class Cancellation(RecoveryRecord):
    unrecalled: list[UUID]
    """Attempts whose permission was already given, and which are not settled."""


def show_summary(case: Case, by: Actor) -> CaseSummary:
    return recovery.summarise([case], Reader(by, clock.now()))[0]


def show_case(case: Case, by: Actor) -> RecoveryRecord:
    return read_case(by, case.pk)


def show_cancellation(case: Case, by: Actor) -> Cancellation:
    unsettled = unrecallable_attempts().filter(case=case).values_list("pk", flat=True)
    return Cancellation(**dict(show_case(case, by)), unrecalled=list(unsettled))


def show_token(token: Token, by: Actor) -> CaseToken:
    return CaseToken(id=token.pk, token=scoped_secret(token), expires_at=token.expires_at)


@routes.post("cases", WORKERS, show=show_summary, status=201)
def open_case(by: Actor, body: NewCase) -> Case | Known[Case]:
    """Open a case.

    A known workflow and reference give 200, with the same case.
    """
    case, created = opening.open_case(asked=body, by=by)
    return case if created else Known(case)


@routes.get("cases", READERS)
def find_cases(by: Actor, query: CaseFilter, request: HttpRequest) -> Page[CaseSummary]:
    """Find cases, newest first."""
    reader = Reader(by, clock.now())
    filters = query.model_dump(include={"reference", "conversation", "status", "workflow"})
    found = cases.find(reader, text=query.q, **filters).select_related("owner", "opened_by")
    if query.ready is not None:
        todos.catch_up_fully()
        found = readiness.only_ready(found, reader.now, ready=query.ready)
    return page_of(found, order="-number", asked=query, request=request, show=lambda x: recovery.summarise(x, reader))


@routes.get("cases/<uuid:case_id>", READERS)
def read_case(by: Actor, case_id: UUID) -> RecoveryRecord:
    """Read the recovery record.

    It runs the gate as of now, and takes no lease.
    """
    return recovery.recover(cases.load(case_id, by), by, clock.now())[0]


@routes.get("cases/<uuid:case_id>/events", READERS)
def list_events(by: Actor, case_id: UUID, query: Paged, request: HttpRequest) -> Page[EventView]:
    """Read the case's journal, oldest first."""
    events = history.events_of(cases.load(case_id, by).pk)
    return page_of(events, order="number", asked=query, request=request, show=lambda x: [*map(history.view_event, x)])


@routes.post("cases/<uuid:case_id>/subjects", WORKERS, show=show_case)
def add_subjects(by: Actor, case_id: UUID, body: Subjects) -> Case:
    """Say whom the case is about."""
    return opening.add_subjects(case_id=case_id, subjects=body.subjects, by=by)


@routes.post("cases/<uuid:case_id>/amend", REVIEWERS, show=show_case)
def amend_case(by: Actor, case_id: UUID, body: Amendment) -> Case:
    """Correct the task, or change its limits."""
    return lifecycle.amend(case_id=case_id, asked=body, by=by)


@routes.post("cases/<uuid:case_id>/tokens", WORKERS, show=show_token, status=201)
def issue_case_token(by: Actor, case_id: UUID, body: TokenRequest) -> Token:
    """Make a token for this case alone.

    It acts in the caller's name with an agent's rights, and is revoked when the case closes.
    """
    return lifecycle.issue_case_token(case_id=case_id, expires_at=body.expires_at, by=by)


@routes.post("cases/<uuid:case_id>/cancel", REVIEWERS, show=show_cancellation)
def cancel_case(by: Actor, case_id: UUID, body: Reason) -> Case:
    """Stop new work.

    Reconciliation goes on.
    """
    return lifecycle.cancel(case_id=case_id, reason=body.reason, by=by)


@routes.post("cases/<uuid:case_id>/close", WORKERS, show=show_case)
def close_case(by: Actor, case_id: UUID, body: Disposition) -> Case:
    """Close the case.

    Every effect must be settled, and each reversible one undone or named in `keep_effects`.
    Pending proposals are withdrawn.
    """
    return lifecycle.close(case_id=case_id, by=by, **dict(body))


@routes.post("cases/<uuid:case_id>/reopen", REVIEWERS, show=show_case)
def reopen_case(by: Actor, case_id: UUID, body: Reason) -> Case:
    """Reopen the case.

    No approval comes back.
    """
    return reopening.reopen(case_id=case_id, reason=body.reason, by=by)
