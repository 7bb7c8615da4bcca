"""Refunds at Stripe. This module loads without the SDK, which only `stripe_sdk` imports."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, SecretStr

from cases.rules.effects import Effect
from cases.rules.vocabulary import PRODUCTION, Result, Sighting
from core.errors import Invalid
from core.outbound import Answer, NoReply
from reconciliation.connectors.base import CannotTell, Connector, Order, Seen, Sent, Settings, Url, sent_from
from reconciliation.rules import refunds
from reconciliation.rules.faults import Fault, Unsuited
from reconciliation.rules.refunds import Payment
from reconciliation.rules.templates import pick

if TYPE_CHECKING:
    from reconciliation.connectors.stripe_sdk import Session

METADATA_KEY = "casekeep_key"
_SIGHTINGS = {
    "succeeded": Sighting.FOUND,
    "pending": Sighting.PENDING,
    "requires_action": Sighting.PENDING,
    "failed": Sighting.DECLINED,
    "canceled": Sighting.DECLINED,
}


def _is_secret_key(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[sr]k_(live|test)_[A-Za-z0-9_]{1,250}", key.get_secret_value()):
        raise ValueError("Give a secret or restricted key. It starts with sk_live_, rk_live_, sk_test_ or rk_test_.")
    return key


class StripeSettings(Settings):
    api_key: Annotated[SecretStr, AfterValidator(_is_secret_key)]
    """A key that may write refunds and read charges and payment intents. A test key never serves production."""
    account: Annotated[str, Field(pattern=r"^acct_[A-Za-z0-9]{1,100}$")] | None = None
    """With Stripe Connect, the connected account that holds the payments."""
    api_url: Url = "https://api.stripe.com"
    """Change it only for a proxy or a stand-in."""

    @property
    def is_live(self) -> bool:
        return self.api_key.get_secret_value()[3:].startswith("live_")


class StripeConnector(Connector[StripeSettings]):
    label = "Stripe refunds"
    settings_model = StripeSettings

    def __init__(self, settings: StripeSettings) -> None:
        if find_spec("stripe") is None:
            raise Invalid({"type": "Stripe's SDK is missing. Install Casekeep with its `stripe` extra, and restart."})
        super().__init__(settings)

    def send(self, order: Order) -> Sent:
        effect, session = order.effect, self._session()
        try:
            self._require_mode(effect)
            parameters = refunds.parameters(effect)
            # A refund has no currency of its own: 40.00 USD, sent against a payment in yen, would be 4,000 yen.
            currency = _retrieve(session, refunds.payment_of(effect))["currency"].upper()
        except Unsuited as unsuited:
            return Sent(Result.NOT_SENT, error=str(unsuited))
        except CannotTell as doubt:
            return Sent(
                Result.NOT_SENT, error=doubt.fault.explanation, fault=doubt.fault, retry_after=doubt.retry_after
            )
        except NoReply as silence:
            fault = Fault(silence.trouble)
            return Sent(Result.NOT_SENT, error=fault.explanation, fault=fault)
        if currency != effect.currency:
            return Sent(Result.NOT_SENT, error=f"The payment is in {currency}. Propose the refund in that currency.")
        parameters["metadata"] = {METADATA_KEY: order.idempotency_key}
        return _sent(session.create_refund(parameters, idempotency_key=order.idempotency_key))

    def read_back(self, order: Order) -> Seen:
        self._require_mode(order.effect)
        try:
            payment = refunds.payment_of(order.effect)
        except Unsuited:
            raise CannotTell(Fault.UNSUITED) from None
        session = self._session()
        listed = list(_refunds_of(session, payment))
        mine = [seen_refund(refund, order.effect) for refund in listed if key_of(refund) == order.idempotency_key]
        # A refund that failed moved no money, so its retry is not a duplicate.
        standing = [seen for seen in mine if seen.sighting != Sighting.DECLINED]
        if len(standing) > 1:
            return Seen(Sighting.SEVERAL, evidence=[seen.evidence for seen in mine])
        if mine:
            return (standing or mine)[0]
        # An empty list is also what the key of another account could be shown.
        _retrieve(session, payment)
        return Seen(Sighting.ABSENT, evidence={payment.kind: payment.id, "other_refunds": len(listed)})

    def check(self) -> None:
        _page(self._session().list_refunds({"limit": 1}))

    def _require_mode(self, effect: Effect) -> None:
        """Test money is no evidence for production, and a rehearsal must not move real money."""
        if self.settings.is_live != (effect.environment == PRODUCTION):
            raise CannotTell(Fault.WRONG_MODE)

    def _session(self) -> "Session":
        from reconciliation.connectors.stripe_sdk import Session

        settings = self.settings
        return Session(settings.api_key, settings.api_url, settings.account, timeout=settings.timeout_seconds)


def key_of(refund: Any) -> str | None:
    """The idempotency key that a refund object was made with, if it has one."""
    key = pick(refund, f"metadata.{METADATA_KEY}")
    return key if isinstance(key, str) else None


def seen_refund(refund: Any, effect: Effect | None = None) -> Seen:
    """What a refund object shows, or `CannotTell`. Given the effect, it also tells whose refund it is."""
    amount, currency, status = (pick(refund, name) for name in ("amount", "currency", "status"))
    if type(amount) is not int or not isinstance(currency, str) or str(status) not in _SIGHTINGS:
        raise CannotTell(Fault.UNREADABLE)
    currency = currency.upper()
    observed = {"amount": f"{refunds.from_minor(amount, currency):f}", "currency": currency}
    # Beside the five fields, these are compared with arguments of the same name.
    observed |= {name: refund[name] for name in ("charge", "payment_intent", "reason") if refund.get(name)}
    if effect and (payment := refunds.named(effect.subject)) and payment.kind in observed:
        observed["subject"] = observed[payment.kind]
    return Seen(_SIGHTINGS[status], observed, refund)


def _sent(answer: Answer) -> Sent:
    body = answer.json()
    if answer.status == 200 and pick(body, "object") == "refund":
        # Stripe took the request. Whether the money moved is for a readback to say.
        return sent_from(answer, receipt=body, correlation_id=body.get("id"))
    if answer.status < 300:
        return Sent(Result.NO_RESPONSE, error=Fault.UNREADABLE.explanation, fault=Fault.UNREADABLE)
    sent = sent_from(answer)
    # The key has made something already, or a service behind Stripe broke off part of the way.
    unclear = pick(body, "error.type") == "idempotency_error" or answer.status == 424
    return replace(sent, result=Result.NO_RESPONSE) if unclear else sent


def _retrieve(session: "Session", payment: Payment) -> dict[str, Any]:
    answer = session.retrieve(payment)
    found = answer.json()
    if answer.status != 200 or pick(found, "id") != payment.id or not isinstance(pick(found, "currency"), str):
        raise _doubt(answer)
    return dict(found)


def _refunds_of(session: "Session", payment: Payment) -> Iterator[dict[str, Any]]:
    """Listed, because Stripe's search lags and leaves refunds out."""
    parameters: dict[str, Any] = {payment.kind: payment.id, "limit": 100}
    while True:
        items, has_more = _page(session.list_refunds(parameters))
        yield from items
        if not has_more:
            return
        if not items or items[-1].get("id") == parameters.get("starting_after"):
            raise CannotTell(Fault.UNREADABLE)
        parameters["starting_after"] = items[-1].get("id")


def _page(answer: Answer) -> tuple[list[dict[str, Any]], bool]:
    page = answer.json()
    items, has_more = pick(page, "data"), pick(page, "has_more")
    whole = isinstance(items, list) and isinstance(has_more, bool) and all(isinstance(each, dict) for each in items)
    if answer.status != 200 or not whole:
        raise _doubt(answer)
    return items, has_more


def _doubt(answer: Answer) -> CannotTell:
    if answer.status == 404 or pick(answer.json(), "error.code") == "resource_missing":
        return CannotTell(Fault.NO_PAYMENT, status=answer.status)
    return CannotTell.because_of(answer)
