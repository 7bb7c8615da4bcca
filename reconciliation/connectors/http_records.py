"""Reading an effect's record from a JSON API's answer."""

from datetime import UTC, datetime
from typing import Any

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from cases.rules import effects
from cases.rules.vocabulary import Sighting
from reconciliation.connectors.base import EFFECT_FIELDS, CannotTell, Order, Seen
from reconciliation.connectors.http_settings import Readback, Statuses
from reconciliation.rules import amounts, answers, proof
from reconciliation.rules.answers import Status
from reconciliation.rules.faults import Fault
from reconciliation.rules.minor_units import Exponents, from_minor
from reconciliation.rules.templates import pick

# It takes RFC 3339 with an offset, and Unix time in seconds or milliseconds.
_TIME = TypeAdapter(AwareDatetime)


def why_not_a_record(readback: Readback, answer: dict[str, Any], order: Order, *, was_asked_for: bool) -> Fault | None:
    """Why the answer to a direct look-up is not this effect's record, or None if it is.

    Unless the request named the effect (`was_asked_for`), the record must hold the idempotency key.
    """
    effect, paths = order.effect, readback.fields.values()
    keys = (order.idempotency_key, None) if was_asked_for else (order.idempotency_key,)
    has_fields = effects.compare(effect, answer).telling or any(pick(answer, path) is not None for path in paths)
    if not has_fields and answers.reports_error(answer, effect):
        return Fault.ERROR_ANSWER
    if answer.get("idempotency_key") not in keys:
        return Fault.UNREADABLE
    if has_fields:
        return None
    # A mistyped filter is usually ignored, and then the answer lists other effects.
    if answer.keys().isdisjoint({"id", "idempotency_key"}) and _holds_records(answer):
        return Fault.UNREADABLE
    names_effect = proof.holds(answer, order.idempotency_key) or proof.holds(answer, effect.subject)
    signs_of_a_record = [names_effect, answers.has_identifier(answer), _says_done(readback, answer, order)]
    # An error has a message, and can quote the request or have an identifier of its own.
    return None if sum(signs_of_a_record) > answers.has_message(answer) else Fault.UNREADABLE


def read(readback: Readback, record: dict[str, Any], order: Order, exponents: Exponents | None) -> Seen:
    """Map a record to a readback's result. With `exponents`, the record's amount is in minor units."""
    observed = {name: record[name] for name in EFFECT_FIELDS if name in record}
    for name, path in readback.fields.items():
        observed[name] = pick(record, path)
        if observed[name] is None and order.effect.fields()[name] not in (None, {}):
            raise CannotTell(Fault.UNREADABLE)
    if observed.get("amount") is not None and (exponents is not None or readback.negative_amounts):
        if (amount := amounts.parse(observed["amount"])) is None:
            raise CannotTell(Fault.UNREADABLE)
        amount = amount if exponents is None else from_minor(amount, order.effect.currency, exponents)
        observed["amount"] = f"{-amount if readback.negative_amounts else amount:f}"
    created_at = _parse_time(pick(record, readback.created_field)) if readback.created_field else None
    return Seen(_sighting(readback.status, record, order), observed, record, created_at)


def _sighting(statuses: Statuses | None, record: dict[str, Any], order: Order) -> Sighting:
    if statuses is None:
        if answers.status_of(record, order.effect) == Status.UNKNOWN:
            raise CannotTell(Fault.STATUS_UNDECLARED)
        return Sighting.FOUND
    if not statuses.field:
        return Sighting.FOUND
    if (sighting := _declared_sighting(statuses, record)) is None:
        raise CannotTell(Fault.STATUS_UNDECLARED)
    return sighting


def _declared_sighting(statuses: Statuses, record: dict[str, Any]) -> Sighting | None:
    status = pick(record, statuses.field)
    word = str(status).lower() if isinstance(status, int) else status
    meanings = {
        Sighting.DECLINED: statuses.failed,
        Sighting.PENDING: statuses.pending,
        Sighting.FOUND: statuses.succeeded,
    }
    return next((sighting for sighting, words in meanings.items() if word in words), None)


def _says_done(readback: Readback, answer: dict[str, Any], order: Order) -> bool:
    """Whether its status is done or pending. A bare "failed" may be about the request, so it does not count."""
    if readback.status and readback.status.field:
        return _declared_sighting(readback.status, answer) in (Sighting.FOUND, Sighting.PENDING)
    return answers.status_of(answer, order.effect) in (Status.DONE, Status.PENDING)


def _parse_time(written: Any) -> datetime:
    try:
        return _TIME.validate_python(written).astimezone(UTC)
    except (ValidationError, OverflowError):
        raise CannotTell(Fault.UNREADABLE) from None


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_records, value.values()))
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)
