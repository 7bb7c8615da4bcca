"""The recovery record: enough to take a case up without its transcript."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Case, Checkpoint, Conflict, Refusal
from cases.queries import context, proposals
from cases.queries.attempts import name_of, view_attempts, with_details
from cases.queries.lines import Line
from cases.queries.shapes import AttemptView, BudgetView, CaseSummary, OutcomeView, RecoveryRecord
from cases.queries.standing import Standing
from cases.rules import money
from cases.rules.facts import AskerFacts
from cases.rules.gate import Ruling
from cases.rules.vocabulary import UNSETTLED, AttemptStatus
from core import prepared
from core.api.problems import BlockerDetails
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
    case: Case, by: Actor, now: datetime, *, ignore_lease: bool = False, logged: bool = True
) -> tuple[RecoveryRecord, Ruling]:
    """The record as `by` may see it, in a fixed number of queries. The caller has checked their access to the case."""
    reader, standing = Reader(by, now, logged), Standing(case, now)
    lines = list(standing.lines.values())
    checkpoint = _checkpoint.first(case.pk, case.checkpoint_count)
    findings = context.findings_of(case)
    conflicts = _conflicts(case.pk)
    refusals = _refusals(case.pk)
    records = reader.read_many(
        [
            *(case.task_id, case.citing_id, case.ending_id, checkpoint.record_id if checkpoint else None),
            *(id for line in lines for id in (line.outcome.record_id, line.outcome.result_id)),
            *(id for line in lines for id in proposals.records_of(line)),
            *(finding.record_id for finding in findings),
            *(id for conflict in conflicts for id in (conflict.record_id, conflict.decision_id)),
            *(refusal.reason_id for refusal in refusals),
        ]
    )
    kept, withheld = context.read_context(case, reader)
    withheld += sum(reading.withheld == Withheld.PURPOSE for reading in records.values())
    holder = None if standing.facts.sealed else case.leased_to(now)
    ruling = standing.ruling(_asker(case, None if ignore_lease or holder == by else holder, withheld, now))

    shown = [attempt.pk for line in lines if (attempt := _attempt_to_show(line, now))]
    attempts = view_attempts(_attempts(shown) if shown else [], reader)
    by_outcome = {attempt.outcome: attempt for attempt in attempts.values()}
    citations = standing.sources.citations if records.fields(case.citing_id) else []
    record = RecoveryRecord(
        **dict(_summary(case, records)),
        as_of=now,
        verdict=ruling.verdict,
        blockers=details(ruling.blockers),
        target=records.text(case.task_id, "target"),
        subjects=records.texts(case.task_id, "subjects"),
        purposes=case.folder.purposes,
        policy_version=case.workflow.version,
        checkpoint=context.view_checkpoint(checkpoint, records) if checkpoint else None,
        outcomes=[_outcome(standing, line, ruling, records, by_outcome.get(line.outcome.key)) for line in lines],
        sources=[context.view_source(citation, now) for citation in citations],
        findings=[context.view_finding(finding, records) for finding in findings],
        conflicts=[context.view_conflict(conflict, findings, records) for conflict in conflicts],
        refusals=[proposals.view_refusal(refusal, records, now) for refusal in refusals],
        context=kept,
        budget=_budget(case, standing.facts.spent),
        spent={currency: money.written(amount, currency) for currency, amount in standing.spent.items()},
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
    return record, ruling


@prepared.Query
def _checkpoint(case_id: UUID, number: int) -> QuerySet[Checkpoint]:
    return Checkpoint.objects.filter(case=case_id, number=number).select_related("by")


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


def _asker(case: Case, rival: Actor | None, withheld: int, now: datetime) -> AskerFacts:
    left = math.ceil(((case.lease_expires_at or now) - now).total_seconds())
    return AskerFacts(lease_held_by=name_of(rival), lease_seconds_left=left, withheld_records=withheld)


def _attempt_to_show(line: Line, now: datetime) -> Attempt | None:
    def weight(attempt: Attempt) -> tuple[bool, bool, bool, int]:
        status = attempt.status_at(now)
        return status == AttemptStatus.DISPUTED, status in UNSETTLED, status == AttemptStatus.SUCCEEDED, attempt.number

    return max(line.attempts, key=weight, default=None)


def _outcome(
    standing: Standing, line: Line, ruling: Ruling, records: Readings, attempt: AttemptView | None
) -> OutcomeView:
    outcome = line.outcome
    facts = ruling.outcome(outcome.key)
    return OutcomeView(
        key=outcome.key,
        description=records.text(outcome.record_id, "description"),
        after=outcome.after,
        status=outcome.status,
        next=ruling.next_for(outcome.key),
        blockers=details(ruling.against_dispatch(outcome.key) if facts.awaits_attempt or facts.unsettled else []),
        result=records.fields(outcome.result_id).get("result"),
        proposal=proposals.view_proposal(standing, line, line.proposal, records) if line.proposal else None,
        attempt=attempt,
        attempt_count=len(line.attempts),
    )


def _budget(case: Case, spent: Decimal) -> BudgetView | None:
    if case.budget is None:
        return None
    amounts = {"amount": case.budget, "spent": spent, "remaining": case.budget - min(spent, case.budget)}
    return BudgetView(currency=case.currency, **{name: money.written(x, case.currency) for name, x in amounts.items()})
