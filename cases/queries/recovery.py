"""The recovery record: enough to take a case up without its transcript."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Case, Checkpoint, Conflict, Handoff, Refusal
from cases.queries import context, proposals, questions, waits
from cases.queries.attempts import name_of, view_attempts, with_details
from cases.queries.case_state import CaseState
from cases.queries.findings import findings_of
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.records import MAX_TOTAL_BYTES, read_context
from cases.queries.schemas import (
    AttemptView,
    BudgetView,
    CaseSummary,
    CheckpointView,
    HandoffNote,
    OutcomeView,
    RecoveryRecord,
)
from cases.queries.statements import statements_of, view_statements
from cases.rules import money, undo
from cases.rules.facts import AskerFacts
from cases.rules.gate import Ruling
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, HandoffStatus
from core.api.problems import BlockerDetails
from core.db import prepared
from core.errors import Blocker
from core.models import Actor
from retention.queries.access import Reader, Readings
from retention.rules.vocabulary import Withheld


def details(blockers: Iterable[Blocker]) -> list[BlockerDetails]:
    return [BlockerDetails(**blocker.as_json()) for blocker in blockers]


def summarise(cases: Sequence[Case], reader: Reader) -> list[CaseSummary]:
    records = reader.read_many(case.task_id for case in cases)
    return [_summary(case, records) for case in cases]


def recover(
    case: Case,
    by: Actor,
    now: datetime,
    *,
    ignore_lease: bool = False,
    logged: bool = True,
    reader: Reader | None = None,
    context_bytes: int = MAX_TOTAL_BYTES,
) -> tuple[RecoveryRecord, Ruling]:
    """The record as `by` may see it, in a fixed number of queries. The caller has checked their access to the case."""
    reader, state = reader or Reader(by, now, logged), CaseState(case, now)
    histories = list(state.histories.values())
    checkpoint = _checkpoint.first(case.pk, case.checkpoint_count)
    findings, statements = findings_of(case), statements_of(case.pk) if checkpoint else []
    handoff = _noted_handoff.first(case.pk)
    agents_checkpoint = _last_by_agent.first(case.pk) if checkpoint and checkpoint.by_person else None
    conflicts = _conflicts(case.pk)
    refusals, wait_rows = _refusals(case.pk), waits.waits_of(case.pk)
    records = reader.read_many(
        [
            *(case.task_id, case.citing_id, case.ending_id, checkpoint.record_id if checkpoint else None),
            *_records_of(histories),
            *(finding.record_id for finding in findings.rows),
            *(id for conflict in conflicts for id in (conflict.record_id, conflict.decision_id)),
            *(refusal.reason_id for refusal in refusals),
            *waits.records_of(wait_rows),
            handoff.note_id if handoff else None,
        ]
    )
    # Read apart, so that earlier checkpoints cannot crowd out the latest.
    earlier = {agents_checkpoint, *(each.record_id for each in statements), *(each.citing_id for each in findings.rows)}
    asked = questions.questions_of(case.pk)
    earlier.update(questions.records_of(asked))
    records.update(reader.read_many(earlier - records.keys()))
    finding_history = findings.history(records)
    kept = read_context(case, reader, finding_history, context_bytes)
    withheld = kept.withheld + sum(reading.withheld == Withheld.PURPOSE for reading in records.values())
    holder = None if state.facts.restricted else case.leased_to(now)
    ruling = state.ruling(_asker(case, None if ignore_lease or holder == by else holder, withheld, now))

    citations = state.sources.citations if records.fields(case.citing_id) else []
    finding_views = context.view_findings(findings.rows, records, citations)
    record = RecoveryRecord(
        **dict(_summary(case, records)),
        as_of=now,
        verdict=ruling.verdict,
        blockers=details(ruling.blockers),
        target=records.text(case.task_id, "target"),
        subjects=records.texts(case.task_id, "subjects"),
        purposes=case.folder.purposes,
        policy_version=case.workflow.version,
        mode=case.workflow.policy.mode,
        checkpoint=_latest_checkpoint(checkpoint, agents_checkpoint, records) if checkpoint else None,
        **view_statements(statements, records, finding_history),
        handoff_note=_handoff_note(handoff, records) if handoff else None,
        outcomes=_outcomes(state, histories, ruling, records, reader),
        outcomes_omitted=case.outcomes.count() - len(histories) if state.is_partial else 0,
        sources=[context.view_source(citation, now) for citation in citations],
        findings=finding_views,
        findings_omitted=findings.omitted,
        conflicts=[context.view_conflict(conflict, finding_views, records) for conflict in conflicts],
        refusals=[proposals.view_refusal(refusal, records, now) for refusal in refusals],
        context=kept.records,
        context_omitted=kept.omitted,
        waits=[waits.view_wait(wait, records, now) for wait in wait_rows],
        questions=[questions.view_question(each, records) for each in asked],
        budget=_budget(case, state.facts.spent),
        spent={currency: money.format_amount(amount, currency) for currency, amount in state.spent.items()},
        allowed_tools=case.allowed_tools,
        prohibited_actions=case.prohibited_actions,
        permitted_states=case.permitted_states(),
        next_review_at=case.next_review_at,
        lease_holder=name_of(holder),
        lease_expires_at=case.lease_expires_at if holder else None,
        duplicates_prevented=case.duplicates_prevented,
        ended_at=case.ended_at,
        ending=records.text(case.ending_id, "disposition") or records.text(case.ending_id, "reason"),
    )
    for blocker in (*record.blockers, *(each for outcome in record.outcomes for each in outcome.blockers)):
        if blocker.sources and citations:
            blocker.uris = [citations[index].cited.uri for index in blocker.sources]
    return record, ruling


def read_outcomes(state: CaseState, histories: Sequence[OutcomeHistory], reader: Reader) -> list[OutcomeView]:
    """These outcomes as the recovery record shows them, with none of the case's context."""
    return _outcomes(state, histories, state.ruling(), reader.read_many(_records_of(histories)), reader)


@prepared.Query
def _checkpoint(case_id: UUID, number: int) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(case=case_id, number=number).select_related("by")


@prepared.Query
def _last_by_agent(case_id: UUID) -> QuerySet[Checkpoint, UUID]:
    found = Checkpoint.objects.filter(case=case_id, by__is_agent=True)
    return found.order_by("-number").values_list("record", flat=True)[:1]


@prepared.Query
def _noted_handoff(case_id: UUID) -> QuerySet[Handoff]:
    standing = Handoff.objects.filter(case=case_id, status__in=[HandoffStatus.OFFERED, HandoffStatus.ACCEPTED])
    return standing.exclude(note=None).select_related("offered_by", "to").order_by("-offered_at")[:1]


@prepared.Query
def _conflicts(case_id: UUID) -> QuerySet[Conflict]:
    return Conflict.objects.filter(case=case_id).select_related("decided_by").order_by("raised_at")


@prepared.Query
def _refusals(case_id: UUID) -> QuerySet[Refusal]:
    return Refusal.objects.filter(case=case_id).select_related("by", "revision").order_by("at")


@prepared.Query
def _attempts(ids: list[UUID]) -> QuerySet[Attempt]:
    return with_details(Attempt.objects.filter(pk__any=ids))


def _summary(case: Case, records: Readings) -> CaseSummary:
    return CaseSummary(
        id=case.pk,
        number=case.number,
        status=case.status,
        revision=case.revision,
        workflow=case.workflow_id,
        environment=case.environment,
        origin=case.origin,
        state=case.state or None,
        objective=records.text(case.task_id, "objective"),
        reference=records.text(case.task_id, "reference"),
        conversation=records.text(case.task_id, "conversation"),
        owner=name_of(case.owner),
        opened_by=name_of(case.opened_by),
        opened_at=case.opened_at,
        active_at=case.active_at,
        deadline=case.deadline,
    )


def _latest_checkpoint(checkpoint: Checkpoint, agents_record: UUID | None, records: Readings) -> CheckpointView:
    """An agent resumes from its `data`, which a person's checkpoint must not take away."""
    view, agents = context.view_checkpoint(checkpoint, records), records.fields(agents_record)
    keeps_data = "data" in agents and records.fields(checkpoint.record_id).get("data") is None
    return view.model_copy(update={"data": agents["data"]}) if keeps_data else view


def _handoff_note(handoff: Handoff, records: Readings) -> HandoffNote | None:
    if not (handoff.note_id and (text := records.text(handoff.note_id, "reason"))):
        return None
    return HandoffNote(
        text=text,
        by=handoff.offered_by.name,
        to=handoff.to.name,
        at=handoff.offered_at,
        accepted=handoff.status == HandoffStatus.ACCEPTED,
        record=handoff.note_id,
    )


def _asker(case: Case, other_holder: Actor | None, withheld: int, now: datetime) -> AskerFacts:
    left = math.ceil(((case.lease_expires_at or now) - now).total_seconds())
    return AskerFacts(lease_held_by=name_of(other_holder), lease_seconds_left=left, withheld_records=withheld)


def _attempt_to_show(history: OutcomeHistory, now: datetime) -> Attempt | None:
    def weight(attempt: Attempt) -> tuple[bool, bool, bool, int]:
        status = attempt.status_at(now)
        return status == AttemptStatus.DISPUTED, status in UNSETTLED, status == AttemptStatus.SUCCEEDED, attempt.number

    return max(history.attempts, key=weight, default=None)


def _records_of(histories: Iterable[OutcomeHistory]) -> list[UUID | None]:
    return [
        id
        for history in histories
        for id in (history.outcome.record_id, history.outcome.result_id, *proposals.records_of(history))
    ]


def _outcomes(
    state: CaseState, histories: Sequence[OutcomeHistory], ruling: Ruling, records: Readings, reader: Reader
) -> list[OutcomeView]:
    shown = [attempt.pk for history in histories if (attempt := _attempt_to_show(history, state.now))]
    attempts = view_attempts(_attempts(shown) if shown else [], reader)
    by_outcome = {attempt.outcome: attempt for attempt in attempts.values()}
    return [_outcome(state, history, ruling, records, by_outcome.get(history.outcome.key)) for history in histories]


def _outcome(
    state: CaseState, history: OutcomeHistory, ruling: Ruling, records: Readings, attempt: AttemptView | None
) -> OutcomeView:
    outcome = history.outcome
    facts = ruling.outcome(outcome.key)
    return OutcomeView(
        key=outcome.key,
        description=records.text(outcome.record_id, "description"),
        after=outcome.after,
        status=outcome.status,
        next=ruling.next_for(outcome.key),
        blockers=details(ruling.shown_with(outcome.key) if facts.awaits_attempt or facts.unsettled else []),
        result=records.fields(outcome.result_id).get("result"),
        proposal=proposals.view_proposal(state, history, history.proposal, records) if history.proposal else None,
        attempt=attempt,
        attempt_count=len(history.attempts),
        undo=facts.undo,
        undone_by=undo.undone_by(ruling.case, outcome.key) if facts.undo else None,
    )


def _budget(case: Case, spent: Decimal) -> BudgetView | None:
    if case.budget is None:
        return None
    amounts = {"amount": case.budget, "spent": spent, "remaining": case.budget - min(spent, case.budget)}
    return BudgetView(
        currency=case.currency, **{name: money.format_amount(x, case.currency) for name, x in amounts.items()}
    )
