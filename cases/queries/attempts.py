"""Attempts as readers see them, each with all its evidence."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Case
from cases.queries.case_state import can_review
from cases.queries.schemas import AttemptView, ObservationView, ReceiptView, VerificationView
from cases.queries.sources import fields_of
from cases.rules import money
from cases.rules.attempts import DISCOUNTED, PRESENT
from cases.rules.vocabulary import AttemptStatus, Basis, Sighting
from core.db import prepared
from core.models import Actor
from retention.queries.access import Reader, Readings

_EVIDENCE = """
SELECT kind, attempt_id, record_id, actor.name, at, result, basis, discounted, resolution, looked_at, late_by FROM (
    SELECT 'verification' AS kind, attempt_id, record_id, by_id, at,
           sighting AS result, basis, discounted, resolution, looked_at, late_by FROM cases_verification
    UNION ALL
    SELECT 'receipt', attempt_id, record_id, by_id, at, result, '', '', '', NULL, NULL FROM cases_receipt
    UNION ALL
    SELECT 'observation', attempt_id, record_id, by_id, at, '', '', '', '', NULL, NULL FROM cases_observation
) evidence LEFT JOIN core_actor actor ON actor.id = by_id
WHERE attempt_id = ANY(%s) ORDER BY at
"""
_NEXT_STEPS = {
    AttemptStatus.IN_FLIGHT: "Wait for the sender's report.",
    AttemptStatus.ACKNOWLEDGED: "Read it back from the destination, and verify it.",
    AttemptStatus.UNKNOWN: "Look in the destination, and record what is there. Do not send it again.",
    AttemptStatus.DISPUTED: "A reviewer must weigh the evidence, and resolve it.",
}


class _Evidence(NamedTuple):
    """A row of `_EVIDENCE`: a receipt, a verification or an observation."""

    kind: str
    attempt_id: UUID
    record_id: UUID | None
    by: str | None
    at: datetime
    # A receipt's result, or a verification's sighting. The fields below are a verification's alone.
    result: str
    basis: str
    discounted: str
    resolution: str
    looked_at: datetime | None
    late_by: timedelta | None


def name_of(actor: Actor | None) -> str | None:
    return actor.name if actor else None


def acting_owner(case: Case) -> Actor | None:
    """Its owner, if they can still review it. Otherwise its effects are any reviewer's to settle."""
    return case.owner if can_review(case.owner, case) else None


def with_details(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    return attempts.select_related("case__owner", "case__folder__scope", "outcome", "revision__destination", "sender")


def view_attempts(attempts: Sequence[Attempt], reader: Reader) -> dict[UUID, AttemptView]:
    """Views by attempt ID. It takes a fixed number of queries, if `attempts` come from `with_details`."""
    if not attempts:
        return {}
    evidence: dict[UUID, list[_Evidence]] = {attempt.pk: [] for attempt in attempts}
    for row in map(_Evidence._make, prepared.rows(_EVIDENCE, [list(evidence)])):
        evidence[row.attempt_id].append(row)
    records = reader.read_many(row.record_id for rows in evidence.values() for row in rows)
    return {attempt.pk: _view(attempt, evidence[attempt.pk], records, reader.now) for attempt in attempts}


def view_attempt(attempt: Attempt, reader: Reader) -> AttemptView:
    return view_attempts([attempt], reader)[attempt.pk]


def view_without_evidence(attempt: Attempt, now: datetime) -> AttemptView:
    """It holds no content, so it takes no reader and is no read."""
    return _view(attempt, [], Readings(), now)


def sum_found(attempt: Attempt) -> money.Sum | None:
    """How much moved, if it happened: what the latest look that counted says, or else what the attempt holds."""
    if attempt.amount is None:
        return None
    held = money.Sum(attempt.amount, attempt.currency)
    looks = attempt.verifications.filter(sighting__in=PRESENT, discounted="").select_related("record")
    # A worker that sees what it expected does not outweigh whoever saw otherwise.
    for look in looks.exclude(basis=Basis.WORKER, sighting=Sighting.FOUND).order_by("-at").iterator():
        observed = fields_of(look.record).get("observed") if look.record else None
        if seen := money.observed_sum(observed, attempt.approved_sum or held):
            return seen
    return held


def _next_step(attempt: Attempt, status: AttemptStatus, now: datetime) -> str | None:
    if attempt.is_postponed(now):
        return "The destination asked Casekeep to slow down, so this waits. Casekeep will then send it."
    if status == AttemptStatus.FAILED and attempt.spent_its_key:
        return "The destination gives the same answer to every retry. Propose it again, which gives it a new key."
    if status == AttemptStatus.FAILED and not attempt.uses_a_retry:
        why = "The destination asked Casekeep to slow down" if attempt.waiver else "Casekeep never began to send it"
        return f"{why}, so nothing happened and no retry was used."
    if status == AttemptStatus.IN_FLIGHT and attempt.brokered:
        return "Casekeep is sending it."
    if attempt.is_left_to_connector(now):
        return "Casekeep is reading it back from the destination. Do not send it again."
    return _NEXT_STEPS.get(status)


def _receipt(receipt: _Evidence, records: Readings) -> ReceiptView:
    said = records.fields(receipt.record_id)
    return ReceiptView(
        result=receipt.result,
        receipt=said.get("receipt"),
        error=said.get("error"),
        correlation_id=records.text(receipt.record_id, "correlation_id"),
        masked=records.texts(receipt.record_id, "masked"),
        by=receipt.by,
        at=receipt.at,
    )


def _verification(verification: _Evidence, records: Readings) -> VerificationView:
    seen = records.fields(verification.record_id)
    return VerificationView(
        basis=verification.basis,
        sighting=verification.result,
        counted=not verification.discounted,
        why_not=DISCOUNTED.get(verification.discounted),
        resolution=verification.resolution or None,
        evidence=seen.get("evidence"),
        observed=seen.get("observed"),
        different=records.texts(verification.record_id, "different"),
        masked=records.texts(verification.record_id, "masked"),
        by=verification.by,
        looked_at=verification.looked_at,
        late_seconds=int(verification.late_by.total_seconds()) if verification.late_by else None,
        at=verification.at,
    )


def _view(attempt: Attempt, evidence: list[_Evidence], records: Readings, now: datetime) -> AttemptView:
    receipts = [_receipt(row, records) for row in evidence if row.kind == "receipt"]

    def latest(field: str) -> Any:
        return next((value for each in reversed(receipts) if (value := getattr(each, field)) is not None), None)

    status, revision = attempt.status_at(now), attempt.revision
    return AttemptView(
        id=attempt.pk,
        case=attempt.case_id,
        outcome=attempt.outcome.key,
        proposal=revision.proposal_id,
        revision=revision.number,
        number=attempt.number,
        kind=attempt.kind,
        action=revision.action,
        destination=revision.destination_id,
        amount=None if attempt.amount is None else money.format_amount(attempt.amount, attempt.currency),
        currency=attempt.currency or None,
        approved_amount=None if revision.amount is None else money.format_amount(revision.amount, revision.currency),
        approved_currency=revision.currency or None,
        amount_differs=attempt.amount_differs,
        status=status,
        basis=attempt.basis or None,
        next_step=_next_step(attempt, status, now),
        owner=name_of(acting_owner(attempt.case)),
        sender=name_of(attempt.sender),
        idempotency_key=str(revision.pk),
        dispatched_at=attempt.dispatched_at,
        send_by=attempt.send_by,
        postponed_until=attempt.postponed_until if attempt.is_postponed(now) else None,
        quiet_until=attempt.quiet_until(),
        settled_at=attempt.settled_at,
        overdue_at=attempt.overdue_at,
        reading_back=attempt.is_left_to_connector(now),
        brokered=attempt.brokered,
        imported=attempt.imported,
        manual=attempt.manual,
        unapproved=attempt.unapproved,
        would_block=attempt.would_block,
        possible_duplicate=attempt.possible_duplicate,
        correlation_id=latest("correlation_id"),
        receipt=latest("receipt"),
        error=latest("error"),
        masked=[path for each in receipts for path in each.masked],
        receipts=receipts,
        verifications=[_verification(row, records) for row in evidence if row.kind == "verification"],
        observations=[
            ObservationView(text=records.text(row.record_id, "text"), by=row.by, at=row.at)
            for row in evidence
            if row.kind == "observation"
        ],
    )
