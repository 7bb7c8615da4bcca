"""Dispatching, and the evidence about what became of it."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import AfterValidator, Field, Strict

from cases.actions import dispatch, evidence, fallback
from cases.actions.evidence import Reported
from cases.api.work import Leased
from cases.models import Attempt
from cases.queries import cases
from cases.queries.attempts import view_attempt, view_without_evidence, with_details
from cases.queries.hashes import effect_of
from cases.queries.schemas import AttemptView
from cases.rules.inputs import DoneByHand
from cases.rules.vocabulary import AttemptStatus, Kind, Result
from core.api.routes import Routes
from core.db import clock
from core.errors import Blocked
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Flag, Reply, Request, ShortText, Text, Time
from retention.queries.access import Reader

routes = Routes("Attempts", scoped=True)


def _not_empty(given: Any) -> Any:
    if given in (None, [], {}) or (isinstance(given, str) and not given.strip()):
        raise ValueError("Say where you looked and what you saw.")
    return given


class Report(Request):
    result: Result
    """`rejected` means that this one transmission was answered, and that nothing happened."""
    receipt: Any = None
    """If it says that a write failed, as `{"status": "failed"}` does, `accepted` counts as no response."""
    error: Any = None
    correlation_id: ShortText | None = None
    http_status: Annotated[int, Strict(), Field(ge=100, le=599)] | None = None
    """A rejection counts as no response unless this means that nothing happened, as 400, 404, 422 and 429 do."""
    echo: Flag = True
    """With false, the reply leaves out all evidence if this is the first report, and was kept just as it was sent."""


class Verify(Request):
    found: Flag | None
    """Null if you looked and still cannot tell."""
    evidence: Annotated[Any, AfterValidator(_not_empty)]
    observed: Any = None
    """What the destination holds: any of `action`, `subject`, `amount`, `currency` and `arguments`."""
    looked_at: Time | None = None
    """When the look began, which must be after the dispatch."""


class Observe(Request):
    text: Text


class Permission(Reply):
    id: UUID
    status: AttemptStatus
    kind: Kind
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
    would_block: list[str]
    """In observe mode, the codes of the blockers that would otherwise have stopped it."""


def show_permission(attempt: Attempt, by: Actor) -> Permission:
    effect = effect_of(attempt.case, attempt.revision)
    return Permission(
        id=attempt.pk,
        status=attempt.status,
        kind=attempt.kind,
        may_send=not attempt.brokered,
        brokered=attempt.brokered,
        replayed=False,
        idempotency_key=str(attempt.revision_id),
        send_by=attempt.send_by,
        send_within=(attempt.send_by - attempt.dispatched_at).total_seconds(),
        destination=effect.destination,
        would_block=attempt.would_block,
        **effect.fields(),
    )


def replay_permission(attempt: Attempt, by: Actor) -> Permission:
    """Permission is given once. The first reply may have reached a process that is sending now."""
    now, permission = clock.now(), show_permission(attempt, by)
    permission.status, permission.may_send, permission.replayed = attempt.status_at(now), False, True
    if not Reader(by, now, logged=False).read_many([attempt.revision.record_id]).fields(attempt.revision.record_id):
        permission.subject = permission.arguments = None
    return permission


def show_attempt(attempt: Attempt, by: Actor) -> AttemptView:
    return view_attempt(attempt, Reader(by, clock.now()))


def show_report(result: Attempt | Reported, by: Actor) -> AttemptView:
    return show_attempt(result, by) if isinstance(result, Attempt) else view_without_evidence(result.attempt, result.at)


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


@routes.post("attempts/<uuid:attempt_id>/report", WORKERS, show=show_report, evidence=True)
def report_attempt(by: Actor, attempt_id: UUID, body: Report) -> Attempt | Reported:
    """Say what came back.

    Only the sender reports. It needs no lease.
    """
    said = dict(body)
    wants_echo = said.pop("echo")
    reported = evidence.report(attempt_id=attempt_id, by=by, **said)
    return reported if reported.is_verbatim and not wants_echo else reported.attempt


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
