"""What a connector is. docs/connectors.md says how to write one."""

from abc import ABC
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, Field, PlainSerializer

from cases.rules import attempts
from cases.rules.effects import Effect
from cases.rules.vocabulary import Result, Sighting
from core.outbound import Answer, NoReply
from core.rules import addresses
from core.rules.types import Request
from reconciliation.rules import faults
from reconciliation.rules.faults import Fault
from reconciliation.rules.masking import mask_url

ERROR_TEXT = 2000

Url = Annotated[
    str, Field(max_length=2000), AfterValidator(addresses.check_url), PlainSerializer(mask_url, when_used="json")
]


class Settings(Request):
    """Give each credential the type `SecretStr`, and end the name of each URL with `url`."""

    timeout_seconds: Annotated[float, Field(gt=0, le=120)] = 10
    """For one send or one look, with all its pages."""


S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Order:
    """The approved effect."""

    effect: Effect
    # The same for every attempt at it. Leave it with the effect in the destination, and look the effect up by it.
    idempotency_key: str


@dataclass(frozen=True)
class Sent:
    result: Result
    receipt: Any = None
    error: Any = None
    correlation_id: str | None = None
    fault: Fault | None = None
    retry_after: int | None = None


@dataclass(frozen=True)
class Seen:
    sighting: Sighting
    # Any of action, subject, amount, currency and arguments, as the destination has them. Casekeep compares them.
    observed: dict[str, Any] | None = None
    evidence: Any = None


class CannotTell(Exception):
    """A look that showed nothing either way."""

    def __init__(self, fault: Fault, *, status: int | None = None, retry_after: int | None = None) -> None:
        super().__init__(fault)
        self.fault, self.status, self.retry_after = fault, status, retry_after

    @classmethod
    def because_of(cls, answer: Answer) -> "CannotTell":
        fault = Fault.UNREADABLE if 200 <= answer.status < 300 else faults.for_status(answer.status)
        return cls(fault, status=answer.status, retry_after=answer.retry_after)


class Connector(ABC, Generic[S]):
    """Override what the destination can do. Any method may also raise `core.outbound.NoReply`."""

    label: ClassVar[str]
    settings_model: ClassVar[type[Settings]]

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @property
    def can_send(self) -> bool:
        return type(self).send is not Connector.send

    @property
    def can_read_back(self) -> bool:
        return type(self).read_back is not Connector.read_back

    @property
    def source_prefix(self) -> str:
        """How the URIs begin whose versions it can read. Empty if there are none."""
        return ""

    def send(self, order: Order) -> Sent:
        """Transmit once, and never retry. Answer `REJECTED` only if the reply means that nothing happened."""
        raise NotImplementedError

    def read_back(self, order: Order) -> Seen:
        """Look, and write nothing. Answer `ABSENT` only after a whole search; else raise `CannotTell`."""
        raise NotImplementedError

    def read_source(self, uri: str) -> str:
        """The current version of a source, or raise `CannotTell`."""
        raise NotImplementedError

    def check(self) -> None:
        """Try the address and the credential, and write nothing. By default, look for an effect that is not there."""
        if self.can_read_back:
            self.read_back(PROBE)


PROBE = Order(
    Effect(destination="", environment="", action="probe", subject="probe", amount=None, currency="", arguments={}),
    idempotency_key="00000000-0000-4000-8000-000000000000",
)


def sent_from(answer: Answer, *, receipt: Any = None, correlation_id: str | None = None) -> Sent:
    """What an HTTP answer to a send means."""
    if 200 <= answer.status < 300:
        return Sent(Result.ACCEPTED, receipt=receipt or {"status": answer.status}, correlation_id=correlation_id)
    # A redirect can follow a write that was made.
    definite = answer.status >= 400 and attempts.is_definite(answer.status)
    fault = faults.for_status(answer.status)
    return Sent(
        Result.REJECTED if definite else Result.NO_RESPONSE,
        error={"status": answer.status, "body": answer.json() or answer.body[:ERROR_TEXT].decode(errors="replace")},
        fault=None if fault == Fault.UNEXPECTED_STATUS else fault,
        retry_after=answer.retry_after,
    )


def sent_despite(silence: NoReply) -> Sent:
    fault = Fault(silence.trouble)
    return Sent(Result.NOT_SENT if silence.nothing_sent else Result.NO_RESPONSE, error=fault.explanation, fault=fault)
