"""Taking a destination's signed word on an effect, and keeping it until there is an attempt to put it with."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import Any
from uuid import UUID

from cases.actions.evidence import record_look
from cases.actions.settlement import settling
from cases.queries.cases import CORRELATION
from cases.rules.attempts import Look
from cases.rules.vocabulary import PRODUCTION, Basis, Sighting
from core import clock, keys, rate_limits
from core.errors import Problem, Unavailable
from core.rules import jsontext
from core.transactions import action, lock_names
from reconciliation.connectors import notices
from reconciliation.connectors.notices import Notice
from reconciliation.models import Callback, Receiver
from reconciliation.queries import callbacks
from reconciliation.rules import masking, matching, signatures
from reconciliation.rules.signatures import Scheme
from retention.actions.folders import open_folder
from retention.actions.store import Writer
from retention.models import Record

BATCH = 100
MESSAGE = "callback"


class Fate(StrEnum):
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


def receive(*, destination: str, body: bytes, headers: Mapping[str, str]) -> Fate:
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
    notice = notices.read(scheme, jsontext.parse(body), headers)
    if notice is None:
        return Fate.IGNORED
    said = masking.scrub({"evidence": notice.seen.evidence, "observed": notice.seen.observed}, secrets)
    return _take(destination, notice, said | {"test_mode": notice.test_mode})


def match_parked() -> int:
    waiting = callbacks.matchable(clock.now()).order_by("occurred_at", "received_at")
    return sum(_match(message) for message in waiting.values_list("pk", flat=True)[:BATCH])


@action
def forget_old() -> int:
    now = clock.now()
    old = dict(callbacks.too_old(now).select_for_update(skip_locked=True).values_list("pk", "record")[:BATCH])
    _expire([record for record in old.values() if record], at=now)
    Callback.objects.filter(pk__in=old).delete()
    return len(old)


@action
def _take(destination: str, notice: Notice, said: dict[str, Any]) -> Fate:
    hashes = keys.pseudonyms(MESSAGE, destination, notice.message_id)
    lock_names(hashes)
    if Callback.objects.filter(pk__in=hashes).exists():
        return Fate.DUPLICATE
    now, sighting = clock.now(), notice.seen.sighting
    occurred_at = min(notice.occurred_at, now)
    callback = Callback(
        message=hashes[0], destination_id=destination, sighting=sighting, occurred_at=occurred_at, received_at=now
    )
    with suppress(ValueError):
        callback.key = UUID(notice.idempotency_key or "")
        callback.dispatched_by = matching.dispatched_by(occurred_at, sighting)
    correlations = keys.pseudonyms(CORRELATION, notice.correlation_id) if notice.correlation_id else []
    if attempt_id := callbacks.attempt_named_by(callback, correlations):
        _record(callback, attempt_id, said)
        return Fate.RECORDED
    record = Writer(open_folder(scope=None, kind="callback"), None, now).keep_evidence("callback", said)
    callback.record, callback.correlation = record, next(iter(correlations), "")
    callback.save()
    _expire([callback.record_id], at=now + matching.KEPT_FOR)
    return Fate.PARKED


@action
def _match(message: str) -> bool:
    waiting = callbacks.parked(clock.now()).select_for_update(of=["self"], skip_locked=True)
    callback = waiting.select_related("record").filter(pk=message).first()
    if callback is None or (record := callback.record) is None:
        return False
    attempt_id = callbacks.attempt_named_by(callback, [callback.correlation])
    if attempt_id is None:
        return False
    _record(callback, attempt_id, record.content)
    _expire([record.pk], at=clock.now())
    return True


def _record(callback: Callback, attempt_id: UUID, said: dict[str, Any]) -> None:
    with settling(attempt_id, None) as settlement:
        play_money = said.get("test_mode") and settlement.turn.case.environment == PRODUCTION
        basis = Basis.SYNTHETIC if play_money or settlement.attempt.revision.destination.synthetic else Basis.CALLBACK
        look = Look(basis=basis, sighting=Sighting(callback.sighting), began_at=callback.occurred_at)
        record_look(settlement, look, evidence=said["evidence"], observed=said["observed"])
    callback.record, callback.key, callback.dispatched_by, callback.correlation = None, None, None, ""
    callback.save()


def _expire(records: list[UUID | None], *, at: datetime) -> None:
    """From then on nobody can read them, and the expiry job destroys them."""
    Record.objects.filter(pk__in=[id for id in records if id]).exclude(expires_at__lte=at).update(
        due_at=at, expires_at=at
    )
