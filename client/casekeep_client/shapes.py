"""What the client hands back. A field of content is None once it is erased, or if it is withheld from you."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from decimal import Decimal
from typing import Any, Generic, Self, TypeVar

from casekeep_client.errors import Blocker
from casekeep_client.values import exact, reviewable

T = TypeVar("T")
Said = Mapping[str, Any]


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
        # One spelling, so that an effect equals itself when it comes back from Casekeep.
        spell = object.__setattr__
        spell(self, "amount", None if self.amount is None else exact(self.amount))
        spell(self, "currency", self.currency.upper() if self.currency else None)
        spell(self, "arguments", {} if self.arguments is None else reviewable(self.arguments, "arguments"))

    @classmethod
    def read(cls, said: Said) -> Self:
        known = _known(cls, said)
        arguments = known.pop("arguments")
        effect = cls(**known)
        # These are JSON already, and whatever another worker proposed must be readable.
        object.__setattr__(effect, "arguments", {} if arguments is None else arguments)
        return effect

    def differences(self, other: "Effect") -> list[str]:
        """The names of the fields that differ."""
        return [f.name for f in fields(self) if f.compare and getattr(self, f.name) != getattr(other, f.name)]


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
    raw: Said = field(repr=False)

    @classmethod
    def read(cls, said: Said) -> Self:
        return cls(**_known(cls, said), effect=Effect.read(said), raw=said)


@dataclass(frozen=True, kw_only=True)
class Attempt:
    id: str
    outcome: str
    revision: int
    status: str
    basis: str | None
    """Whose word settled it."""
    idempotency_key: str
    receipt: Any
    error: Any
    next_step: str | None
    reading_back: bool
    """A connector is finding out what became of it."""
    brokered: bool
    manual: bool
    raw: Said = field(repr=False)

    @classmethod
    def read(cls, said: Said) -> Self:
        return cls(**_known(cls, said), raw=said)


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
    def read(cls, said: Said) -> Self:
        typed: dict[str, Any] = {
            "blockers": tuple(map(Blocker.read, said["blockers"])),
            "proposal": said["proposal"] and Proposal.read(said["proposal"]),
            "attempt": said["attempt"] and Attempt.read(said["attempt"]),
        }
        return cls(**_known(cls, said) | typed)


@dataclass(frozen=True, kw_only=True)
class Checkpoint:
    number: int
    state: str
    summary: str | None = None
    data: Any = None
    raw: Said = field(repr=False)

    @classmethod
    def read(cls, said: Said) -> Self:
        return cls(**_known(cls, said), raw=said)


@dataclass(frozen=True, kw_only=True)
class RecoveryRecord:
    """Where a case stands. `raw` is the API's whole reply."""

    id: str
    number: int
    status: str
    objective: str | None
    reference: str | None
    verdict: str
    blockers: tuple[Blocker, ...]
    checkpoint: Checkpoint | None
    outcomes: Mapping[str, Outcome]
    raw: Said = field(repr=False)

    @classmethod
    def read(cls, said: Said) -> Self:
        typed: dict[str, Any] = {
            "blockers": tuple(map(Blocker.read, said["blockers"])),
            "checkpoint": said["checkpoint"] and Checkpoint.read(said["checkpoint"]),
            "outcomes": {each["key"]: Outcome.read(each) for each in said["outcomes"]},
        }
        return cls(**_known(cls, said) | typed, raw=said)


@dataclass(frozen=True, kw_only=True)
class Result(Generic[T]):
    """An effect that the destination accepted, in this call or an earlier one."""

    effect: Effect
    """What was sent. A reviewer may have approved less than was asked."""
    receipt: Any
    """What the function returned, as JSON. None if its answer was lost, and the effect was found by looking."""
    status: str
    """`succeeded` once verified, `acknowledged` until then, or `unreported` if Casekeep could not be told."""
    attempt_id: str
    called: bool = False
    """Whether this call ran the function."""
    value: T | None = None
    """The very object that the function returned, if this call ran it."""

    @property
    def verified(self) -> bool:
        return self.status == "succeeded"


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened in a case. It holds no content."""

    case: str
    type: str
    at: datetime
    raw: Said = field(repr=False)

    @classmethod
    def read(cls, said: Said) -> Self:
        return cls(case=said["case"], type=said["type"], at=datetime.fromisoformat(said["at"]), raw=said)


@dataclass(frozen=True)
class EventPage:
    events: tuple[Event, ...]
    cursor: str
    """Pass it as `after` to get what follows."""


def _known(shape: Any, said: Said) -> dict[str, Any]:
    """A later Casekeep may send more fields."""
    return {each.name: said[each.name] for each in fields(shape) if each.name in said}
