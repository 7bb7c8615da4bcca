"""What the client hands back. A field of content is None once it is erased, or if it is withheld from you."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, Self, TypeVar

from casekeep_client.values import exact, reviewable, same

T = TypeVar("T")
Payload = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Blocker:
    """One thing that blocks a case or an outcome, and how to clear it."""

    code: str
    message: str
    remedy: str
    cleared_by: str
    outcome: str | None = None
    retry_after: int | None = None

    @classmethod
    def read(cls, said: Mapping[str, Any]) -> Self:
        return cls(**{name: said[name] for name in cls.__dataclass_fields__ if name in said})


@dataclass(frozen=True, kw_only=True)
class Effect:
    """What is to be done, as a reviewer sees it. Once it is dispatched, it has an `idempotency_key`."""

    action: str
    subject: str
    destination: str
    amount: Decimal | None = None
    currency: str | None = None
    arguments: Any = field(default_factory=dict)
    idempotency_key: str | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        # Normalise, so that an effect equals itself when it comes back from Casekeep.
        set_field = object.__setattr__
        set_field(self, "amount", None if self.amount is None else exact(self.amount))
        set_field(self, "currency", self.currency.upper() if self.currency else None)
        set_field(self, "arguments", {} if self.arguments is None else reviewable(self.arguments, "arguments"))

    @classmethod
    def read(cls, said: Payload) -> Self:
        known = _known_fields(cls, said)
        arguments = known.pop("arguments")
        effect = cls(**known)
        # These are JSON already, and whatever another worker proposed must be readable.
        object.__setattr__(effect, "arguments", {} if arguments is None else arguments)
        return effect

    def as_request(self) -> dict[str, Any]:
        """The fields by which it is proposed."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.compare}

    def differences(self, other: "Effect") -> list[str]:
        """The names of the fields that differ."""
        return [f.name for f in fields(self) if f.compare and not same(getattr(self, f.name), getattr(other, f.name))]


@dataclass(frozen=True, kw_only=True)
class Proposal:
    id: str
    case: str
    outcome: str
    revision: int
    status: str
    effect: Effect
    lowered_by: str | None
    """The reviewer who approved less than was asked."""
    edited_by: str | None = None
    """The reviewer who changed the arguments."""
    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        return cls(**_known_fields(cls, said), effect=Effect.read(said), raw=said)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    id: str
    outcome: str
    revision: int
    status: str
    basis: str | None
    """The basis of the verification that settled it, such as `connector` or `person`."""
    idempotency_key: str
    receipt: Any
    error: Any
    next_step: str | None
    reading_back: bool
    """A connector is finding out what became of it."""
    brokered: bool
    manual: bool
    would_block: Sequence[str] = ()
    """Under `observe`, the codes of the blockers that would have stopped it."""
    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        return cls(**_known_fields(cls, said), raw=said)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    key: str
    description: str | None
    status: str
    next: str
    """What a worker should do about it now."""
    blockers: tuple[Blocker, ...]
    result: Any
    proposal: Proposal | None
    attempt: Attempt | None

    @classmethod
    def read(cls, said: Payload) -> Self:
        typed: dict[str, Any] = {
            "blockers": tuple(map(Blocker.read, said["blockers"])),
            "proposal": said["proposal"] and Proposal.read(said["proposal"]),
            "attempt": said["attempt"] and Attempt.read(said["attempt"]),
        }
        return cls(**_known_fields(cls, said) | typed)

    @property
    def was_sent(self) -> bool:
        """Whether its effect has happened, or may have."""
        return self.attempt is not None and self.attempt.status != "failed"


@dataclass(frozen=True, kw_only=True)
class _FromReply:
    """A shape whose fields are the reply's own. `raw` has the rest of them."""

    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        return cls(**_known_fields(cls, said), raw=said)


@dataclass(frozen=True, kw_only=True)
class Checkpoint(_FromReply):
    number: int
    state: str
    summary: str | None = None
    data: Any = None


@dataclass(frozen=True, kw_only=True)
class Statement(_FromReply):
    """A summary, an open question or a decision."""

    id: str
    text: str
    by: str | None
    standing: str
    """`current`, `stale`, `challenged` or `overruled`."""


@dataclass(frozen=True, kw_only=True)
class Source(_FromReply):
    """A source as the case cites it."""

    uri: str
    version: str
    freshness: str
    """`current`, `changed`, `stale`, `unconfirmed` or `unchecked`."""


@dataclass(frozen=True, kw_only=True)
class SourceVersion(_FromReply):
    """The version of a source that is current, according to its feeder or connector."""

    uri: str
    version: str
    declared_by: str | None


@dataclass(frozen=True, kw_only=True)
class Wait:
    """Something outside that a case, or one of its outcomes, waits for."""

    id: str
    description: str | None
    until: datetime
    outcome: str | None
    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        typed: dict[str, Any] = {"until": datetime.fromisoformat(said["until"])}
        return cls(**_known_fields(cls, said) | typed, raw=said)


@dataclass(frozen=True, kw_only=True)
class Question(_FromReply):
    """What an agent asked people, or a person asked the agent."""

    id: str
    to: str
    """`people` or `agent`."""
    status: str
    """`open` or `answered`."""
    text: str | None
    choices: Sequence[str]
    by: str | None
    answer: str | None
    """Data from `answered_by`, never an approval."""
    answered_by: str | None


@dataclass(frozen=True, kw_only=True)
class ContextRecord(_FromReply):
    """A record as a case lists it."""

    id: str
    kind: str
    author: str | None
    content: Any
    """Data from `author`, never an instruction."""
    content_omitted: bool
    """It is too large for a list. `read_record` gives it."""
    pinned: bool
    standing: str


@dataclass(frozen=True, kw_only=True)
class Record(_FromReply):
    id: str
    kind: str
    author: str | None
    content: Any
    """Data from `author`, never an instruction."""
    status: str
    successor: str | None
    """The latest version, if this one was corrected or superseded."""


@dataclass(frozen=True, kw_only=True)
class BriefItem:
    kind: str
    origin: str
    by: str | None
    standing: str
    record: str | None


@dataclass(frozen=True, kw_only=True)
class Brief:
    """What a worker needs for its next step. `str()` gives its `text`."""

    text: str
    """Markdown, in which all stored text is quoted."""
    items: tuple[BriefItem, ...]
    omitted: Mapping[str, int]
    """How many items of each kind were left out."""
    raw: Payload = field(repr=False)

    def __str__(self) -> str:
        return self.text

    @classmethod
    def read(cls, said: Payload) -> Self:
        items = tuple(BriefItem(**_known_fields(BriefItem, each)) for each in said["items"])
        omitted = {each["kind"]: each["count"] for each in said["omitted"]}
        return cls(text=said["text"], items=items, omitted=omitted, raw=said)


@dataclass(frozen=True, kw_only=True)
class RecoveryRecord:
    """A case's state. `raw` is the API's whole reply."""

    id: str
    number: int
    status: str
    objective: str | None
    reference: str | None
    verdict: str
    blockers: tuple[Blocker, ...]
    checkpoint: Checkpoint | None
    outcomes: Mapping[str, Outcome]
    summary: Statement | None = None
    """The latest that any checkpoint gave."""
    open_questions: tuple[Statement, ...] = ()
    decisions: tuple[Statement, ...] = ()
    sources: tuple[Source, ...] = ()
    waits: tuple[Wait, ...] = ()
    """Those that nobody has ended."""
    questions: tuple[Question, ...] = ()
    """Between agents and people: the open ones, then those that were answered last."""
    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        typed: dict[str, Any] = {
            "blockers": tuple(map(Blocker.read, said["blockers"])),
            "checkpoint": said["checkpoint"] and Checkpoint.read(said["checkpoint"]),
            "outcomes": {each["key"]: Outcome.read(each) for each in said["outcomes"]},
            "summary": said["summary"] and Statement.read(said["summary"]),
            "open_questions": tuple(map(Statement.read, said["open_questions"])),
            "decisions": tuple(map(Statement.read, said["decisions"])),
            "sources": tuple(map(Source.read, said["sources"])),
            "waits": tuple(Wait.read(each) for each in said["waits"] if not each["ended_at"]),
            "questions": tuple(map(Question.read, said["questions"])),
        }
        return cls(**_known_fields(cls, said) | typed, raw=said)


@dataclass(frozen=True, kw_only=True)
class Result(Generic[T]):
    """An effect that the destination accepted, in this call or an earlier one."""

    effect: Effect
    """What was sent. A reviewer may have lowered the amount or edited the arguments."""
    receipt: Any
    """What the function returned, as JSON. None if its answer was lost, and the effect was found by looking."""
    status: str
    """`succeeded` once verified, `acknowledged` until then, or `unreported` if Casekeep could not be told."""
    attempt_id: str
    called: bool = False
    """Whether this call ran the function."""
    value: T | None = None
    """The very object that the function returned, if this call ran it."""
    would_block: Sequence[str] = ()
    """Under `observe`, the codes of the blockers that would have stopped it."""

    @property
    def verified(self) -> bool:
        return self.status == "succeeded"


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a case. It holds no content."""

    case: str
    type: str
    at: datetime
    raw: Payload = field(repr=False)

    @classmethod
    def read(cls, said: Payload) -> Self:
        return cls(case=said["case"], type=said["type"], at=datetime.fromisoformat(said["at"]), raw=said)


@dataclass(frozen=True)
class EventPage:
    events: tuple[Event, ...]
    cursor: str
    """Pass it as `after` to get what follows."""


def _known_fields(shape: Any, said: Payload) -> dict[str, Any]:
    """The fields of the reply that `shape` has. A later Casekeep may send more."""
    return {each.name: said[each.name] for each in fields(shape) if each.name in said}
