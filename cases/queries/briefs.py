"""A handoff's brief. It is built from the record when it is read, so it is never out of date and is no copy."""

from datetime import datetime
from uuid import UUID

from cases.models import Handoff
from cases.queries import cases, history, recovery
from cases.queries.shapes import ConflictView, EventView, OutcomeView, RecoveryRecord, RefusalView
from cases.rules.vocabulary import HandoffStatus, Next
from core.api.problems import BlockerDetails
from core.rules.types import Reply
from retention.queries.access import Reader

CHANGES = 50
# The comings and goings of workers, which change nothing that an owner must know.
_ROUTINE = ("case.resumed", "case.paused", "lease.lapsed", "attempt.sending", "handoff.offered")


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


class Brief(HandoffView):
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


def read_brief(handoff_id: UUID, reader: Reader) -> Brief:
    case = cases.load(cases.case_id_of(Handoff, handoff_id), reader.by)
    handoff = Handoff.objects.select_related("offered_by", "to").get(pk=handoff_id)
    record, _ = recovery.recover(case, reader.by, reader.now)
    events = history.events_of(case.pk).filter(at__gt=handoff.since).exclude(type__in=_ROUTINE)
    questions = getattr(record.checkpoint, "open_questions", None)
    by_policy = [name for name, rule in case.workflow.policy.actions.items() if rule.prohibited]
    # A refusal from another case can be in force here too.
    inherited = (each for outcome in record.outcomes if outcome.proposal for each in outcome.proposal.refusals)
    return Brief(
        **dict(view_handoffs([handoff], reader)[0]),
        objective=record.objective,
        changed=[history.view_event(event) for event in reversed(list(events.order_by("-number")[:CHANGES]))],
        blockers=record.blockers,
        unresolved=[outcome for outcome in record.outcomes if outcome.next not in (Next.DONE, Next.STOPPED)],
        conflicts=[conflict for conflict in record.conflicts if conflict.status == "open"],
        open_questions=list(map(str, questions)) if isinstance(questions, list) else [],
        prohibited_actions=list(dict.fromkeys([*record.prohibited_actions, *by_policy])),
        allowed_tools=record.allowed_tools,
        refusals=list({each.id: each for each in [*record.refusals, *inherited] if each.in_force}.values()),
        due=_due(record),
    )


def _due(record: RecoveryRecord) -> list[Due]:
    times = [("The case's deadline", record.deadline), ("The next review", record.next_review_at)]
    for outcome in record.outcomes:
        if outcome.attempt and outcome.next in (Next.RECONCILE, Next.VERIFY, Next.AWAIT_RESULT):
            times.append((f"The quiet period of “{outcome.key}” ends", outcome.attempt.quiet_until))
        elif outcome.proposal and outcome.next not in (Next.DONE, Next.STOPPED):
            valid = (each.expires_at for each in outcome.proposal.approvals if each.status == "valid")
            times.append((f"The approval of “{outcome.key}” expires", min(valid, default=None)))
    return sorted((Due(what=what, at=at) for what, at in times if at), key=lambda due: due.at)
