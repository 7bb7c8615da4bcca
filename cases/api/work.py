"""Working a case: leases, checkpoints, outcomes, conflicts and records."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from django.http import HttpRequest
from pydantic import Field

from cases.actions import checkpoints, findings, leases, outcomes, pins, records
from cases.models import Case, Checkpoint, Conflict, Outcome
from cases.queries import cases, context, history, recovery
from cases.queries.records import is_pinned, search_records, view_records
from cases.queries.schemas import CheckpointView, ConflictView, ContextRecord, EventView, RecoveryRecord
from cases.rules.inputs import NewCheckpoint, NewOutcome, NewRecord
from cases.rules.vocabulary import OutcomeStatus, Verdict
from core.api.endpoint import Known
from core.api.paging import Page, Paged, page_of
from core.api.problems import BlockerDetails
from core.api.routes import Routes
from core.db import clock
from core.errors import NotFound
from core.models import Actor
from core.rules.roles import READERS, REVIEWERS, WORKERS
from core.rules.types import Flag, Name, Reason, Reply, Request, ShortText, Text
from retention.api.records import summarise
from retention.models import Record
from retention.queries.access import Reader, refusal

routes = Routes("Working a case", scoped=True)


class Leased(Request):
    lease: ShortText
    """The lease's token."""


class ResumeRequest(Request):
    provider: Name | None = None
    model: Name | None = None
    takeover: Flag = False
    """End another's lease. An agent cannot take over from a person."""


class CheckpointRequest(NewCheckpoint, Leased):
    pass


class OutcomeRequest(NewOutcome, Leased):
    pass


class Completion(Leased):
    result: Any


class Decision(Reason):
    decision: Text
    """`earlier`, `later`, a reading's `id`, or a new reading that overrules them all."""


class RecordFilter(Paged):
    kind: Name | None = None
    q: Annotated[str, Field(max_length=2000)] | None = None
    """Each of these words must start a word of the record."""


class PinState(Reply):
    id: UUID
    pinned: bool


class Lease(Reply):
    token: str
    expires_at: datetime


class LeaseState(Reply):
    token: str | None
    expires_at: datetime | None


class Resumed(Reply):
    verdict: Verdict
    blockers: list[BlockerDetails]
    lease: Lease | None
    case: RecoveryRecord | None
    during_pause: list[EventView]
    """What happened since a lease was last used."""


class CheckpointMade(Reply):
    id: UUID
    number: int
    record: UUID


class OutcomeState(Reply):
    id: UUID
    key: str
    status: OutcomeStatus
    after: list[str]


def show_lease(case: Case, by: Actor) -> LeaseState:
    token = leases.token_for(case, by, clock.now())
    return LeaseState(token=token, expires_at=case.lease_expires_at if token else None)


def show_resumption(resumed: leases.Resumption, by: Actor) -> Resumed:
    case, record = resumed.case, resumed.record
    lease = show_lease(case, by) if resumed.leased else None
    return Resumed(
        verdict=resumed.verdict,
        blockers=record.blockers if record else recovery.details(resumed.blockers),
        lease=Lease(**dict(lease)) if lease and lease.token else None,
        case=record,
        during_pause=history.during_pause(case.pk, after=resumed.paused_at, before=record.as_of) if record else [],
    )


def replay_resumption(case: Case, by: Actor) -> Resumed:
    case = cases.load(case.pk, by)
    record, ruling = recovery.recover(case, by, clock.now())
    return show_resumption(leases.Resumption(ruling.verdict, ruling.blockers, case, ruling.allows_lease, record), by)


def show_checkpoint(checkpoint: Checkpoint, by: Actor) -> CheckpointMade:
    return CheckpointMade(id=checkpoint.pk, number=checkpoint.number, record=checkpoint.record_id)


def show_outcome(outcome: Outcome, by: Actor) -> OutcomeState:
    return OutcomeState(id=outcome.pk, key=outcome.key, status=outcome.status, after=outcome.after)


def show_conflict(conflict: Conflict, by: Actor) -> ConflictView:
    return context.read_conflict(conflict, Reader(by, clock.now()))


def show_pin(record: Record, by: Actor) -> PinState:
    return PinState(id=record.pk, pinned=is_pinned(record))


@routes.post("cases/<uuid:case_id>/resume", WORKERS, show=show_resumption, replay=replay_resumption)
def resume_case(by: Actor, case_id: UUID, body: ResumeRequest) -> leases.Resumption:
    """Run the gate and take the lease.

    The verdict is advice: dispatch checks everything again. Resuming again supersedes your own earlier lease.
    """
    return leases.resume(case_id=case_id, by=by, **dict(body))


@routes.post("cases/<uuid:case_id>/heartbeat", WORKERS, show=show_lease)
def renew_lease(by: Actor, case_id: UUID, body: Leased) -> Case:
    """Renew the lease for five minutes."""
    return leases.heartbeat(case_id=case_id, lease=body.lease, by=by)


@routes.post("cases/<uuid:case_id>/pause", WORKERS, show=show_lease)
def pause_case(by: Actor, case_id: UUID, body: Leased) -> Case:
    """Give up the lease."""
    return leases.pause(case_id=case_id, lease=body.lease, by=by)


@routes.post("cases/<uuid:case_id>/checkpoints", WORKERS, show=show_checkpoint, status=201)
def write_checkpoint(by: Actor, case_id: UUID, body: CheckpointRequest) -> Checkpoint:
    """Say where the case stands."""
    return checkpoints.write_checkpoint(case_id=case_id, lease=body.lease, stated=body, by=by)


@routes.get("cases/<uuid:case_id>/checkpoints", READERS)
def list_checkpoints(by: Actor, case_id: UUID, query: Paged, request: HttpRequest) -> Page[CheckpointView]:
    """Read the checkpoints, oldest first."""

    def show(found: list[Checkpoint]) -> list[CheckpointView]:
        read = Reader(by, clock.now()).read_many(checkpoint.record_id for checkpoint in found)
        return [context.view_checkpoint(checkpoint, read) for checkpoint in found]

    found = cases.load(case_id, by).checkpoints.select_related("by")
    return page_of(found, order="number", asked=query, request=request, show=show)


@routes.get("cases/<uuid:case_id>/checkpoints/<int:number>", READERS)
def read_checkpoint(by: Actor, case_id: UUID, number: int) -> CheckpointView:
    """Read one checkpoint, with its fields as they were sent."""
    checkpoint = cases.load(case_id, by).checkpoints.select_related("by").filter(number=number).first()
    if checkpoint is None:
        raise NotFound("This case has no checkpoint with that number.")
    read = Reader(by, clock.now()).read_many([checkpoint.record_id])
    if withheld := read[checkpoint.record_id].withheld:
        raise refusal(withheld)
    return context.view_checkpoint(checkpoint, read)


@routes.post("cases/<uuid:case_id>/outcomes", WORKERS, show=show_outcome, status=201)
def add_outcome(by: Actor, case_id: UUID, body: OutcomeRequest) -> Outcome | Known[Outcome]:
    """Add an outcome.

    A known key gives 200. One that was dropped stays dropped.
    """
    outcome, created = outcomes.add_outcome(case_id=case_id, lease=body.lease, asked=body, by=by)
    return outcome if created else Known(outcome)


@routes.post("cases/<uuid:case_id>/outcomes/<str:key>/complete", WORKERS, show=show_outcome)
def complete_outcome(by: Actor, case_id: UUID, key: str, body: Completion) -> Outcome:
    """Finish an outcome for which no write was proposed."""
    return outcomes.complete_outcome(case_id=case_id, key=key, lease=body.lease, result=body.result, by=by)


@routes.post("conflicts/<uuid:conflict_id>/decide", REVIEWERS, show=show_conflict)
def decide_conflict(by: Actor, conflict_id: UUID, body: Decision) -> Conflict:
    """Decide a conflict.

    The case's owner does this or, if it has none, any entitled reviewer.
    """
    return findings.decide_conflict(conflict_id=conflict_id, by=by, **dict(body))


@routes.post("cases/<uuid:case_id>/records", WORKERS, show=summarise, status=201)
def write_record(by: Actor, case_id: UUID, body: NewRecord) -> Record:
    """Keep a record in the case."""
    return records.write_record(case_id=case_id, asked=body, by=by)


@routes.get("cases/<uuid:case_id>/records", READERS)
def list_records(by: Actor, case_id: UUID, query: RecordFilter, request: HttpRequest) -> Page[ContextRecord]:
    """List or search the records that workers kept in the case, newest first."""
    case, reader = cases.load(case_id, by), Reader(by, clock.now())
    found = search_records(case, reader, kind=query.kind, q=query.q)
    return page_of(
        found, order="-created_at", asked=query, request=request, show=lambda rows: view_records(case, rows, reader)
    )


@routes.post("records/<uuid:record_id>/pin", WORKERS, show=show_pin)
def pin_record(by: Actor, record_id: UUID) -> Record:
    """Pin a record, so that every later worker is served its latest version."""
    return pins.pin_record(record_id=record_id, by=by)


@routes.post("records/<uuid:record_id>/unpin", WORKERS, show=show_pin)
def unpin_record(by: Actor, record_id: UUID) -> Record:
    """Unpin a record.

    Only a person unpins what a person pinned.
    """
    return pins.unpin_record(record_id=record_id, by=by)
