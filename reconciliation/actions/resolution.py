"""A person settles an attempt that evidence alone cannot."""

import math
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from cases.actions.evidence import time_of_look
from cases.actions.settlement import Settlement, lock_attempt
from cases.models import Attempt, Verification
from cases.queries.attempts import sum_found
from cases.rules import money
from cases.rules.blockers import TIME, Code
from cases.rules.money import Sum
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Basis, Sighting
from core.db.transactions import action
from core.errors import Blocked, Conflict, Invalid
from core.models import Actor
from core.rules.roles import Role

_SIGHTINGS = {
    AttemptStatus.SUCCEEDED: Sighting.FOUND,
    AttemptStatus.FAILED: Sighting.ABSENT,
    AttemptStatus.ABANDONED: Sighting.INCONCLUSIVE,
}


@action
def resolve(
    *,
    attempt_id: UUID,
    status: AttemptStatus,
    reason: str,
    by: Actor,
    amount: Decimal | None = None,
    currency: str | None = None,
    looked_at: datetime | None = None,
) -> Attempt:
    """Settle an attempt on a reviewer's word. A success is booked for `amount`, or else for the last amount seen."""
    by.require(Role.REVIEWER)
    with lock_attempt(attempt_id, by) as settlement:
        locked, attempt = settlement.locked, settlement.attempt
        stated = _stated_sum(attempt, status, amount, currency)
        if attempt.status == status and stated in (None, (attempt.amount, attempt.currency)):
            return attempt
        began_at = time_of_look(settlement, looked_at)
        _require_resolvable(settlement, status, began_at)
        to_book = _sum_to_book(attempt, status, stated)
        content: dict[str, Any] = {"evidence": reason}
        if to_book and status == AttemptStatus.SUCCEEDED:
            content["observed"] = {"amount": money.format_amount(*to_book), "currency": to_book.currency}
        record = locked.store.keep_evidence("verification", content, about=attempt.revision.own_subjects)
        Verification.objects.create(
            attempt=attempt,
            basis=Basis.PERSON,
            sighting=_SIGHTINGS[status],
            resolution=status,
            looked_at=began_at,
            by=by,
            at=locked.now,
            record=record,
        )
        booked = settlement.book(to_book)
        settlement.move(status, basis=Basis.PERSON)
        settlement.note("attempt.resolved", record, status=status, **booked)
        return attempt


def _stated_sum(attempt: Attempt, status: AttemptStatus, amount: Decimal | None, currency: str | None) -> Sum | None:
    if amount is None:
        if currency:
            raise Invalid({"amount": "Give an amount with the currency, or leave both out."})
        return None
    if status != AttemptStatus.SUCCEEDED:
        raise Invalid({"amount": "Only an effect that succeeded has an amount. Leave this out."})
    if not amount and attempt.revision.amount:
        raise Invalid({"amount": "Give an amount above zero. If nothing moved, it did not happen."})
    if not (currency := currency or attempt.revision.currency):
        raise Invalid({"currency": "Give the amount's currency, such as USD."})
    return Sum(money.exact(amount, currency), currency)


def _sum_to_book(attempt: Attempt, status: AttemptStatus, stated: Sum | None) -> Sum | None:
    """The amount to book for the attempt. None leaves it unchanged."""
    if status == AttemptStatus.FAILED:
        return attempt.approved_sum
    if status == AttemptStatus.ABANDONED or (to_book := stated or sum_found(attempt)) is None:
        return None
    case = attempt.case
    if case.budget is not None and to_book.currency not in (case.currency, attempt.currency):
        remedy = f"Give what it came to in {case.currency}."
        raise Invalid({"amount": f"{money.format_money(*to_book)} cannot be set against this case's budget. {remedy}"})
    return to_book


def _require_resolvable(settlement: Settlement, status: AttemptStatus, began_at: datetime) -> None:
    facts, now, key = settlement.facts, settlement.locked.now, settlement.attempt.outcome.key
    found_after_all = (facts.status, status) == (AttemptStatus.ABANDONED, AttemptStatus.SUCCEEDED)
    if facts.status not in UNSETTLED and not found_after_all:
        detail = f"This attempt is already {facts.status}. If you saw otherwise, verify it, which opens a dispute."
        raise Conflict(detail, code="already_settled")
    # Its send has not started, and never will once it is settled.
    if settlement.attempt.is_unstarted:
        return
    # Failing allows another send and abandoning frees the slot, so neither may overtake the send itself.
    if status == AttemptStatus.FAILED:
        code, wait_until = Code.EFFECT_UNKNOWN, facts.quiet_until or facts.send_by
    elif status == AttemptStatus.ABANDONED and facts.status == AttemptStatus.IN_FLIGHT:
        code, wait_until = Code.EFFECT_IN_FLIGHT, facts.send_by
    else:
        return
    if now < wait_until:
        seconds = math.ceil((wait_until - now).total_seconds())
        remedy = f"Look again in {seconds} seconds."
        message = f"The send for “{key}” could still arrive."
        raise Blocked([code.blocker(message, outcome=key, remedy=remedy, cleared_by=TIME, retry_after=seconds)])
    if status == AttemptStatus.FAILED and began_at < wait_until:
        raise Invalid({"looked_at": "The send could still have arrived after that. Look again."})
