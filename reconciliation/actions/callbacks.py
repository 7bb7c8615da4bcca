"""Receiving a destination's signed callbacks, and parking each that matches no attempt yet."""

from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from typing import Any
from uuid import UUID

from cases.actions.evidence import record_look
from cases.actions.settlement import lock_attempt
from cases.queries.cases import CORRELATION
from cases.rules.attempts import Look
from cases.rules.vocabulary import PRODUCTION, Basis, Sighting
from core import keys
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Problem, Unavailable
from core.rules import jsontext
from core.rules.names import normal_form
from core.web import rate_limits
from reconciliation.connectors import callback_messages
from reconciliation.connectors.callback_messages import CallbackMessage
from reconciliation.models import Callback, Receiver
from reconciliation.queries import callbacks
from reconciliation.rules import masking, matching, signatures
from reconciliation.rules.signatures import Scheme
from retention.actions.expiry_dates import expire
from retention.actions.folders import open_folder
from retention.actions.store import Writer

BATCH = 100
MESSAGE = "callback"


class CallbackResult(StrEnum):
    RECORDED = "recorded"
    DUPLICATE = "duplicate"
    PARKED = "parked"
    IGNORED = "ignored"


class BadSignature(Problem):
    status, code, title = 401, "bad_signature", "A valid signature is needed"

    def __init__(self) -> None:
        # One answer for every cause, so that a stranger cannot learn which destinations there are.
        super().__init__(
            "Sign the exact body with one of this destination's callback secrets, within five minutes of sending it. "
            "Check also the destination's name, and that its callbacks are set up."
        )


def receive(*, destination: str, body: bytes, headers: Mapping[str, str]) -> CallbackResult:
    receiver = Receiver.objects.filter(destination=destination).first()
    if receiver is None:
        raise BadSignature
    scheme, secrets = Scheme(receiver.scheme), list(callbacks.secrets_of(receiver))
    if not secrets:
        raise Unavailable("The callback secrets cannot be decrypted. An administrator must enter them again.")
    headers = {name.lower(): value for name, value in headers.items()}
    if not any(signatures.is_signed(scheme, secret, body, headers) for secret in secrets):
        raise BadSignature
    rate_limits.count_callback(destination)
    message = callback_messages.parse(scheme, jsontext.parse(body), headers)
    if message is None:
        return CallbackResult.IGNORED
    content = masking.scrub({"evidence": message.seen.evidence, "observed": message.seen.observed}, secrets)
    return _record_or_park(destination, message, content | {"test_mode": message.test_mode})


def match_parked() -> int:
    if not callbacks.any_kept():
        return 0
    waiting = callbacks.matchable(clock.now()).order_by("occurred_at", "received_at")
    return sum(_match(pk) for pk in waiting.values_list("pk", flat=True)[:BATCH])


@action
def forget_old() -> int:
    now = clock.now()
    old = dict(callbacks.too_old(now).select_for_update(skip_locked=True).values_list("pk", "record")[:BATCH])
    expire([record for record in old.values() if record], now=now)
    Callback.objects.filter(pk__in=old).delete()
    return len(old)


def forget_erased() -> int:
    """Reduce each erased callback to its hash, which stays so that a repeat cannot bring the content back."""
    erased = Callback.objects.filter(pk__in=callbacks.erased().values("pk")[:BATCH])
    return erased.update(record=None, key=None, dispatched_by=None, correlation="")


@action
def _record_or_park(destination: str, message: CallbackMessage, content: dict[str, Any]) -> CallbackResult:
    hashes = keys.pseudonyms(MESSAGE, destination, message.message_id)
    lock_names(hashes)
    if Callback.objects.filter(pk__in=hashes).exists():
        return CallbackResult.DUPLICATE
    now, sighting = clock.now(), message.seen.sighting
    occurred_at = min(message.occurred_at, now)
    callback = Callback(
        message=hashes[0], destination_id=destination, sighting=sighting, occurred_at=occurred_at, received_at=now
    )
    with suppress(ValueError):
        callback.key = UUID(message.idempotency_key or "")
        callback.dispatched_by = matching.dispatched_by(occurred_at, sighting)
    correlations = keys.pseudonyms(CORRELATION, message.correlation_id) if message.correlation_id else []
    if attempt_id := callbacks.attempt_named_by(callback, correlations):
        _record(callback, attempt_id, content)
        return CallbackResult.RECORDED
    store = Writer(open_folder(scope=None, kind="callback"), None, now)
    callback.record = store.keep_evidence("callback", content, until=now + matching.KEPT_FOR)
    callback.correlation = next(iter(correlations), "")
    callback.save()
    return CallbackResult.PARKED


@action
def _match(message_hash: str) -> bool:
    waiting = callbacks.parked(clock.now()).select_for_update(of=["self"], skip_locked=True)
    callback = waiting.select_related("record").filter(pk=message_hash).first()
    if callback is None or (record := callback.record) is None:
        return False
    attempt_id = callbacks.attempt_named_by(callback, [callback.correlation])
    if attempt_id is None:
        return False
    _record(callback, attempt_id, record.content)
    expire([record.pk], now=clock.now())
    return True


def _record(callback: Callback, attempt_id: UUID, content: dict[str, Any]) -> None:
    with lock_attempt(attempt_id, None) as settlement:
        in_production = normal_form(settlement.locked.case.environment) == PRODUCTION
        is_synthetic = settlement.attempt.revision.destination.synthetic or (in_production and content.get("test_mode"))
        basis = Basis.SYNTHETIC if is_synthetic else Basis.CALLBACK
        look = Look(basis=basis, sighting=Sighting(callback.sighting), began_at=callback.occurred_at)
        record_look(settlement, look, evidence=content["evidence"], observed=content["observed"])
    callback.record, callback.key, callback.dispatched_by, callback.correlation = None, None, None, ""
    callback.save()
