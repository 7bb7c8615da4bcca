"""What privacy staff send. The API, the pages and the importer all build these."""

from enum import StrEnum
from typing import Annotated, Self
from uuid import UUID

from pydantic import AfterValidator, Field, model_validator

from core.rules.periods import parse_period
from core.rules.types import Count, Flag, Name, Names, Reason, Request, ShortText, Text, Time, storable
from retention.rules.deadlines import LocalTime
from retention.rules.vocabulary import Disposal, Regime, RequestKind, Trigger


def _period(text: str) -> str:
    parse_period(text)
    return text


Period = Annotated[
    str, Field(max_length=50, examples=["P7Y"], json_schema_extra={"format": "duration"}), AfterValidator(_period)
]


class ClassRule(Request):
    name: Annotated[ShortText, AfterValidator(storable)]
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


class Confirmed(Request):
    destroy: Count | None = None
    """The preview's `destroyed` plus `held`. If more would be lost by now, the reply is 409 `would_destroy`."""


class ClassChange(Confirmed, ClassRule):
    pass


class NewClass(ClassRule):
    code: Name


MAX_IDENTIFIERS = 20
MoreIdentifiers = Annotated[list[ShortText], Field(max_length=MAX_IDENTIFIERS - 1)]


class NewHold(Reason):
    case: UUID | None = None
    subject: ShortText | None = None
    subjects: MoreIdentifiers = []
    """More identifiers of the same person."""
    retention_class: Name | None = None

    @model_validator(mode="after")
    def _covers_one_thing(self) -> Self:
        if [self.case, self.subject, self.retention_class].count(None) != 2:
            raise ValueError("Give just one of case, subject and retention_class.")
        if self.subjects and not self.subject:
            raise ValueError("subjects lists more identifiers of the person in subject. Give subject too.")
        return self

    @property
    def identifiers(self) -> list[str]:
        return [self.subject, *self.subjects] if self.subject else []


class NewEvent(Confirmed):
    """It starts the period of a class whose trigger is `event`, for one case or one subject."""

    retention_class: Name
    case: UUID | None = None
    subject: ShortText | None = None
    at: Time | None = None

    @model_validator(mode="after")
    def _concerns_one_thing(self) -> Self:
        if (self.case is None) == (self.subject is None):
            raise ValueError("Give just one of case and subject.")
        return self


class Person(Request):
    subject: ShortText
    subjects: MoreIdentifiers = []
    """More identifiers of the same person."""


class NewRequest(Person):
    kind: RequestKind
    reference: ShortText | None = None
    """Your own, such as a ticket's number."""
    regime: Regime = Regime.GDPR
    received_at: LocalTime | None = None
    """With the offset of the place that received it, since the clock runs from that calendar day."""
    note: Text | None = None
    """What they asked for, in their words."""
    purposes: Names = []
    """For an objection, the purposes that they object to. With none, it is to every use."""

    @model_validator(mode="after")
    def _only_an_objection_has_purposes(self) -> Self:
        if self.purposes and self.kind != RequestKind.OBJECTION:
            raise ValueError("Only an objection has purposes. Leave them out, or change the kind.")
        return self


# A reviewer's decision on records whose period has ended.
class ReviewDecision(StrEnum):
    DESTROY = "destroy"
    EXTEND = "extend"
    RECLASSIFY = "reclassify"


class Review(Confirmed):
    records: Annotated[list[UUID], Field(min_length=1, max_length=1000)]
    decision: ReviewDecision
    until: Time | None = None
    """For `extend`: when they come up for review again."""
    retention_class: Name | None = None
    """For `reclassify`: the class that they move to."""
