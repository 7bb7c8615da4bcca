"""How evidence moves an attempt. Each rule closes a sequence of events that ends in a duplicate or a false result."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from cases.rules.vocabulary import PRODUCTION, AttemptStatus, Basis, Kind, Result, Sighting

IN_FLIGHT, ACKNOWLEDGED, UNKNOWN, DISPUTED, SUCCEEDED, FAILED, ABANDONED = AttemptStatus

DISCOUNTED = {
    "inconclusive": "It showed nothing either way.",
    "basis": "This destination does not accept verifications on this basis.",
    "no_fields": "A worker's readback must bring the subject, amount or arguments that it saw, in `observed`.",
    "worker_absence": "A worker's readback never establishes absence. A person or a connector must look.",
    "too_early": "It began before the quiet period ended, when the send could still have arrived.",
    "no_quiet_period": "The destination declares no settle_seconds, so only a person's look shows absence.",
    "unproven": "The connector has not yet found any effect with these settings, so its 'absent' proves nothing.",
    "outdated": "It is older than evidence already held.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class AttemptFacts:
    status: AttemptStatus
    kind: Kind
    send_by: datetime
    quiet_until: datetime | None
    reported: Result | None
    has_receipt: bool
    settled_at: datetime | None
    accepts: frozenset[Basis]
    # An earlier attempt carried the same idempotency key.
    is_retry: bool = False
    # A read whose outcome now asks for something else, which a late answer must not finish.
    is_obsolete: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class Look:
    basis: Basis
    sighting: Sighting
    began_at: datetime
    # Whether it brought fields that were compared with the approved ones.
    compared: bool = False
    # False for a connector that has never found anything as it is now set up: a mistyped URL answers 404 to all.
    proven: bool = True
    # The destination's own records, already held, show a later state than this does.
    outdated: bool = False
    late_by: timedelta | None = None


def accepted_bases(
    listed: Sequence[str] | None, *, can_read_back: bool, synthetic: bool, environment: str
) -> frozenset[Basis]:
    if listed is None:
        listed = [Basis.CONNECTOR, Basis.CALLBACK, *([] if can_read_back else [Basis.WORKER])]
        listed += [Basis.SYNTHETIC] if synthetic else []
    # A person always counts, or an unknown effect could be left with no way out.
    bases = frozenset(map(Basis, listed)) | {Basis.PERSON}
    return bases - {Basis.SYNTHETIC} if environment == PRODUCTION else bases


def status_at(status: AttemptStatus, *, harmless: bool, send_by: datetime, now: datetime) -> AttemptStatus:
    """Silence past `send_by` is true on read, whether or not a job has written it down.

    It is harmless if nothing can have changed: the attempt was a read, or its send is known not to have started.
    """
    if status == IN_FLIGHT and now >= send_by:
        return FAILED if harmless else UNKNOWN
    return status


def is_definite(http_status: int | None) -> bool:
    """Whether a rejection with this status means that nothing happened. A 409 may mean that it already has."""
    return http_status is None or (http_status < 500 and http_status not in (408, 409))


def after_report(attempt: AttemptFacts, result: Result) -> AttemptStatus:
    status = attempt.status
    if attempt.is_obsolete:
        return status
    if attempt.kind == Kind.READ:
        return SUCCEEDED if result == Result.ACCEPTED or status == SUCCEEDED else FAILED
    if result == attempt.reported or status in (DISPUTED, ABANDONED):
        return status
    if result == Result.ACCEPTED:
        if status in (FAILED, SUCCEEDED):
            return DISPUTED if status == FAILED else status
        return SUCCEEDED if Basis.RECEIPT in attempt.accepts else ACKNOWLEDGED
    if result == Result.NO_RESPONSE:
        # It failed on this sender's word that nothing happened, and now that word is taken back.
        if status == FAILED and attempt.reported in (Result.NOT_SENT, Result.REJECTED):
            return DISPUTED
        return UNKNOWN if status == IN_FLIGHT else status
    if status in (ACKNOWLEDGED, SUCCEEDED):
        return DISPUTED
    # After a transmission that got no answer, a rejection must be answering another one.
    return status if attempt.reported == Result.NO_RESPONSE else FAILED


def is_outdated(look: Look, *, final_at: datetime | None) -> bool:
    """`final_at` is when the effect was last seen finished or declined. Callbacks are stamped in whole seconds."""
    if final_at is None or look.sighting in (Sighting.ABSENT, Sighting.INCONCLUSIVE):
        return False
    began, held = look.began_at.replace(microsecond=0), final_at.replace(microsecond=0)
    return began <= held if look.sighting == Sighting.PENDING else began < held


def discount(attempt: AttemptFacts, look: Look) -> str:
    """Why a look does not count: a key of `DISCOUNTED`, or nothing if it does."""
    if look.sighting == Sighting.INCONCLUSIVE:
        return "inconclusive"
    if look.basis not in attempt.accepts:
        return "basis"
    if look.outdated:
        return "outdated"
    if look.basis == Basis.WORKER:
        if look.sighting in (Sighting.ABSENT, Sighting.DECLINED):
            return "worker_absence"
        return "" if look.compared else "no_fields"
    # What was declined under a retry's key may be the earlier attempt, so it shows no more than absence does.
    if look.sighting != Sighting.ABSENT and not (look.sighting == Sighting.DECLINED and attempt.is_retry):
        return ""
    if attempt.quiet_until is None and look.basis != Basis.PERSON:
        return "no_quiet_period"
    if look.began_at < (attempt.quiet_until or attempt.send_by):
        return "too_early"
    if attempt.settled_at and look.began_at < attempt.settled_at:
        return "outdated"
    return "" if look.proven else "unproven"


def after_look(attempt: AttemptFacts, look: Look) -> AttemptStatus:
    status, sighting = attempt.status, look.sighting
    if attempt.kind == Kind.READ:
        return status
    present = sighting in (Sighting.FOUND, Sighting.PENDING, Sighting.DIFFERENT, Sighting.SEVERAL)
    # A failure allows another send, so even a sighting that could not prove success is enough to doubt one.
    if (
        status == FAILED
        and present
        and not look.outdated
        and (look.basis != Basis.SYNTHETIC or look.basis in attempt.accepts)
    ):
        return DISPUTED
    if status == DISPUTED or discount(attempt, look):
        return status
    if sighting == Sighting.FOUND:
        return SUCCEEDED
    if sighting == Sighting.PENDING:
        return ACKNOWLEDGED if status in (IN_FLIGHT, UNKNOWN) else status
    if present:
        return DISPUTED
    if status in (FAILED, ABANDONED):
        return status
    return DISPUTED if attempt.has_receipt or status == SUCCEEDED else FAILED
