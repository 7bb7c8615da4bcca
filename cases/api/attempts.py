"""Dispatching, and the evidence about what became of it."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, Field, Strict

from cases.actions import dispatch, evidence, fallback
from cases.api.work import Leased
from cases.models import Attempt
from cases.queries import cases
from cases.queries.attempts import view_attempt_now, with_details
from cases.queries.lines import effect_of
from cases.queries.shapes import AttemptView
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import AttemptStatus, Result
from core import clock
from core.api.routes import Routes
from core.errors import Blocked
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Flag, Line, Reply, Request, Text, Time
from retention.queries.access import Reader

routes = Routes("Attempts", scoped=True)


def _something(given: Any) -> Any:
    if given in (None, [], {}) or (isinstance(given, str) and not given.strip()):
        raise ValueError("Say where you looked and what you saw.")
    return given


class Report(Request):
    result: Result
    """`rejected` means that this one transmission was answered, and that nothing happened."""
    receipt: Any = None
    error: Any = None
    correlation_id: Line | None = None
    http_status: Annotated[int, Strict(), Field(ge=100, le=599)] | None = None
    """With 408, 409 or a 5xx, a rejection is not definite, and counts as no response."""


class Verify(Request):
    found: Flag | None
    """Null if you looked and still cannot tell."""
    evidence: Annotated[Any, AfterValidator(_something)]
    observed: Any = None
    """What the destination holds: any of `action`, `subject`, `amount`, `currency` and `arguments`."""
    looked_at: Time | None = None
    """When the look began."""


class Observe(Request):
    text: Text


class Permission(Reply):
    id: UUID
    status: AttemptStatus
    may_send: bool
    """If true, send exactly these fields, once, starting before `send_by`."""
    brokered: bool
    """Casekeep sends it."""
    replayed: bool
    idempotency_key: str
    send_by: datetime
    send_within: float
    """The seconds from dispatch to `send_by`. Count them on a monotonic clock that you started before asking."""
    destination: str
    action: str
    subject: str | None
    amount: str | None
    currency: str | None
    arguments: Any


def show_permission(attempt: Attempt, by: Actor) -> Permission:
    return Permission(
        id=attempt.pk,
        status=attempt.status,
        may_send=not attempt.brokered,
        brokered=attempt.brokered,
        replayed=False,
        idempotency_key=str(attempt.revision_id),
        send_by=attempt.send_by,
        send_within=(attempt.send_by - attempt.dispatched_at).total_seconds(),
        destination=attempt.revision.destination_id,
        **effect_of(attempt.case, attempt.revision).fields(),
    )


def replay_permission(attempt: Attempt, by: Actor) -> Permission:
    """Permission is given once. The first reply may have reached a process that is sending now."""
    now, permission = clock.now(), show_permission(attempt, by)
    permission.status, permission.may_send, permission.replayed = attempt.status_at(now), False, True
    if not Reader(by, now, logged=False).read_many([attempt.revision.record_id]).fields(attempt.revision.record_id):
        permission.subject = permission.arguments = None
    return permission


def show_attempt(attempt: Attempt, by: Actor) -> AttemptView:
    return view_attempt_now(attempt, by)


@routes.post(
    "proposals/<uuid:proposal_id>/dispatch", WORKERS, show=show_permission, replay=replay_permission, status=201
)
def dispatch_proposal(by: Actor, proposal_id: UUID, body: Leased) -> Attempt | Blocked:
    """Ask for permission to send.

    The gate runs again. If anything stands in the way, the reply is 409 with every blocker.
    """
    return dispatch.dispatch(proposal_id=proposal_id, lease=body.lease, by=by)


@routes.get("attempts/<uuid:attempt_id>", READERS)
def read_attempt(by: Actor, attempt_id: UUID) -> AttemptView:
    """Read an attempt, with all its evidence."""
    cases.load(cases.case_id_of(Attempt, attempt_id), by)
    return show_attempt(with_details(Attempt.objects.all()).get(pk=attempt_id), by)


@routes.post("attempts/<uuid:attempt_id>/report", WORKERS, show=show_attempt, evidence=True)
def report_attempt(by: Actor, attempt_id: UUID, body: Report) -> Attempt:
    """Say what came back.

    Only the sender reports. It needs no lease.
    """
    return evidence.report(attempt_id=attempt_id, by=by, **dict(body))


@routes.post("attempts/<uuid:attempt_id>/verify", WORKERS, show=show_attempt, evidence=True)
def verify_attempt(by: Actor, attempt_id: UUID, body: Verify) -> Attempt:
    """Say what a look at the destination showed.

    Every look is kept. If it does not count, the last of the reply's `verifications` says why.
    """
    return evidence.verify(attempt_id=attempt_id, by=by, **dict(body))


@routes.post("attempts/<uuid:attempt_id>/observe", WORKERS, show=show_attempt, status=201)
def observe_attempt(by: Actor, attempt_id: UUID, body: Observe) -> Attempt:
    """Note the business result, seen later."""
    return evidence.observe(attempt_id=attempt_id, text=body.text, by=by)


@routes.post("cases/<uuid:case_id>/manual-effects", REVIEWERS, show=show_attempt, status=201)
def record_manual_effect(by: Actor, case_id: UUID, body: DoneByHand) -> Attempt:
    """Record what a person did by hand, outside Casekeep.

    It enters as an attempt, and still has to be verified. If it repeated an effect or lacked approval, it is flagged.
    """
    return fallback.record_manual_effect(case_id=case_id, done=body, by=by)
