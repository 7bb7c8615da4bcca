"""Evidence about an attempt: receipts, verifications and observations. None is gated, and none is turned away."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from cases.actions.settlement import Settlement, lock_attempt
from cases.models import Attempt, Observation, Receipt, Verification
from cases.queries.cases import CORRELATION
from cases.queries.hashes import effect_of
from cases.rules import attempts, effects, money, receipts
from cases.rules.attempts import Look
from cases.rules.vocabulary import AttemptStatus, Basis, Kind, Result, Sighting
from core import jobs, keys
from core.db import prepared
from core.db.transactions import action
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS, Role
from retention.models import Record

CLOCK_SKEW = timedelta(minutes=1)
_SIGHTINGS = {True: Sighting.FOUND, False: Sighting.ABSENT, None: Sighting.INCONCLUSIVE}


@dataclass(frozen=True)
class Reported:
    attempt: Attempt
    at: datetime
    # It is the attempt's only report, and was kept with nothing masked, shortened or dropped.
    is_verbatim: bool

    @property
    def remembered(self) -> Attempt:
        return self.attempt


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
) -> Reported:
    """Say what came back. Only the sender may, and may even after losing its lease or its entitlement."""
    with lock_attempt(attempt_id, by, sender_needs_access=False) as settlement:
        if settlement.attempt.sender_id != by.pk:
            raise Forbidden("Only the sender reports on an attempt. Verify it instead.", code="not_the_sender")
        said = {"receipt": receipt, "error": error, "correlation_id": correlation_id, "http_status": http_status}
        is_first = not settlement.attempt.reported
        record = record_report(settlement, supported_result(settlement, result, said), said)
        is_verbatim = is_first and record is not None and record.content == said
        return Reported(settlement.attempt, settlement.locked.now, is_verbatim)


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
    with lock_attempt(attempt_id, by) as settlement:
        look = Look(
            basis=Basis.PERSON if by.has(Role.REVIEWER) else Basis.WORKER,
            sighting=_SIGHTINGS[found],
            began_at=time_of_look(settlement, looked_at),
            says_failed=bool(found) and _says_failed(settlement, observed),
        )
        record_look(settlement, look, evidence=evidence, observed=observed)
        return settlement.attempt


@action
def observe(*, attempt_id: UUID, text: str, by: Actor) -> Attempt:
    """Note the business result. It is not a verification, and moves nothing."""
    by.require(*WORKERS)
    with lock_attempt(attempt_id, by) as settlement:
        locked = settlement.locked
        record = locked.store.keep_evidence(
            "observation", {"text": text}, about=settlement.attempt.revision.own_subjects
        )
        Observation.objects.create(attempt=settlement.attempt, by=by, at=locked.now, record=record)
        settlement.note("attempt.observed", record)
        return settlement.attempt


def time_of_look(settlement: Settlement, looked_at: datetime | None) -> datetime:
    """When a look began, given the time that whoever made it states."""
    attempt, now = settlement.attempt, settlement.locked.now
    if looked_at is None:
        return now
    if looked_at > now + CLOCK_SKEW:
        raise Invalid({"looked_at": "This is in the future. Give the time at which the look began."})
    # An imported attempt is dated by its import, and many clocks give only whole seconds.
    if looked_at < attempt.dispatched_at.replace(microsecond=0) and not attempt.imported:
        message = "This is before the effect was sent, so that look cannot have shown it. Look again."
        raise Invalid({"looked_at": message})
    return min(looked_at, now)


def supported_result(settlement: Settlement, result: Result, said: dict[str, Any]) -> Result:
    """A sender's result, or no response if the destination's answer does not support it."""
    return result if _answer_supports(settlement, result, said) else Result.NO_RESPONSE


def record_report(settlement: Settlement, result: Result, said: dict[str, Any]) -> Record | None:
    """Returns what was kept of `said`."""
    locked, attempt = settlement.locked, settlement.attempt
    # Under every key, since a parked callback is matched by its hash alone.
    lookups = keys.pseudonyms(CORRELATION, said["correlation_id"]) if said.get("correlation_id") else []
    record = locked.store.keep_evidence("receipt", said, lookups=lookups, echoes=attempt.revision.record)
    prepared.insert(Receipt(attempt=attempt, result=result, by=locked.by, at=locked.now, record=record))
    facts = settlement.facts
    declined_before = facts.is_retry and Basis.RECEIPT in facts.accepts and _was_declined(attempt)
    status = attempts.after_report(facts, result, declined_before=declined_before)
    verified = status == AttemptStatus.SUCCEEDED and attempt.status != status
    if verified:
        # The destination is set to take its receipt as proof, or this is a read, whose answer is all there is to see.
        Verification.objects.create(
            attempt=attempt,
            basis=Basis.RECEIPT,
            sighting=Sighting.FOUND,
            at=locked.now,
            looked_at=locked.now,
            by=locked.by,
        )
    attempt.reported = attempts.result_to_keep(facts, result)
    attempt.has_receipt |= result == Result.ACCEPTED
    settlement.move(status, basis=Basis.RECEIPT if verified else None)
    settlement.note("attempt.reported", record, result=result, status=status)
    if lookups or attempt.revision.destination.reads_back:
        jobs.wake("reconciliation")
    return record


def record_look(settlement: Settlement, look: Look, *, evidence: Any, observed: Any = None) -> Verification:
    locked, attempt = settlement.locked, settlement.attempt
    different: tuple[str, ...] = ()
    if look.sighting in (Sighting.FOUND, Sighting.PENDING) and observed is not None:
        effect = effect_of(locked.case, attempt.revision)
        if attempt.status == AttemptStatus.SUCCEEDED:
            # A person may have resolved that it was for another amount, and more word of that is no new dispute.
            effect = replace(effect, amount=attempt.amount, currency=attempt.currency)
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
        by=locked.by,
        at=locked.now,
        record=locked.store.keep_evidence("verification", seen, echoes=attempt.revision.record),
    )
    prepared.insert(verification)
    attempt.has_receipt |= look.sighting == Sighting.PENDING and not verification.discounted
    disputes = status == AttemptStatus.DISPUTED and look.sighting in (Sighting.DIFFERENT, Sighting.SEVERAL)
    booked = settlement.book(_larger_sum(attempt, observed)) if disputes and not verification.discounted else {}
    settlement.move(status, basis=look.basis)
    settlement.note(
        "attempt.verified",
        verification.record,
        sighting=look.sighting,
        basis=look.basis,
        discounted=verification.discounted or None,
        late_seconds=int(look.late_by.total_seconds()) if look.late_by else None,
        status=status,
        **booked,
    )
    return verification


def _answer_supports(settlement: Settlement, result: Result, said: dict[str, Any]) -> bool:
    http_status, receipt = said.get("http_status"), said.get("receipt")
    if result == Result.REJECTED:
        return attempts.is_definite(http_status)
    if result != Result.ACCEPTED:
        return True
    if settlement.attempt.kind == Kind.READ:
        return not receipts.is_tool_error(receipt)
    return (http_status or 0) < 400 and not _says_failed(settlement, receipt)


def _was_declined(attempt: Attempt) -> bool:
    under_its_key = Verification.objects.filter(attempt__outcome=attempt.outcome, attempt__revision=attempt.revision)
    return under_its_key.filter(sighting=Sighting.DECLINED).exists()


def _says_failed(settlement: Settlement, body: Any) -> bool:
    effect = effect_of(settlement.locked.case, settlement.attempt.revision)
    return receipts.says_failed(body, action=effect.action, arguments=effect.arguments, has_amount=bool(effect.amount))


def _larger_sum(attempt: Attempt, observed: Any) -> money.Sum | None:
    """The observed amount, if it is larger. While in dispute, an attempt holds the most that may have moved."""
    if attempt.amount is None:
        return None
    seen = money.observed_sum(observed, money.Sum(attempt.amount, attempt.currency))
    return seen if seen and seen.currency == attempt.currency and seen.amount > attempt.amount else None


def _is_outdated(attempt: Attempt, look: Look) -> bool:
    final = attempt.verifications.filter(sighting__in=[Sighting.FOUND, Sighting.DECLINED], discounted="")
    held = final.exclude(basis=Basis.RECEIPT).order_by("-looked_at").values_list("looked_at", flat=True).first()
    return attempts.is_outdated(look, final_at=held)
