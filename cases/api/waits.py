"""Waiting for something outside a case."""

from uuid import UUID

from cases.actions import waits
from cases.api.work import Leased
from cases.models import Wait
from cases.queries import cases
from cases.queries.schemas import WaitView
from cases.queries.waits import records_of, view_wait
from core.api.endpoint import Known
from core.api.routes import Routes
from core.db import clock
from core.models import Actor
from core.rules.roles import WORKERS
from core.rules.types import Key, Request, Text, Time
from retention.queries.access import Reader

routes = Routes("Working a case", scoped=True)


class NewWait(Leased):
    description: Text
    """What it waits for."""
    until: Time
    """If the wait has not been ended by then, the case escalates."""
    outcome: Key | None = None
    """The outcome that waits. With none, they all do."""


class WaitEnding(Request):
    note: Text | None = None


def show_wait(wait: Wait, by: Actor) -> WaitView:
    cases.load(wait.case_id, by)
    now = clock.now()
    return view_wait(wait, Reader(by, now).read_many(records_of([wait])), now)


@routes.post("cases/<uuid:case_id>/waits", WORKERS, show=show_wait, status=201)
def start_wait(by: Actor, case_id: UUID, body: NewWait) -> Wait | Known[Wait]:
    """Wait for something outside.

    Writes stop until the wait is ended; reads and undos go on. The description and outcome of an open wait give 200,
    and move its time.
    """
    wait, created = waits.start_wait(case_id=case_id, by=by, **dict(body))
    return wait if created else Known(wait)


@routes.post("waits/<uuid:wait_id>/end", WORKERS, show=show_wait)
def end_wait(by: Actor, wait_id: UUID, body: WaitEnding) -> Wait:
    """End a wait.

    It needs no lease. An agent cannot end a person's wait. Ending it again changes nothing.
    """
    return waits.end_wait(wait_id=wait_id, note=body.note, by=by)
