"""What a package says, beside its records. The page and the data file are both written from these."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

from core.rules.types import Reply
from retention.queries.packages import Cover, PackagedRecord


class EffectResult(StrEnum):
    DONE = "done"
    UNCONFIRMED = "unconfirmed"
    FAILED = "failed"
    WAITING = "waiting"
    NOT_DONE = "not_done"


class EffectDecision(StrEnum):
    PERSON = "approved_by_person"
    RULE = "approved_by_rule"
    UNAPPROVED = "not_approved"
    REFUSED = "refused_by_person"
    NOT_RECORDED = "not_recorded"


class PackagedEffect(Reply):
    action: str
    subject: str | None
    arguments: Any
    amount: str | None
    currency: str | None
    destination: str | None
    at: datetime | None
    """When it was sent or, if it never was, proposed. Null if it was imported from a transcript."""
    result: EffectResult
    decision: EffectDecision
    explanation: str
    """The result and the decision, in words."""


class PackagedOutcome(Reply):
    description: str
    result: Any


class PackagedTurn(Reply):
    side: Literal["user", "assistant", "aside", "other"]
    speaker: str
    content: Any


class PackagedCase(Reply):
    objective: str | None
    reference: str | None
    status: str
    imported: bool
    opened_at: datetime
    ended_at: datetime | None
    ending: str | None
    shared: bool
    """Whether it may also be about someone else. Then it lists only the effects that name the requester alone."""
    outcomes: list[PackagedOutcome]
    effects: list[PackagedEffect]
    conversation: list[PackagedTurn]
    state: Any
    """What a LangGraph thread last held, apart from its messages."""


class PackagedPurpose(Reply):
    name: str | None
    """Null for records that name no purpose."""
    description: str
    legal_basis: str
    basis_detail: str
    recipients: list[str]
    transfers: str


class PackagedRecipients(Reply):
    model_providers: list[str]
    """Of the agents that wrote or were served these records."""
    destinations: list[str]
    holders: list[str]


class Processing(Reply):
    controller: str
    contact: str
    officer: str
    purposes: list[PackagedPurpose]
    recipients: PackagedRecipients
    sources: list[str]
    """Where the records came from, in words."""


class Package(Cover):
    cases: list[PackagedCase]
    """The requester's own, oldest first. A record in another person's case is only under `records`."""
    processing: Processing
    records: list[PackagedRecord]
