"""Parsing a callback's body, in each signature scheme."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from cases.rules.vocabulary import Sighting
from core.rules.documented import Documented
from core.rules.types import Time, validate
from reconciliation.connectors import stripe
from reconciliation.connectors.base import EFFECT_FIELDS, CannotTell, Seen
from reconciliation.rules.amounts import without_float_error
from reconciliation.rules.signatures import Scheme
from reconciliation.rules.templates import pick

Identifier = Annotated[str, Field(max_length=2000)]

_SIGHTINGS = {"succeeded": Sighting.FOUND, "pending": Sighting.PENDING, "failed": Sighting.DECLINED}


@dataclass(frozen=True, kw_only=True)
class CallbackMessage:
    message_id: str
    occurred_at: datetime
    idempotency_key: str | None
    correlation_id: str | None
    seen: Seen
    test_mode: bool = False


class CallbackData(Documented):
    """Name the effect by either identifier. Each field that is given is compared with the approved one."""

    idempotency_key: Identifier | None = None
    correlation_id: Identifier | None = None
    """As in the sender's report."""
    status: Literal["succeeded", "pending", "failed"]
    """`failed` means that the destination did nothing, and will not."""
    action: Any = None
    subject: Any = None
    amount: Any = None
    currency: Any = None
    arguments: Any = None


class StandardCallback(Documented):
    type: Identifier
    timestamp: Time
    """When the effect came to this status, not when the message was sent."""
    data: CallbackData


class _StripeEvent(BaseModel):
    id: Identifier
    type: Identifier
    created: Annotated[int, Field(ge=0, lt=2**37)]
    livemode: bool = False


def parse(scheme: Scheme, event: Any, headers: Mapping[str, str]) -> CallbackMessage | None:
    """Parse a callback. None if the event is about something other than an effect."""
    data = pick(event, "data")
    if scheme == Scheme.STRIPE:
        about = pick(data, "object")
        return _from_stripe(validate(_StripeEvent, event), about) if pick(about, "object") == "refund" else None
    if not isinstance(data, dict):
        return None
    if "status" not in data or not (data.get("idempotency_key") or data.get("correlation_id")):
        return None
    return _from_standard(validate(StandardCallback, event), headers["webhook-id"])


def _from_standard(event: StandardCallback, message_id: str) -> CallbackMessage:
    data = event.data
    observed = {name: getattr(data, name) for name in EFFECT_FIELDS if name in data.model_fields_set}
    if "amount" in observed:
        observed["amount"] = without_float_error(observed["amount"])
    evidence = {"type": event.type, "status": data.status, "correlation_id": data.correlation_id}
    return CallbackMessage(
        message_id=message_id,
        occurred_at=event.timestamp,
        idempotency_key=data.idempotency_key,
        correlation_id=data.correlation_id,
        seen=Seen(_SIGHTINGS[data.status], observed or None, evidence),
    )


def _from_stripe(event: _StripeEvent, refund: dict[str, Any]) -> CallbackMessage | None:
    try:
        seen = stripe.seen_refund(refund)
    except CannotTell:
        # Such as a status that Stripe has added since. An error would only have it sent again for days.
        return None
    return CallbackMessage(
        message_id=event.id,
        occurred_at=datetime.fromtimestamp(event.created, UTC),
        idempotency_key=stripe.key_of(refund),
        correlation_id=refund["id"] if isinstance(refund.get("id"), str) else None,
        seen=Seen(seen.sighting, seen.observed, {"type": event.type, "refund": seen.evidence}),
        test_mode=not event.livemode,
    )
