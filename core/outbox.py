"""The outbox: content-free messages, queued in the transaction that caused them and posted until they are taken."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.http.request import validate_host
from standardwebhooks.webhooks import Webhook as Signer

from core import chat, jobs, outbound, secrets
from core.db import clock
from core.db.transactions import action
from core.errors import Invalid
from core.models import Message, Webhook
from core.rules import addresses, jsontext, signing
from core.rules.backoff import backoff

TIMEOUT_SECONDS = 10
FIRST_WAIT, MAX_WAIT = timedelta(seconds=5), timedelta(hours=1)
KEPT_FOR = timedelta(days=30)

# Delivers a message by other means than a post, given its settings. It returns what went wrong, or "".
Carrier = Callable[[Message, dict[str, Any]], str]
_carriers: dict[str, Carrier] = {}


def register_carrier(name: str, carrier: Carrier) -> None:
    _carriers[name] = carrier


def set_webhook(webhook: Webhook | None, *, url: str, secret: str | None = None) -> tuple[Webhook, str]:
    """Create or replace a webhook, and return it with its new secret. Queued messages go to the new address."""
    secret = secret or signing.new_secret()
    return _replace(webhook, {"url": url, "secret": secret}, host=addresses.origin(url)[1], field="url"), secret


def set_carrier(webhook: Webhook | None, *, carrier: str, host: str, settings: dict[str, Any]) -> Webhook:
    """As `set_webhook`, for messages that a registered carrier delivers."""
    return _replace(webhook, {"carrier": carrier, "settings": settings}, host=host, field="host")


def _replace(webhook: Webhook | None, sealed: dict[str, Any], *, host: str, field: str) -> Webhook:
    if must_be_public(host) and addresses.is_plainly_private(host):
        raise Invalid(
            {field: "This is a private address. Ask the operator to list its host in CASEKEEP_WEBHOOK_HOSTS."}
        )
    new = Webhook(sealed=secrets.encrypt(sealed), host=host)
    if webhook:
        new.pk, new._state.adding = webhook.pk, False
    new.save()
    return new


def queue(webhook: Webhook, type: str, *, now: datetime, data: dict[str, Any], **more: Any) -> Message:
    body = {"type": type, "timestamp": now.isoformat(), "data": data, **more}
    return Message.objects.create(webhook=webhook, body=body, queued_at=now)


def due(now: datetime) -> QuerySet[Message]:
    """Undelivered messages, except those queued for later, or whose webhook is backing off after a failure."""
    ready = Q(webhook__failures=0) | Q(webhook__busy_until__lte=now)
    return Message.objects.filter(ready, delivered_at=None, queued_at__lte=now, webhook__gone=False)


def expired(now: datetime) -> QuerySet[Message]:
    return Message.objects.filter(delivered_at__lte=now - KEPT_FOR)


def post_one() -> int:
    """Post the next message. Each webhook gets one post at a time, so a slow one ties up only one thread."""
    message = _claim()
    if message is None:
        return 0
    trouble, retry_after = _post(message)
    now, webhook = clock.now(), message.webhook
    Message.objects.filter(pk=message.pk).update(tried_at=now, delivered_at=None if trouble else now)
    # If the webhook was given a new address meanwhile, this result does not apply to it.
    unchanged = Webhook.objects.filter(pk=webhook.pk, busy_until=webhook.busy_until)
    if trouble:
        wait = max(backoff(webhook.failures, first=FIRST_WAIT, longest=MAX_WAIT), timedelta(seconds=retry_after))
        unchanged.update(trouble=trouble, failures=webhook.failures + 1, busy_until=now + wait, gone=trouble == "410")
    else:
        unchanged.update(trouble="", failures=0, busy_until=None)
    return 1


@action
def _claim() -> Message | None:
    now = clock.now()
    ready = due(now).filter(Q(webhook__busy_until=None) | Q(webhook__busy_until__lte=now)).select_related("webhook")
    # One that is always refused goes to the back, and holds up no other.
    ready = ready.order_by(F("tried_at").asc(nulls_first=True), "queued_at")
    message = ready.select_for_update(of=["webhook"], no_key=True, skip_locked=True).first()
    if message:
        message.webhook.busy_until = now + timedelta(seconds=TIMEOUT_SECONDS + 5)
        message.webhook.save(update_fields=["busy_until"])
        # Another thread then takes the next, in case this one is slow.
        jobs.wake("propagation")
    return message


def must_be_public(host: str) -> bool:
    """Staff choose these addresses, and must not be able to reach into the operator's network with them."""
    return not (settings.PRIVATE_WEBHOOKS or validate_host(host, settings.WEBHOOK_HOSTS))


def _post(message: Message) -> tuple[str, int]:
    """Post the message. Return what went wrong ("" if nothing did), and the seconds of any Retry-After."""
    try:
        sealed = secrets.decrypt(message.webhook.sealed)
    except secrets.Unreadable:
        return "unreadable", 0
    if "carrier" in sealed:
        return _carriers[sealed["carrier"]](message, sealed["settings"]), 0
    url, sent_at = sealed["url"], datetime.now(UTC)
    body = chat.body_for(url, message.body.get("text")) or jsontext.dumps(message.body)
    headers = {
        "content-type": "application/json",
        "webhook-id": str(message.pk),
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Signer(sealed["secret"]).sign(str(message.pk), sent_at, body),
    }
    public_only = must_be_public(addresses.origin(url)[1])
    try:
        answer = outbound.call(
            "POST", url, headers=headers, body=body.encode(), timeout=TIMEOUT_SECONDS, public_only=public_only
        )
    except outbound.NoReply as error:
        return error.trouble, 0
    return ("", 0) if 200 <= answer.status < 300 else (str(answer.status), answer.retry_after or 0)
