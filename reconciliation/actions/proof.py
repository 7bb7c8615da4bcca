"""The proof that a connector's answer needs before it counts. Every connector's readback passes through here.

"Absent" needs a fresh answer, a search that reached its end, and settings that have found some effect.
"Found" needs a fresh answer, and a record that is this effect's and does not say that it failed.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any
from uuid import uuid4

from cases.models import Attempt
from cases.rules.vocabulary import Sighting
from core.outbound import Answer
from reconciliation.actions import calls, rechecks
from reconciliation.connectors.base import CannotTell, Connector, Order, Seen
from reconciliation.models import Connection
from reconciliation.queries.connections import connector_of, known_effects, missing_setting, order_for
from reconciliation.queries.history import history_of
from reconciliation.rules import amounts, answers, proof
from reconciliation.rules.answers import Status
from reconciliation.rules.faults import Fault
from reconciliation.rules.templates import pick


def look_for(attempt: Attempt, connection: Connection) -> Seen:
    """Read an attempt back, and return the result only if it is proved. Otherwise raise `CannotTell`."""
    order = order_for(attempt)
    with calls.recording_health(connection):
        seen = _read(connection, order)
        if seen.sighting != Sighting.ABSENT:
            if (error := _key_error(connection, order, seen)) and not _is_new(attempt, connection, order, seen):
                raise error
            _mark_proven(connection)
    if not connection.proven and not _find_known_effect(connection):
        calls.record_read(connection, Fault.UNPROVEN)
    return replace(seen, evidence=calls.scrubbed(connection, seen.evidence))


def try_settings(connection: Connection) -> None:
    """Run the connector's own check, the negative control, and a look for a known effect. Its health has the result."""
    with suppress(CannotTell):
        with calls.recording_health(connection):
            calls.call(connection, lambda connector: connector.check())
            _try_control(connection)
        if not connection.proven:
            _find_known_effect(connection)


def _try_control(connection: Connection) -> None:
    """The negative control: a look-up by a key that was never sent must find nothing."""
    connector = connector_of(connection)
    # Ask about a real subject, which shows up a destination that ignores the key.
    known = known_effects(connection.pk) if "idempotency_key" in connector.looks_up_by else []
    try:
        control_result = _read_unchecked(connection, _with_new_key(known[0] if known else connector.probe))[0]
    except CannotTell as error:
        # A connector may be unable to look for a made-up effect, and its own check has passed.
        if error.fault.is_transient or error.fault == Fault.ERROR_ANSWER:
            raise
        return
    if control_result.sighting != Sighting.ABSENT:
        _record_control(connection, passed=False)
        raise CannotTell(Fault.FINDS_ANY_KEY)


def _read(connection: Connection, order: Order) -> Seen:
    """One readback, with the checks that do not depend on which effect the record belongs to."""
    connector = connector_of(connection)
    seen, http_answers = _read_unchecked(connection, order)
    # A declined record allows another send as absence does, and its successful retry may be on a later page.
    if seen.sighting in (Sighting.ABSENT, Sighting.DECLINED) and not _is_complete_search(connector, seen, http_answers):
        raise CannotTell(connector.missing_setting or Fault.UNFINISHED_SEARCH)
    if seen.sighting in (Sighting.FOUND, Sighting.PENDING) and not connector.reads_status:
        seen = _check_record_status(seen, order)
    if seen.observed and "amount" in seen.observed:
        seen = replace(seen, observed=seen.observed | {"amount": amounts.without_float_error(seen.observed["amount"])})
    return seen


def _is_complete_search(connector: Connector[Any], seen: Seen, http_answers: list[Answer]) -> bool:
    """Whether the search reached its end. A direct look-up has no pages: it answers "not found", or the record."""
    if connector.reads_every_page or connector.missing_setting or not http_answers:
        return connector.reads_every_page
    if seen.sighting == Sighting.ABSENT:
        return http_answers[-1].status in (404, 410)
    return isinstance(seen.evidence, dict) and http_answers[-1].json() == seen.evidence


def _check_record_status(seen: Seen, order: Order) -> Seen:
    if (status := answers.status_of(seen.evidence, order.effect)) == Status.FAILED:
        raise CannotTell(Fault.STATUS_UNDECLARED)
    if answers.reports_error(seen.evidence, order.effect):
        raise CannotTell(Fault.ERROR_ANSWER)
    return replace(seen, sighting=Sighting.PENDING) if status == Status.PENDING else seen


def _key_error(connection: Connection, order: Order, seen: Seen) -> CannotTell | None:
    """Why the idempotency key does not tie this record to the effect, or None if it does."""
    holds_key = proof.holds(seen.evidence, order.idempotency_key)
    if "idempotency_key" not in connector_of(connection).looks_up_by:
        return None if holds_key else CannotTell(Fault.NO_KEY)
    holds_fields = proof.holds_approved_fields(order.effect, seen.observed)
    # A destination can change after it has passed, so repeat the control if the record alone shows nothing.
    if connection.passed_control and (holds_key or holds_fields):
        return None
    control = _with_new_key(order)
    try:
        control_result = _read_unchecked(connection, control)[0]
    except CannotTell as error:
        return None if holds_key and (holds_fields or not error.fault.is_transient) else error
    _record_control(connection, passed=control_result.sighting == Sighting.ABSENT)
    if connection.passed_control:
        return None
    # A key that is only an echo of the request is not held by any record.
    is_held = holds_key and not proof.holds(control_result.evidence, control.idempotency_key)
    return None if is_held else CannotTell(Fault.FINDS_ANY_KEY)


def _is_new(attempt: Attempt, connection: Connection, order: Order, seen: Seen) -> bool:
    """For a destination that keeps no keys: whether the record is of this effect, and cannot be an earlier one's."""
    if not _fits_without_key(connection, order, seen):
        return False
    history = history_of(attempt, since=connection.configured_at)
    is_in_receipt = seen.created_at is None and seen.correlation_id in history.receipt_ids
    return is_in_receipt or proof.is_new(history, created_at=seen.created_at)


def _fits_without_key(connection: Connection, order: Order, seen: Seen) -> bool:
    asked = connector_of(connection).looks_up_by
    # A destination that ignores the key in a request may ignore its subject too.
    fits = proof.holds_approved_fields(order.effect, seen.observed, asked=() if "idempotency_key" in asked else asked)
    return fits and pick(seen.evidence, "idempotency_key") is None


def _read_unchecked(connection: Connection, order: Order) -> tuple[Seen, list[Answer]]:
    """The connector's own result, before any check for proof."""
    seen, http_answers = calls.call(connection, lambda connector: connector.read_back(order))
    if seen.sighting == Sighting.INCONCLUSIVE:
        raise CannotTell(Fault.UNREADABLE)
    return seen, http_answers


def _record_control(connection: Connection, *, passed: bool) -> None:
    connection.passed_control = passed
    calls.same_settings(connection).update(passed_control=passed)


def _with_new_key(order: Order) -> Order:
    return replace(order, idempotency_key=str(uuid4()))


def _find_known_effect(connection: Connection) -> bool:
    """Try to prove the settings by finding an effect that is known to have happened."""
    for order in known_effects(connection.pk):
        try:
            seen = _read(connection, order)
        except CannotTell as error:
            if error.fault.is_transient:
                calls.record_error(connection, error)
                break
            continue
        if seen.sighting == Sighting.ABSENT:
            continue
        is_keyless = "idempotency_key" not in connector_of(connection).looks_up_by
        if (is_keyless and _fits_without_key(connection, order, seen)) or not _key_error(connection, order, seen):
            _mark_proven(connection)
            break
    return connection.proven


def _mark_proven(connection: Connection) -> None:
    if connection.proven and not connection.fault:
        return
    changed = calls.same_settings(connection).update(proven=True, fault=missing_setting(connection) or "")
    if changed and not connection.proven:
        connection.proven = True
        # Its earlier "absent" answers did not count, so those readbacks are made again.
        rechecks.look_again(connection.pk)
