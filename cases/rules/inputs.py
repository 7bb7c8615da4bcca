"""What workers and reviewers send. The API, the pages and the demo all build these."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from cases.rules.policy import Amount, Currency, Money, Retries
from core.errors import Invalid
from core.rules.types import Count, Duration, Flag, Key, Line, Name, Names, Request, Text, Time
from retention.rules.vocabulary import Lifetime, Sensitivity

MAX_OUTCOMES = 200

Lines = Annotated[list[Line], Field(max_length=200)]
Version = Annotated[Line, BeforeValidator(lambda version: str(version) if type(version) is int else version)]
_TEXT_ALONE = BeforeValidator(lambda given: {"text": given} if isinstance(given, str) else given)


class NewOutcome(Request):
    key: Key
    description: Text
    after: Annotated[list[Key], Field(max_length=MAX_OUTCOMES)] = []
    """The keys of the outcomes that must be done first."""


Outcomes = Annotated[list[NewOutcome], Field(max_length=MAX_OUTCOMES)]


class NewCase(Request):
    workflow: Key
    objective: Text
    reference: Line | None = None
    """Your own identifier for the task. Opening it again in the same workflow gives the same case."""
    conversation: Line | None = None
    environment: Name | None = None
    owner: Name | None = None
    """The person who decides conflicts. By default the opener, or the opening agent's operator."""
    target: Line | None = None
    """The URI of the object that the case is about."""
    subjects: Lines = []
    """The people whom it is about, such as `email:pat@example.com`."""
    purposes: Names = []
    deadline: Time | None = None
    budget: Money | None = None
    outcomes: Outcomes = []


class Amendment(Request):
    """Fields that are left out keep their values. Null removes a limit."""

    revision: Count
    reason: Text
    objective: Text | None = None
    outcomes: Outcomes | None = None
    """The whole list. An open outcome that is left out is dropped."""
    budget: Money | None = None
    deadline: Time | None = None
    retries: Retries | None = None
    """How many more attempts each open outcome may have, from now."""
    allowed_tools: Names | None = None
    prohibited_actions: Names | None = None
    next_transitions: Names | None = None
    next_review_at: Time | None = None
    owner: Name | None = None


class CitedSource(Request):
    uri: Line
    version: Version
    observed_at: Time | None = None
    classification: Name | None = None
    digest: Line | None = None
    max_age: Duration | None = None


class Reading(Request):
    text: Text
    sources: Lines = []


class StatedFinding(Reading):
    key: Line
    """The question that it answers. Another text for the same key raises a conflict."""
    revises: Flag = False
    """It is meant to replace the earlier text. That works only until there has been a conflict over it."""


class StatedConflict(Reading):
    key: Line | None = None
    """The finding that it challenges."""
    readings: Annotated[list[Annotated[Reading, _TEXT_ALONE]], Field(max_length=10)] = []


class Usage(Request):
    """What the work since the last checkpoint cost."""

    model: Name | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cost: Amount | None = None
    currency: Currency = "USD"


class NewCheckpoint(Request):
    state: Name
    summary: Text | None = None
    sources: Annotated[list[CitedSource], Field(max_length=200)] | None = None
    """Left out, those of the checkpoint before still stand."""
    records: Annotated[list[UUID], Field(max_length=200)] = []
    """Records that it relies on. If one is corrected, superseded or erased, the case must refresh."""
    findings: Annotated[list[StatedFinding], Field(max_length=100)] = []
    open_questions: Lines = []
    conflicts: Annotated[list[Annotated[StatedConflict, _TEXT_ALONE]], Field(max_length=20)] = []
    decisions: Lines = []
    allowed_tools: Names | None = None
    prohibited_actions: Names = []
    budget: Money | None = None
    deadline: Time | None = None
    next_review_at: Time | None = None
    next_transitions: Names = []
    """The states that the next checkpoint may have, beside this one."""
    usage: Usage | None = None
    data: Any = None

    _sent: dict[str, Any] = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _remember(cls, given: Any, build: ModelWrapValidatorHandler[Self]) -> Self:
        checkpoint = build(given)
        if isinstance(given, dict):
            checkpoint._sent = {name: value for name, value in given.items() if name in NewCheckpoint.model_fields}
        return checkpoint

    def as_sent(self) -> dict[str, Any]:
        return self._sent


class NewProposal(Request):
    outcome: Key
    action: Name
    subject: Line
    """What it acts on, such as an order. One write at a time may be unsettled for an action and a subject."""
    destination: Key
    amount: Amount | None = None
    currency: Currency | None = None
    arguments: Any = None


class DoneByHand(NewProposal):
    evidence: Text
    """What you did, and what the destination showed."""
    result: Literal["accepted", "no_response"] = "accepted"
    """`no_response` if you cannot tell whether it went through."""
    done_at: Time | None = None
    correlation_id: Line | None = None


class NewRecord(Request):
    kind: Name
    lifetime: Lifetime
    content: Any
    parents: Annotated[list[UUID], Field(max_length=1000)] = []
    """With none, a summary, embedding or cache is taken to come from all the case's current records."""
    subjects: Lines = []
    purposes: Names = []
    sensitivity: Sensitivity | None = None
    retention_class: Name | None = None
    lease: Line | None = None
    """Only a working record needs it."""


def check_order(after: dict[str, list[str]], *, field: str) -> None:
    """`after` has every outcome that is not dropped, with those that it depends on."""
    for key, earlier in after.items():
        if unknown := [each for each in earlier if each not in after]:
            raise Invalid({field: f"“{key}” comes after “{unknown[0]}”, which is not an outcome. Add or remove it."})
    try:
        TopologicalSorter(after).prepare()
    except CycleError as cycle:
        raise Invalid({field: f"These wait for each other: {' → '.join(cycle.args[1])}. Break the loop."}) from None
