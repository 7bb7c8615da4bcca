"""Evidence about an attempt: receipts, verifications and observations. None is gated, and none is turned away."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from cases.actions.settlement import Settlement, settling
from cases.models import Attempt, Observation, Receipt, Verification
from cases.queries.cases import CORRELATION
from cases.queries.lines import effect_of
from cases.rules import attempts, effects
from cases.rules.attempts import Look
from cases.rules.vocabulary import AttemptStatus, Basis, Result, Sighting
from core import jobs, keys, prepared
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS, Role
from core.transactions import action

CLOCK_SKEW = timedelta(minutes=1)
_SIGHTINGS = {True: Sighting.FOUND, False: Sighting.ABSENT, None: Sighting.INCONCLUSIVE}


@action
def report(
    *,
    attempt_id: UUID,
    result: Result,
    by: Actor,
    receipt: Any = None,
    error: Any = None,
    correlation_id: str | None = None,
    http_status: int | None = None,
) -> Attempt:
    """Say what came back. Only the sender may, and may even after losing its lease or its entitlement."""
    with settling(attempt_id, by, sender_needs_access=False) as settlement:
        if settlement.attempt.sender_id != by.pk:
            raise Forbidden("Only the sender reports on an attempt. Verify it instead.", code="not_the_sender")
        if result == Result.REJECTED and not attempts.is_definite(http_status):
            result = Result.NO_RESPONSE
        said = {"receipt": receipt, "error": error, "correlation_id": correlation_id, "http_status": http_status}
        record_report(settlement, result, said)
        return settlement.attempt


@action
def verify(
    *,
    attempt_id: UUID,
    found: bool | None,
    evidence: Any,
    by: Actor,
    observed: Any = None,
    looked_at: datetime | None = None,
) -> Attempt:
    """Say what a look at the destination showed. Its basis follows from who looked."""
    by.require(*WORKERS)
    with settling(attempt_id, by) as settlement:
        now = settlement.turn.now
        if looked_at and looked_at > now + CLOCK_SKEW:
            raise Invalid({"looked_at": "This is in the future. Give the time at which the look began."})
        basis = Basis.PERSON if by.has(Role.REVIEWER) else Basis.WORKER
        look = Look(basis=basis, sighting=_SIGHTINGS[found], began_at=min(looked_at or now, now))
        record_look(settlement, look, evidence=evidence, observed=observed)
        return settlement.attempt


@action
def observe(*, attempt_id: UUID, text: str, by: Actor) -> Attempt:
    """Note the business result. It is not a verification, and moves nothing."""
    by.require(*WORKERS)
    with settling(attempt_id, by) as settlement:
        turn = settlement.turn
        record = turn.store.keep_evidence("observation", {"text": text})
        Observation.objects.create(attempt=settlement.attempt, by=by, at=turn.now, record=record)
        settlement.note("attempt.observed", record)
        return settlement.attempt


def record_report(settlement: Settlement, result: Result, said: dict[str, Any]) -> None:
    turn, attempt = settlement.turn, settlement.attempt
    # Under every key, since a parked callback is matched by its hash alone.
    lookups = keys.pseudonyms(CORRELATION, said["correlation_id"]) if said.get("correlation_id") else []
    record = turn.store.keep_evidence("receipt", said, lookups=lookups, echoes=attempt.revision.record)
    prepared.insert(Receipt(attempt=attempt, result=result, by=turn.by, at=turn.now, record=record))
    status = attempts.after_report(settlement.facts, result)
    verified = status == AttemptStatus.SUCCEEDED and attempt.status != status
    if verified:
        # The destination is set to take its receipt as proof, or this is a read, whose answer is all there is to see.
        Verification.objects.create(
            attempt=attempt, basis=Basis.RECEIPT, sighting=Sighting.FOUND, at=turn.now, looked_at=turn.now, by=turn.by
        )
    # An unanswered transmission is never forgotten, however many rejections follow it.
    if attempt.reported != Result.NO_RESPONSE or result == Result.ACCEPTED:
        attempt.reported = result
    attempt.has_receipt |= result == Result.ACCEPTED
    settlement.move(status, basis=Basis.RECEIPT if verified else None)
    settlement.note("attempt.reported", record, result=result, status=status)
    if lookups or attempt.revision.destination.reads_back:
        jobs.wake("reconciliation")


def record_look(settlement: Settlement, look: Look, *, evidence: Any, observed: Any = None) -> Verification:
    turn, attempt = settlement.turn, settlement.attempt
    different: tuple[str, ...] = ()
    if look.sighting in (Sighting.FOUND, Sighting.PENDING) and observed is not None:
        effect = effect_of(turn.case, attempt.revision)
        # Its pin keeps the approved fields for as long as it is unsettled. After that they may be gone.
        if attempt.revision.record.body is not None:
            comparison = effects.compare(effect, observed)
            different = comparison.different
            sighting = Sighting.DIFFERENT if different else look.sighting
            look = replace(look, sighting=sighting, compared=comparison.telling or bool(different))
    if look.basis in (Basis.CONNECTOR, Basis.CALLBACK, Basis.SYNTHETIC):
        look = replace(look, outdated=_is_outdated(attempt, look))
    facts = settlement.facts
    status = attempts.after_look(facts, look)
    seen = {"evidence": evidence, "observed": observed, "different": list(different)}
    verification = Verification(
        attempt=attempt,
        basis=look.basis,
        sighting=look.sighting,
        discounted=attempts.discount(facts, look),
        looked_at=look.began_at,
        late_by=look.late_by,
        by=turn.by,
        at=turn.now,
        record=turn.store.keep_evidence("verification", seen, echoes=attempt.revision.record),
    )
    prepared.insert(verification)
    attempt.has_receipt |= look.sighting == Sighting.PENDING and not verification.discounted
    settlement.move(status, basis=look.basis)
    settlement.note(
        "attempt.verified",
        verification.record,
        sighting=look.sighting,
        basis=look.basis,
        discounted=verification.discounted or None,
        late_seconds=int(look.late_by.total_seconds()) if look.late_by else None,
        status=status,
    )
    return verification


def _is_outdated(attempt: Attempt, look: Look) -> bool:
    final = attempt.verifications.filter(sighting__in=[Sighting.FOUND, Sighting.DECLINED], discounted="")
    held = final.exclude(basis=Basis.RECEIPT).order_by("-looked_at").values_list("looked_at", flat=True).first()
    return attempts.is_outdated(look, final_at=held)
