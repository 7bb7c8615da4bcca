"""How evidence moves an attempt. Each rule closes a sequence of events that ends in a duplicate or a false result."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from cases.rules.vocabulary import PRODUCTION, AttemptStatus, Basis, Kind, Result, Sighting
from core.rules.names import normal_form

# The sightings in which the destination has the effect, or something like it.
PRESENT = (Sighting.FOUND, Sighting.PENDING, Sighting.DIFFERENT, Sighting.SEVERAL)

# The request was turned away before any work began. Any other status may follow a write: 409 and 412 can mean that it
# is already there, 424 that it broke off part of the way, and 499 that a proxy stopped waiting for it.
DEFINITE_STATUSES = frozenset(
    {400, 401, 402, 403, 404, 405, 406, 407, 410, 411, 413, 414, 415, 422, 428, 429, 431, 451}
)

# How long after a success its connector is first asked whether it has failed since.
FIRST_RECHECK = timedelta(minutes=1)

DISCOUNTED = {
    "inconclusive": "It showed nothing either way.",
    "basis": "This destination does not accept verifications on this basis.",
    "no_fields": "A worker's readback must bring the subject, amount or arguments that it saw, in `observed`.",
    "worker_absence": "A worker's readback never establishes absence. A person or a connector must look.",
    "too_early": "It began before the settling time ended, when the send could still have arrived.",
    "no_quiet_period": "The destination declares no settle_seconds, so only a person's look shows absence.",
    "unproven": "The connector has not yet found any effect with these settings, so its 'absent' proves nothing.",
    "says_failed": "What it found says that it failed.",
    "outdated": "It is older than evidence already held.",
}


class Waiver(StrEnum):
    """Why a send that the destination rejected uses up no retry."""

    THROTTLED = "throttled"
    # The destination gives its first answer again for this idempotency key, so only a new revision can succeed.
    KEY_SPENT = "key_spent"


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
    """One check of the destination, to see whether an effect happened."""

    basis: Basis
    sighting: Sighting
    began_at: datetime
    # Whether it brought fields that were compared with the approved ones.
    compared: bool = False
    # False for a connector that has never found anything as it is now set up: a mistyped URL answers 404 to all.
    proven: bool = True
    # The destination's own records, already held, show a later state than this does.
    outdated: bool = False
    # It is offered as a success, but the record that it brought says that it failed.
    says_failed: bool = False
    late_by: timedelta | None = None


def accepted_bases(
    listed: Sequence[str] | None, *, can_read_back: bool, synthetic: bool, environment: str
) -> frozenset[Basis]:
    """The bases on which a verification counts at a destination. `listed` is its `accepts` setting."""
    if listed is None:
        listed = [Basis.CONNECTOR, Basis.CALLBACK, *([] if can_read_back else [Basis.WORKER])]
        listed += [Basis.SYNTHETIC] if synthetic else []
    # A person always counts, or an unknown effect could be left with no way out.
    bases = frozenset(map(Basis, listed)) | {Basis.PERSON}
    return bases - {Basis.SYNTHETIC} if normal_form(environment) == PRODUCTION else bases


def status_at(status: AttemptStatus, *, harmless: bool, send_by: datetime, now: datetime) -> AttemptStatus:
    """The status as of `now`: an attempt still in flight after `send_by` has lapsed, even if no job has saved that.

    `harmless` means that nothing can have changed: the attempt was a read, or its send is known not to have started.
    """
    if status == AttemptStatus.IN_FLIGHT and now >= send_by:
        return AttemptStatus.FAILED if harmless else AttemptStatus.UNKNOWN
    return status


def is_definite(http_status: int | None) -> bool:
    """Whether a rejection with this HTTP status means that nothing happened. With no status, the sender is believed."""
    return http_status is None or http_status in DEFINITE_STATUSES


def after_restore(kind: Kind) -> AttemptStatus:
    """The status of a send that was still queued in the backup, and may have been made since."""
    return AttemptStatus.FAILED if kind == Kind.READ else AttemptStatus.UNKNOWN


def result_to_keep(attempt: AttemptFacts, result: Result) -> Result:
    """The attempt's reported result after this report. A later rejection never hides an unanswered transmission."""
    return Result.NO_RESPONSE if attempt.reported == Result.NO_RESPONSE and result != Result.ACCEPTED else result


def after_report(attempt: AttemptFacts, result: Result, *, declined_before: bool = False) -> AttemptStatus:
    """The status after a sender's report.

    With `declined_before`, an effect under the same idempotency key has failed. The destination may be replaying the
    receipt for that one, so a receipt proves nothing.
    """
    status = attempt.status
    if attempt.is_obsolete:
        return status
    if attempt.kind == Kind.READ:
        return (
            AttemptStatus.SUCCEEDED
            if result == Result.ACCEPTED or status == AttemptStatus.SUCCEEDED
            else AttemptStatus.FAILED
        )
    if result == attempt.reported or status in (AttemptStatus.DISPUTED, AttemptStatus.ABANDONED):
        return status
    if result == Result.ACCEPTED:
        if status in (AttemptStatus.FAILED, AttemptStatus.SUCCEEDED):
            return AttemptStatus.DISPUTED if status == AttemptStatus.FAILED else status
        return (
            AttemptStatus.SUCCEEDED
            if Basis.RECEIPT in attempt.accepts and not declined_before
            else AttemptStatus.ACKNOWLEDGED
        )
    if result == Result.NO_RESPONSE:
        # It failed on this sender's word that nothing happened, and now that word is taken back.
        if status == AttemptStatus.FAILED and attempt.reported in (Result.NOT_SENT, Result.REJECTED):
            return AttemptStatus.DISPUTED
        return AttemptStatus.UNKNOWN if status == AttemptStatus.IN_FLIGHT else status
    if status in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.SUCCEEDED):
        return AttemptStatus.DISPUTED
    # After a transmission that got no answer, a rejection must be answering another one.
    return status if attempt.reported == Result.NO_RESPONSE else AttemptStatus.FAILED


def is_outdated(look: Look, *, final_at: datetime | None) -> bool:
    """Whether a look predates `final_at`, when the effect was last seen finished or declined.

    Times are compared in whole seconds, because that is how callbacks are stamped.
    """
    if final_at is None or look.sighting in (Sighting.ABSENT, Sighting.INCONCLUSIVE):
        return False
    began, held = look.began_at.replace(microsecond=0), final_at.replace(microsecond=0)
    return began <= held if look.sighting == Sighting.PENDING else began < held


def discount(attempt: AttemptFacts, look: Look) -> str:
    """Why a look does not count: a key of `DISCOUNTED`, or nothing if it does."""
    if look.sighting == Sighting.INCONCLUSIVE:
        return "inconclusive"
    # The destination's own word that a success has since failed is always enough to doubt it.
    failed_since = (attempt.status, look.basis, look.sighting) == (
        AttemptStatus.SUCCEEDED,
        Basis.CONNECTOR,
        Sighting.DECLINED,
    )
    if look.basis not in attempt.accepts and not failed_since:
        return "basis"
    if look.outdated:
        return "outdated"
    if look.says_failed:
        return "says_failed"
    if failed_since:
        return ""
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
    """The status after a look at the destination."""
    status, sighting = attempt.status, look.sighting
    if attempt.kind == Kind.READ:
        return status
    present = sighting in PRESENT
    # A failure allows another send, so even a sighting that could not prove success is enough to doubt one.
    if (
        status == AttemptStatus.FAILED
        and present
        and not look.outdated
        and (look.basis != Basis.SYNTHETIC or look.basis in attempt.accepts)
    ):
        return AttemptStatus.DISPUTED
    if status == AttemptStatus.DISPUTED or discount(attempt, look):
        return status
    if sighting == Sighting.FOUND:
        return AttemptStatus.SUCCEEDED
    if sighting == Sighting.PENDING:
        return AttemptStatus.ACKNOWLEDGED if status in (AttemptStatus.IN_FLIGHT, AttemptStatus.UNKNOWN) else status
    if present:
        return AttemptStatus.DISPUTED
    if status in (AttemptStatus.FAILED, AttemptStatus.ABANDONED):
        return status
    return AttemptStatus.DISPUTED if attempt.has_receipt or status == AttemptStatus.SUCCEEDED else AttemptStatus.FAILED
