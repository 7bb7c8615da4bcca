"""Stripe's SDK, set up with bounded calls, no retries, no telemetry and no logs."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import stripe
from pydantic import SecretStr

from core import outbound
from core.outbound import Answer, NoReply, Trouble
from reconciliation.rules.refunds import Payment

# Its log has every URL and body, and its telemetry keeps a file in the user's home.
logging.getLogger("stripe").addFilter(lambda record: False)
stripe.enable_telemetry = False


class _Transport(stripe.HTTPClient):
    name = "casekeep"

    def __init__(self, timeout: float) -> None:
        super().__init__()
        self.deadline = time.monotonic() + timeout
        self.answers: list[Answer] = []

    def request(
        self, method: str, url: str, headers: Mapping[str, str] | None, post_data: Any = None, **_: Any
    ) -> tuple[str, int, Mapping[str, str]]:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise NoReply(Trouble.TIMEOUT)
        body = post_data.encode() if post_data else None
        answer = outbound.call(method.upper(), url, headers=headers, body=body, timeout=left)
        self.answers.append(answer)
        return answer.body.decode(errors="replace"), answer.status, answer.headers


class Session:
    """The calls of one send or one look, which share `timeout`. Each gives Stripe's answer, or raises `NoReply`."""

    def __init__(self, key: SecretStr, url: str, account: str | None, *, timeout: float) -> None:
        self._transport = _Transport(timeout)
        self._api = stripe.StripeClient(
            key.get_secret_value(),
            stripe_account=account,
            base_addresses={"api": url.rstrip("/")},
            max_network_retries=0,
            http_client=self._transport,
        ).v1

    def create_refund(self, parameters: Any, *, idempotency_key: str) -> Answer:
        return self._answer(lambda: self._api.refunds.create(parameters, {"idempotency_key": idempotency_key}))

    def list_refunds(self, parameters: Any) -> Answer:
        return self._answer(lambda: self._api.refunds.list(parameters))

    def list_payments(self, kind: str) -> Answer:
        return self._answer(lambda: self._payments(kind).list({"limit": 1}))

    def retrieve(self, payment: Payment) -> Answer:
        return self._answer(lambda: self._payments(payment.kind).retrieve(payment.id))

    def _payments(self, kind: str) -> "stripe.ChargeService | stripe.PaymentIntentService":
        return self._api.charges if kind == "charge" else self._api.payment_intents

    def _answer(self, call: Callable[[], object]) -> Answer:
        # The connector reads the answer itself. The SDK's errors quote it, and so must not reach a log.
        with suppress(stripe.StripeError):
            call()
        return self._transport.answers.pop()
