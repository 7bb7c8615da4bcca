"""The base class for connectors, and the values that they take and return. See docs/connectors.md."""

from abc import ABC
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import AfterValidator, Field, PlainSerializer

from cases.rules import attempts
from cases.rules.effects import Effect
from cases.rules.vocabulary import Result, Sighting
from core.outbound import Answer
from core.rules import addresses
from core.rules.types import Request
from reconciliation.rules import amounts, faults
from reconciliation.rules.faults import Fault, Unsuited
from reconciliation.rules.masking import mask_url

# The fields of an effect that are sent, and that a readback is compared with.
EFFECT_FIELDS = ("action", "subject", "amount", "currency", "arguments")
MAX_ERROR_BYTES = 2000
# These statuses reject one effect, and do not show that the destination or its settings are at fault.
EFFECT_REJECTION_STATUSES = (400, 402, 409, 412, 413, 422, 423)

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
    """An approved effect, as a connector is given it to send or to look for."""

    effect: Effect
    # The same for every attempt at it. Leave it with the effect in the destination, and look the effect up by it.
    idempotency_key: str


@dataclass(frozen=True)
class Sent:
    """The result of a send."""

    result: Result
    receipt: Any = None
    error: Any = None
    correlation_id: str | None = None
    fault: Fault | None = None
    retry_after: int | None = None
    status: int | None = None
    # The destination will give this rejection again for this idempotency key.
    key_spent: bool = False


@dataclass(frozen=True)
class Seen:
    """The result of a readback."""

    sighting: Sighting
    # Any of action, subject, amount, currency and arguments, as the destination has them. Casekeep compares them.
    observed: dict[str, Any] | None = None
    # The record itself. Casekeep looks in it for the idempotency key, and for a status that says that it failed.
    evidence: Any = None
    # For a destination that keeps no keys, these tell the record from an earlier effect's.
    created_at: datetime | None = None
    correlation_id: str | None = None


class CannotTell(Exception):
    """A call to the destination failed, or did not show whether the effect happened."""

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
    """The admin's form is made from it. Type each credential as `SecretStr` and end each URL's name with `url`, so
    that they are masked."""

    reads_every_page: bool = False
    """Whether `read_back` follows all paging to its end. Otherwise `ABSENT` counts only after an HTTP 404 or 410."""
    reads_status: bool = False
    """Whether `read_back` goes by the record's own status. Otherwise one that seems to say "failed" is not believed."""
    looks_up_by: frozenset[str] = frozenset({"idempotency_key"})
    """The fields of an order that `read_back` gives to the destination. For a destination without keys, set it to
    `frozenset({"subject"})`, and give `Seen` a `created_at` or `correlation_id`."""
    missing_setting: Fault | None = None
    """What its settings lack before its readbacks can count."""
    may_fail_within: timedelta = timedelta()
    """For how long an effect that succeeded can still fail. Casekeep reads it again until then, at most daily."""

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

    @property
    def probe(self) -> Order:
        """An effect that was never sent, and that `read_back` can look for."""
        return PROBE

    def send(self, order: Order) -> Sent:
        """Transmit once, and never retry.

        Answer `REJECTED` only if nothing happened, `NOT_SENT` if nothing left, and `NO_RESPONSE` in doubt. Set
        `Sent.key_spent` if this key will always be rejected.
        """
        raise NotImplementedError

    def read_back(self, order: Order) -> Seen:
        """Look, and write nothing. Answer `ABSENT` only after a whole search, and in doubt raise `CannotTell`.

        Give the stored record as `evidence`, never what was ordered. It is also called with keys that were never sent.
        """
        raise NotImplementedError

    def read_source(self, uri: str) -> str:
        """The current version of a source, or raise `CannotTell`."""
        raise NotImplementedError

    def check(self) -> None:
        """Try the address and the credential, and write nothing. By default, look for an effect that is not there."""
        if self.can_read_back:
            self.read_back(self.probe)


PROBE = Order(
    Effect(destination="", environment="", action="probe", subject="probe", amount=None, currency="", arguments={}),
    idempotency_key="00000000-0000-4000-8000-000000000000",
)


def sent_from(answer: Answer, *, receipt: Any = None, correlation_id: str | None = None) -> Sent:
    """Interpret the HTTP answer to a send."""
    if 200 <= answer.status < 300:
        return Sent(Result.ACCEPTED, receipt=receipt or {"status": answer.status}, correlation_id=correlation_id)
    # A redirect can follow a write that was made.
    definite = answer.status >= 400 and attempts.is_definite(answer.status)
    return Sent(
        Result.REJECTED if definite else Result.NO_RESPONSE,
        error={
            "status": answer.status,
            "body": answer.json() or answer.body[:MAX_ERROR_BYTES].decode(errors="replace"),
        },
        fault=None if answer.status in EFFECT_REJECTION_STATUSES else faults.for_status(answer.status),
        retry_after=answer.retry_after,
        status=answer.status,
    )


def not_sent(error: CannotTell | Unsuited) -> Sent:
    """The result of a send that was given up before its request left."""
    if isinstance(error, Unsuited):
        return Sent(Result.NOT_SENT, error=str(error))
    return Sent(Result.NOT_SENT, error=error.fault.explanation, fault=error.fault, retry_after=error.retry_after)


def combine(matches: list[Seen], currency: str) -> Seen:
    """One result for all the records that hold an effect's key. Several are added up, if all are in `currency`."""
    # A retry has the key of the declined attempt before it, which moved no money, so the two are not duplicates.
    live = [seen for seen in matches if seen.sighting != Sighting.DECLINED]
    if len(live) < 2:
        return (live or matches)[0]
    records = [seen.observed or {} for seen in live]
    in_currency = [record for record in records if str(record.get("currency", currency)).upper() == currency]
    paid = [amount for record in in_currency if (amount := amounts.parse(record.get("amount"))) is not None]
    total = {"amount": f"{sum(paid):f}", "currency": currency} if currency and len(paid) == len(records) else None
    return Seen(Sighting.SEVERAL, total, [seen.evidence for seen in matches])
