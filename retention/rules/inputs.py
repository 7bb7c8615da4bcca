"""What privacy staff send. The API, the pages and the importer all build these."""

from typing import Annotated, Self
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator

from core.rules.periods import parse_period
from core.rules.types import Flag, Line, Name, Names, Reason, Request, Text, Time, storable
from retention.rules.vocabulary import Disposal, Regime, RequestKind, Trigger


def _period(text: str) -> str:
    parse_period(text)
    return text


Period = Annotated[
    str, Field(max_length=50, examples=["P7Y"], json_schema_extra={"format": "duration"}), AfterValidator(_period)
]


class ClassRule(Request):
    name: Annotated[Line, AfterValidator(storable)]
    period: Period | None
    """With none, it never ends."""
    trigger: Trigger
    action: Disposal
    reason: Annotated[Text, AfterValidator(storable)]
    legal_duty: Flag = False
    """The law demands that its records be kept for the period, so an erasure waits for that."""
    owner: Name | None = None
    purposes: Names = []
    """Records filed under it may be used only for these."""


class NewClass(ClassRule):
    code: Name


class NewHold(Reason):
    case: UUID | None = None
    subject: Line | None = None
    retention_class: Name | None = None

    @model_validator(mode="after")
    def _covers_one_thing(self) -> Self:
        if [self.case, self.subject, self.retention_class].count(None) != 2:
            raise ValueError("Give just one of case, subject and retention_class.")
        return self


class NewEvent(Request):
    """It starts the period of a class whose trigger is `event`, for one case or one subject."""

    retention_class: Name
    case: UUID | None = None
    subject: Line | None = None
    at: Time | None = None

    @model_validator(mode="after")
    def _concerns_one_thing(self) -> Self:
        if (self.case is None) == (self.subject is None):
            raise ValueError("Give just one of case and subject.")
        return self


class NewRequest(Request):
    kind: RequestKind
    subject: Line
    regime: Regime = Regime.GDPR
    received_at: Time | None = None
    note: Text | None = None
    """What they asked for, in their words."""
