"""The history that tells an attempt's record from similar effects' records, at a destination that keeps no keys."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import Max, Q

from cases.models import Attempt, Receipt
from cases.queries.hashes import effect_of
from cases.queries.outcome_history import slots_of
from cases.queries.sources import fields_of
from cases.rules.vocabulary import AttemptStatus, Basis, Kind, Sighting
from core.db import clock
from core.rules.names import normalise
from reconciliation.rules.matching import SLOW_CLOCK
from reconciliation.rules.proof import History


def history_of(attempt: Attempt, *, since: datetime) -> History:
    """Only looks made `since` the connector's settings were saved count: a mistyped URL saw nothing too."""
    similar = _similar_attempts(attempt)
    looks = attempt.verifications.filter(basis__in=[Basis.CONNECTOR, Basis.SYNTHETIC], looked_at__gte=since)
    subject = effect_of(attempt.case, attempt.revision).subject
    return History(
        earlier_until=max([attempt.dispatched_at, *(_visible_by(other) + SLOW_CLOCK for other in similar)]),
        absent_at=looks.filter(sighting=Sighting.ABSENT).aggregate(last=Max("looked_at"))["last"],
        receipt_ids=_receipt_ids([attempt]) - _receipt_ids(similar) - {subject},
    )


def _similar_attempts(attempt: Attempt) -> list[Attempt]:
    """Other effects that may have left a record with the same subject and amount."""
    revision = attempt.revision
    slots, subject = slots_of(attempt, attempt.case), normalise(effect_of(attempt.case, revision).subject)
    near = Q(slot__in=slots) | Q(case=attempt.case_id, revision__destination=revision.destination_id)
    others = Attempt.objects.filter(near, kind=Kind.WRITE, revision__amount=revision.amount).exclude(revision=revision)
    return [
        other
        for other in others.exclude(status=AttemptStatus.FAILED).select_related("revision__destination")
        if other.slot in slots or normalise(effect_of(attempt.case, other.revision).subject) == subject
    ]


def _visible_by(other: Attempt) -> datetime:
    """When its record, if it has one, was sure to be visible."""
    if other.status == AttemptStatus.SUCCEEDED and other.basis == Basis.CONNECTOR and other.settled_at:
        return other.settled_at
    return max(filter(None, [other.quiet_until(), other.send_by, other.settled_at or clock.now()]))


def _receipt_ids(attempts: Iterable[Attempt]) -> frozenset[str]:
    receipts = Receipt.objects.filter(attempt__in=attempts, result="accepted").select_related("record")
    return frozenset(filter(None, (fields_of(each.record).get("correlation_id") for each in receipts if each.record)))
