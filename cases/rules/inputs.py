"""What workers and reviewers send. The API, the pages and the demo all build these."""

from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal, Self
from uuid import UUID

from pydantic import BeforeValidator, Field, ModelWrapValidatorHandler, PrivateAttr, model_validator

from cases.rules.policy import Amount, Currency, Money, Retries
from core.errors import Invalid
from core.rules.types import Count, Duration, Flag, Key, Name, Names, Request, ShortText, Text, Time
from retention.rules.vocabulary import Lifetime, Sensitivity

MAX_OUTCOMES = 200
MAX_DECISIONS = 100

Lines = Annotated[list[ShortText], Field(max_length=200)]
Version = Annotated[ShortText, BeforeValidator(lambda version: str(version) if type(version) is int else version)]
OutcomeKeys = Annotated[list[Key], Field(max_length=MAX_OUTCOMES)]
_TEXT_ALONE = BeforeValidator(lambda given: {"text": given} if isinstance(given, str) else given)


class NewOutcome(Request):
    key: Key
    description: Text
    after: OutcomeKeys = []
    """The keys of the outcomes that must be done first."""


Outcomes = Annotated[list[NewOutcome], Field(max_length=MAX_OUTCOMES)]


class NewCase(Request):
    workflow: Key
    objective: Text
    reference: ShortText | None = None
    """Your own identifier for the task. Opening it again in the same workflow gives the same case."""
    conversation: ShortText | None = None
    environment: Name | None = None
    owner: Name | None = None
    """The person who decides conflicts. By default the opener, or the opening agent's operator."""
    target: ShortText | None = None
    """The URI of the object that the case is about."""
    subjects: Lines = []
    """The people whom it is about, such as `email:pat@example.com`."""
    purposes: Names = []
    deadline: Time | None = None
    budget: Money | None = None
    outcomes: Outcomes = []
    open_ended: Flag = False
    """It is a conversation: it takes any number of outcomes, closes when idle, and reopens when resumed."""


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
    uri: ShortText
    version: Version
    observed_at: Time | None = None
    classification: Name | None = None
    digest: ShortText | None = None
    max_age: Duration | None = None
    outcomes: OutcomeKeys = []
    """The outcomes that it bears on. With none, it bears on all."""


class DroppedSource(Request):
    uri: ShortText
    reason: Text


class Answer(Request):
    question: ShortText
    """An open question's text or `id`."""
    answer: Text


class DroppedDecision(Request):
    decision: ShortText
    """A standing decision's text or `id`."""
    reason: Text


class Reading(Request):
    text: Text
    sources: Lines = []


class StatedFinding(Reading):
    key: ShortText
    """The question that it answers. Another text for the same key raises a conflict."""
    revises: Flag = False
    """It is meant to replace the earlier text. That works only until there has been a conflict over it."""


class StatedConflict(Reading):
    key: ShortText | None = None
    """The finding that it challenges."""
    readings: Annotated[list[Annotated[Reading, _TEXT_ALONE]], Field(max_length=10)] = []
    outcomes: OutcomeKeys = []
    """The outcomes that it bears on. With none, it bears on all."""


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
    """It stands until a later checkpoint gives another."""
    sources: Annotated[list[CitedSource], Field(max_length=200)] | None = None
    """Each replaces an earlier citation of its URI. Those that are left out still stand."""
    drop_sources: Annotated[list[DroppedSource], Field(max_length=200)] = []
    """Sources that the case no longer relies on. Dropping one that has changed ends the approvals that relied on it."""
    records: Annotated[list[UUID], Field(max_length=200)] = []
    """Records that it relies on. If one is corrected, superseded or erased, the case must refresh."""
    findings: Annotated[list[StatedFinding], Field(max_length=100)] = []
    open_questions: Lines = []
    """Each stays open until a checkpoint names it in `answered`."""
    answered: Annotated[list[Answer], Field(max_length=200)] = []
    conflicts: Annotated[list[Annotated[StatedConflict, _TEXT_ALONE]], Field(max_length=20)] = []
    decisions: Lines = []
    """Each stands until a checkpoint names it in `drop_decisions`."""
    drop_decisions: Annotated[list[DroppedDecision], Field(max_length=200)] = []
    """Only a person drops a person's decision."""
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


class EffectFields(Request):
    action: Name
    subject: ShortText
    """What it acts on, such as an order. One write at a time may be unsettled for an action and a subject."""
    destination: Key
    amount: Amount | None = None
    currency: Currency | None = None
    arguments: Any = None


class OutcomeEffect(EffectFields):
    outcome: Key
    undoes: Key | None = None
    """The outcome whose effect this reverses."""
    rationale: Text | None = None
    """Why. Reviewers see it as the agent's claim. It is no part of the effect, and is never sent."""


class NewProposal(OutcomeEffect):
    subjects: Lines = []
    """The people whom it is about, beside the case's own. They tag its records and receipts, and not the case."""
    tool_server: ShortText | None = None
    """For gateways: which server gets the call. Once acknowledged, such a call blocks only its own repeats."""


class ToolCall(EffectFields):
    tool_server: ShortText


class DoneByHand(OutcomeEffect):
    evidence: Text
    """What you did, and what the destination showed."""
    result: Literal["accepted", "no_response"] = "accepted"
    """`no_response` if you cannot tell whether it went through."""
    done_at: Time | None = None
    correlation_id: ShortText | None = None


class ShownProposal(Request):
    id: UUID
    revision: Count
    """The one that the reviewer saw."""


class BulkDecision(Request):
    decision: Literal["approve", "decline"]
    items: Annotated[list[ShownProposal], Field(min_length=1, max_length=MAX_DECISIONS)]
    reason: Text | None = None
    """Declining needs one. It is kept in each case, so name nobody in it."""

    @model_validator(mode="after")
    def _can_be_done(self) -> Self:
        if self.decision == "decline" and not self.reason:
            raise Invalid({"reason": "Say why they are declined. Each worker is told."})
        if len({item.id for item in self.items}) < len(self.items):
            raise Invalid({"items": "A proposal is listed twice. List each once."})
        return self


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
    pinned: Flag = False
    """Serve it to every later worker, however old it is."""
    findings: Lines = []
    """For a summary: the keys of the findings that it rests on. With none, it rests on all that stand."""
    lease: ShortText | None = None
    """Only a working record needs it."""


def check_order(after: dict[str, list[str]], *, field: str) -> None:
    """Refuse unknown dependencies and cycles. `after` maps each outcome that is not dropped to those it depends on."""
    for key, earlier in after.items():
        if unknown := [each for each in earlier if each not in after]:
            raise Invalid({field: f"“{key}” comes after “{unknown[0]}”, which is not an outcome. Add or remove it."})
    try:
        TopologicalSorter(after).prepare()
    except CycleError as cycle:
        raise Invalid({field: f"These wait for each other: {' → '.join(cycle.args[1])}. Break the loop."}) from None
