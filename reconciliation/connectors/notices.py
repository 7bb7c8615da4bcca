"""What a callback's body says about an effect, in each scheme."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from cases.rules.vocabulary import Sighting
from core.rules.types import Time, validate
from reconciliation.connectors.base import Seen
from reconciliation.rules.signatures import Scheme

Identifier = Annotated[str, Field(max_length=2000)]

_SIGHTINGS = {"succeeded": Sighting.FOUND, "pending": Sighting.PENDING, "failed": Sighting.DECLINED}
_FIELDS = ("action", "subject", "amount", "currency", "arguments")


@dataclass(frozen=True, kw_only=True)
class Notice:
    message_id: str
    occurred_at: datetime
    idempotency_key: str | None
    correlation_id: str | None
    seen: Seen


class CallbackData(BaseModel):
    """Name the effect by either identifier. Each field that is given is compared with the approved one."""

    model_config = ConfigDict(use_attribute_docstrings=True)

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


class StandardCallback(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    type: Identifier
    timestamp: Time
    """When the effect came to this status, not when the message was sent."""
    data: CallbackData


def read(scheme: Scheme, event: Any, headers: Mapping[str, str]) -> Notice | None:
    """None if the event is about something other than an effect."""
    data = event.get("data") if isinstance(event, dict) else None
    if not isinstance(data, dict):
        return None
    if "status" not in data or not (data.get("idempotency_key") or data.get("correlation_id")):
        return None
    return _from_standard(validate(StandardCallback, event), headers["webhook-id"])


def _from_standard(event: StandardCallback, message_id: str) -> Notice:
    data = event.data
    observed = {name: getattr(data, name) for name in _FIELDS if name in data.model_fields_set}
    evidence = {"type": event.type, "status": data.status, "correlation_id": data.correlation_id}
    return Notice(
        message_id=message_id,
        occurred_at=event.timestamp,
        idempotency_key=data.idempotency_key,
        correlation_id=data.correlation_id,
        seen=Seen(_SIGHTINGS[data.status], observed or None, evidence),
    )
