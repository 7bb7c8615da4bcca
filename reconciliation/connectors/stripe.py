"""Refunds at Stripe. This module loads without the SDK, which only `stripe_sdk` imports."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator, Field, SecretStr

from cases.rules.effects import Effect
from cases.rules.vocabulary import PRODUCTION, Result, Sighting
from core.errors import Invalid
from core.outbound import Answer, NoReply
from core.rules.names import normal_form
from reconciliation.connectors.base import (
    CannotTell,
    Connector,
    Order,
    Seen,
    Sent,
    Settings,
    Url,
    combine,
    not_sent,
    sent_from,
)
from reconciliation.rules import refunds
from reconciliation.rules.faults import Fault, Unsuited
from reconciliation.rules.minor_units import STRIPE, from_minor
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
_CANNOT_READ = {
    "refund": Fault.NO_READ_REFUNDS,
    "charge": Fault.NO_READ_CHARGES,
    "payment_intent": Fault.NO_READ_PAYMENT_INTENTS,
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
    reads_every_page = True
    reads_status = True
    looks_up_by = frozenset()
    # A bank can take this long to hand back a refund that Stripe has called a success.
    may_fail_within = timedelta(days=30)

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
        except (CannotTell, Unsuited) as error:
            return not_sent(error)
        except NoReply as error:
            return not_sent(CannotTell(Fault(error.trouble)))
        if currency != effect.currency:
            return Sent(Result.NOT_SENT, error=f"The payment is in {currency}. Propose the refund in that currency.")
        parameters["metadata"] = {METADATA_KEY: order.idempotency_key}
        answer = session.create_refund(parameters, idempotency_key=order.idempotency_key)
        if answer.status != 200 or pick(answer.json(), "object") != "refund":
            return _sent_without_refund(answer)
        return _sent_with_refund(answer, session, refunds.payment_of(effect))

    def read_back(self, order: Order) -> Seen:
        self._require_mode(order.effect)
        try:
            payment = refunds.payment_of(order.effect)
        except Unsuited:
            raise CannotTell(Fault.UNSUITED) from None
        session = self._session()
        listed = list(_refunds_of(session, payment))
        matches = [seen_refund(refund, order.effect) for refund in listed if key_of(refund) == order.idempotency_key]
        if matches:
            # The refunds of one payment are all in its currency.
            return combine(matches, pick(matches[0].observed, "currency"))
        # An empty list is also what the key of another account could be shown.
        _retrieve(session, payment)
        return Seen(Sighting.ABSENT, evidence={payment.kind: payment.id, "other_refunds": len(listed)})

    def check(self) -> None:
        """Try each permission to read. Only a send can show that the key may write."""
        session = self._session()
        _page(session.list_refunds({"limit": 1}), "refund")
        for kind in ("charge", "payment_intent"):
            _page(session.list_payments(kind), kind)

    def _require_mode(self, effect: Effect) -> None:
        """Raise unless the key's mode fits. A test proves nothing in production, and must move no money."""
        live = self.settings.is_live
        if not (effect.environment == PRODUCTION if live else normal_form(effect.environment) != PRODUCTION):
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
    """Map a refund object to a readback's result, or raise `CannotTell`. Given the effect, it includes the subject."""
    amount, currency, status = (pick(refund, name) for name in ("amount", "currency", "status"))
    if type(amount) is not int or not isinstance(currency, str) or str(status) not in _SIGHTINGS:
        raise CannotTell(Fault.UNREADABLE)
    currency = currency.upper()
    observed = {"amount": f"{from_minor(amount, currency, STRIPE):f}", "currency": currency}
    # Beside the five fields, these are compared with arguments of the same name.
    observed |= {name: refund[name] for name in ("charge", "payment_intent", "reason") if refund.get(name)}
    if effect and (payment := refunds.named(effect.subject)) and payment.kind in observed:
        observed["subject"] = observed[payment.kind]
    return Seen(_SIGHTINGS[status], observed, refund)


def _is_replay(answer: Answer) -> bool:
    return bool(answer.headers.get("Idempotent-Replayed", "").lower() == "true")


def _sent_with_refund(answer: Answer, session: "Session", payment: Payment) -> Sent:
    refund = answer.json()
    # A replay shows the refund as it was first made, and it may have failed since.
    if _is_replay(answer) and (refund := _reload_refund(session, payment, refund.get("id"))) is None:
        return Sent(Result.NO_RESPONSE, error="Stripe repeated an earlier answer, and did not show that refund.")
    if _SIGHTINGS.get(str(refund.get("status"))) == Sighting.DECLINED:
        return Sent(Result.REJECTED, error=refund, correlation_id=refund.get("id"), key_spent=True)
    # Stripe took the request. Whether the money moved is for a readback to say.
    return sent_from(answer, receipt=refund, correlation_id=refund.get("id"))


def _sent_without_refund(answer: Answer) -> Sent:
    if answer.status < 300:
        return Sent(Result.NO_RESPONSE, error=Fault.UNREADABLE.explanation, fault=Fault.UNREADABLE)
    sent = sent_from(answer)
    # The key has made something already.
    if pick(answer.json(), "error.type") == "idempotency_error":
        return replace(sent, result=Result.NO_RESPONSE)
    if _lacks_permission(answer):
        return replace(sent, fault=Fault.NO_WRITE_REFUNDS)
    return replace(sent, key_spent=sent.result == Result.REJECTED and _is_replay(answer))


def _reload_refund(session: "Session", payment: Payment, refund_id: str) -> dict[str, Any] | None:
    with suppress(CannotTell, NoReply):
        return next((each for each in _refunds_of(session, payment) if each.get("id") == refund_id), None)
    return None


def _retrieve(session: "Session", payment: Payment) -> dict[str, Any]:
    answer = session.retrieve(payment)
    found = answer.json()
    if answer.status != 200 or pick(found, "id") != payment.id or not isinstance(pick(found, "currency"), str):
        raise _error_for(answer, payment.kind)
    return dict(found)


def _refunds_of(session: "Session", payment: Payment) -> Iterator[dict[str, Any]]:
    """All the payment's refunds. They are listed, because Stripe's search lags and leaves refunds out."""
    parameters: dict[str, Any] = {payment.kind: payment.id, "limit": 100}
    while True:
        items, has_more = _page(session.list_refunds(parameters), "refund")
        yield from items
        if not has_more:
            return
        if not items or items[-1].get("id") == parameters.get("starting_after"):
            raise CannotTell(Fault.UNREADABLE)
        parameters["starting_after"] = items[-1].get("id")


def _page(answer: Answer, kind: str) -> tuple[list[dict[str, Any]], bool]:
    page = answer.json()
    items, has_more = pick(page, "data"), pick(page, "has_more")
    is_page = isinstance(items, list) and isinstance(has_more, bool) and all(isinstance(each, dict) for each in items)
    if answer.status != 200 or not is_page:
        raise _error_for(answer, kind)
    return items, has_more


def _lacks_permission(answer: Answer) -> bool:
    """Stripe also answers 403 to a key that has no access to the connected account."""
    return answer.status == 403 and pick(answer.json(), "error.code") != "account_invalid"


def _error_for(answer: Answer, kind: str) -> CannotTell:
    """The error for an unusable answer. `kind` is that of the objects that were asked for."""
    if _lacks_permission(answer):
        return CannotTell(_CANNOT_READ[kind], status=answer.status)
    if answer.status == 404 or pick(answer.json(), "error.code") == "resource_missing":
        return CannotTell(Fault.NO_PAYMENT, status=answer.status)
    return CannotTell.because_of(answer)
