"""Attempts as readers see them, each with all its evidence."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Attempt, Observation, Receipt, Verification
from cases.queries.shapes import AttemptView, ObservationView, ReceiptView, VerificationView
from cases.rules.attempts import DISCOUNTED
from cases.rules.vocabulary import AttemptStatus
from core import clock, prepared
from core.models import Actor
from retention.queries.access import Reader, Readings

Evidence = TypeVar("Evidence", Receipt, Verification, Observation)

# Most attempts lack some kinds of evidence, and asking which costs nothing beside asking the time.
_EVIDENCE_NOW = """
SELECT clock_timestamp(),
       EXISTS (SELECT FROM cases_receipt WHERE attempt_id = %(id)s),
       EXISTS (SELECT FROM cases_verification WHERE attempt_id = %(id)s),
       EXISTS (SELECT FROM cases_observation WHERE attempt_id = %(id)s)
"""
_NEXT_STEPS = {
    AttemptStatus.IN_FLIGHT: "Wait for the sender's report.",
    AttemptStatus.ACKNOWLEDGED: "Read it back from the destination, and verify it.",
    AttemptStatus.UNKNOWN: "Look in the destination, and record what is there. Do not send it again.",
    AttemptStatus.DISPUTED: "A reviewer must weigh the evidence, and resolve it.",
}


def name_of(actor: Actor | None) -> str | None:
    return actor.name if actor else None


def with_details(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    return attempts.select_related("case__owner", "outcome", "revision__destination", "sender")


def view_attempts(
    attempts: Sequence[Attempt], reader: Reader, *, has: Sequence[bool] = (True, True, True)
) -> dict[UUID, AttemptView]:
    """In a fixed number of queries, if `attempts` come from `with_details`. `has` is from `_EVIDENCE_NOW`."""
    if not (ids := [attempt.pk for attempt in attempts]):
        return {}
    has_receipts, has_verifications, has_observations = has
    receipts = _by_attempt(_receipts(ids) if has_receipts else ())
    verifications = _by_attempt(_verifications(ids) if has_verifications else ())
    observations = _by_attempt(_observations(ids) if has_observations else ())
    records = reader.read_many(
        each.record_id for id in ids for each in (*receipts[id], *verifications[id], *observations[id])
    )
    return {
        attempt.pk: _view(
            attempt,
            reader,
            [_receipt(each, records) for each in receipts[attempt.pk]],
            [_verification(each, records) for each in verifications[attempt.pk]],
            [
                ObservationView(text=records.text(each.record_id, "text"), by=name_of(each.by), at=each.at)
                for each in observations[attempt.pk]
            ],
        )
        for attempt in attempts
    }


def view_attempt(attempt: Attempt, reader: Reader) -> AttemptView:
    return view_attempts([attempt], reader)[attempt.pk]


def view_attempt_now(attempt: Attempt, by: Actor) -> AttemptView:
    [(reading, *has)] = prepared.rows(_EVIDENCE_NOW, {"id": attempt.pk})
    return view_attempts([attempt], Reader(by, clock.told_by(reading)), has=has)[attempt.pk]


def _next_step(attempt: Attempt, status: AttemptStatus, now: datetime) -> str | None:
    if status == AttemptStatus.IN_FLIGHT and attempt.brokered:
        return "Casekeep is sending it."
    if attempt.is_left_to_connector(now):
        return "Casekeep is reading it back from the destination. Do not send it again."
    return _NEXT_STEPS.get(status)


@prepared.Query
def _receipts(attempt_ids: list[UUID]) -> QuerySet[Receipt]:
    return Receipt.objects.filter(attempt__any=attempt_ids).select_related("by")


@prepared.Query
def _verifications(attempt_ids: list[UUID]) -> QuerySet[Verification]:
    return Verification.objects.filter(attempt__any=attempt_ids).select_related("by")


@prepared.Query
def _observations(attempt_ids: list[UUID]) -> QuerySet[Observation]:
    return Observation.objects.filter(attempt__any=attempt_ids).select_related("by")


def _by_attempt(evidence: Iterable[Evidence]) -> dict[UUID, list[Evidence]]:
    grouped = defaultdict(list)
    for each in evidence:
        grouped[each.attempt_id].append(each)
    return grouped


def _receipt(receipt: Receipt, records: Readings) -> ReceiptView:
    said = records.fields(receipt.record_id)
    return ReceiptView(
        result=receipt.result,
        receipt=said.get("receipt"),
        error=said.get("error"),
        correlation_id=records.text(receipt.record_id, "correlation_id"),
        masked=records.texts(receipt.record_id, "masked"),
        by=name_of(receipt.by),
        at=receipt.at,
    )


def _verification(verification: Verification, records: Readings) -> VerificationView:
    seen = records.fields(verification.record_id)
    return VerificationView(
        basis=verification.basis,
        sighting=verification.sighting,
        counted=not verification.discounted,
        why_not=DISCOUNTED.get(verification.discounted),
        resolution=verification.resolution or None,
        evidence=seen.get("evidence"),
        observed=seen.get("observed"),
        different=records.texts(verification.record_id, "different"),
        masked=records.texts(verification.record_id, "masked"),
        by=name_of(verification.by),
        looked_at=verification.looked_at,
        late_seconds=int(verification.late_by.total_seconds()) if verification.late_by else None,
        at=verification.at,
    )


def _view(
    attempt: Attempt,
    reader: Reader,
    receipts: list[ReceiptView],
    verifications: list[VerificationView],
    observations: list[ObservationView],
) -> AttemptView:
    def latest(field: str) -> Any:
        return next((value for each in reversed(receipts) if (value := getattr(each, field)) is not None), None)

    status, revision = attempt.status_at(reader.now), attempt.revision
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
        status=status,
        basis=attempt.basis or None,
        next_step=_next_step(attempt, status, reader.now),
        owner=name_of(attempt.case.owner),
        sender=name_of(attempt.sender),
        idempotency_key=str(revision.pk),
        dispatched_at=attempt.dispatched_at,
        send_by=attempt.send_by,
        quiet_until=attempt.quiet_until(),
        settled_at=attempt.settled_at,
        overdue_at=attempt.overdue_at,
        reading_back=attempt.is_left_to_connector(reader.now),
        brokered=attempt.brokered,
        imported=attempt.imported,
        manual=attempt.manual,
        unapproved=attempt.unapproved,
        possible_duplicate=attempt.possible_duplicate,
        correlation_id=latest("correlation_id"),
        receipt=latest("receipt"),
        error=latest("error"),
        masked=[path for each in receipts for path in each.masked],
        receipts=receipts,
        verifications=verifications,
        observations=observations,
    )
