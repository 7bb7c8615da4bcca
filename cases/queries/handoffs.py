"""Handoffs as the API gives them. Their details are built from the case on each read."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Handoff
from cases.queries import cases, history, recovery
from cases.queries.schemas import ConflictView, EventView, OutcomeView, RecoveryRecord, RefusalView
from cases.rules.vocabulary import HandoffStatus, Next
from core.api.problems import BlockerDetails
from core.models import Event
from core.rules.types import Reply
from retention.queries.access import Reader

MAX_CHANGES = 50
# The comings and goings of workers, which change nothing that an owner must know.
_ROUTINE = ("case.resumed", "case.paused", "case.ready", "lease.lapsed", "attempt.sending", "handoff.offered")


class HandoffView(Reply):
    id: UUID
    case: UUID
    shift: UUID
    status: HandoffStatus
    offered_by: str
    to: str
    note: str | None
    offered_at: datetime
    due_at: datetime
    answered_at: datetime | None
    answer: str | None


class Due(Reply):
    what: str
    at: datetime


class HandoffDetails(HandoffView):
    objective: str | None
    changed: list[EventView]
    """The latest of what has happened since the case last changed hands."""
    blockers: list[BlockerDetails]
    unresolved: list[OutcomeView]
    conflicts: list[ConflictView]
    open_questions: list[str]
    prohibited_actions: list[str]
    allowed_tools: list[str] | None
    refusals: list[RefusalView]
    due: list[Due]


def view_handoffs(handoffs: list[Handoff], reader: Reader) -> list[HandoffView]:
    records = reader.read_many(id for handoff in handoffs for id in (handoff.note_id, handoff.answer_id))
    return [
        HandoffView(
            id=handoff.pk,
            case=handoff.case_id,
            shift=handoff.shift,
            status=handoff.status,
            offered_by=handoff.offered_by.name,
            to=handoff.to.name,
            note=records.text(handoff.note_id, "reason"),
            offered_at=handoff.offered_at,
            due_at=handoff.due_at,
            answered_at=handoff.answered_at,
            answer=records.text(handoff.answer_id, "reason"),
        )
        for handoff in handoffs
    ]


def changes_since(handoff: Handoff) -> QuerySet[Event]:
    """What has happened since the case last changed hands."""
    return history.events_of(handoff.case_id).filter(at__gt=handoff.since).exclude(type__in=_ROUTINE)


def read_details(handoff_id: UUID, reader: Reader) -> HandoffDetails:
    case = cases.load(cases.case_id_of(Handoff, handoff_id), reader.by)
    handoff = Handoff.objects.select_related("offered_by", "to").get(pk=handoff_id)
    record, _ = recovery.recover(case, reader.by, reader.now)
    events = changes_since(handoff)
    # A refusal from another case can be in force here too.
    inherited = (each for outcome in record.outcomes if outcome.proposal for each in outcome.proposal.refusals)
    return HandoffDetails(
        **dict(view_handoffs([handoff], reader)[0]),
        objective=record.objective,
        changed=[history.view_event(event) for event in reversed(list(events.order_by("-number")[:MAX_CHANGES]))],
        blockers=record.blockers,
        unresolved=[outcome for outcome in record.outcomes if outcome.next not in (Next.DONE, Next.STOPPED)],
        conflicts=[conflict for conflict in record.conflicts if conflict.status == "open"],
        open_questions=[question.text for question in record.open_questions],
        prohibited_actions=case.all_prohibited_actions(),
        allowed_tools=record.allowed_tools,
        refusals=list({each.id: each for each in [*record.refusals, *inherited] if each.in_force}.values()),
        due=_due(record),
    )


def _due(record: RecoveryRecord) -> list[Due]:
    times = [("The case's deadline", record.deadline), ("The next review", record.next_review_at)]
    for outcome in record.outcomes:
        if outcome.attempt and outcome.next in (Next.RECONCILE, Next.VERIFY, Next.AWAIT_RESULT):
            times.append((f"The settling time of “{outcome.key}” ends", outcome.attempt.quiet_until))
        elif outcome.proposal and outcome.next not in (Next.DONE, Next.STOPPED):
            valid = (each.expires_at for each in outcome.proposal.approvals if each.status == "valid")
            times.append((f"The approval of “{outcome.key}” expires", min(valid, default=None)))
    return sorted((Due(what=what, at=at) for what, at in times if at), key=lambda due: due.at)
