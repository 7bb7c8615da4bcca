"""The outbox: content-free messages, queued in the transaction that caused them and posted until they are taken."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet
from standardwebhooks.webhooks import Webhook as Signer

from core import clock, outbound, secrets
from core.models import Message, Webhook
from core.rules import addresses, jsontext, signing
from core.transactions import action

TIMEOUT = 10
LONGEST_WAIT = timedelta(hours=1)
KEPT_FOR = timedelta(days=30)


def set_webhook(webhook: Webhook | None, *, url: str) -> tuple[Webhook, str]:
    """The webhook and its new secret, which is shown once. Whatever was waiting goes to the new address."""
    secret = signing.new_secret()
    fresh = Webhook(sealed=secrets.encrypt({"url": url, "secret": secret}), host=addresses.origin(url)[1])
    if webhook:
        fresh.pk, fresh._state.adding = webhook.pk, False
    fresh.save()
    return fresh, secret


def queue(webhook: Webhook, type: str, *, now: datetime, data: dict[str, Any], **more: Any) -> Message:
    body = {"type": type, "timestamp": now.isoformat(), "data": data, **more}
    return Message.objects.create(webhook=webhook, body=body, queued_at=now)


def due(now: datetime) -> QuerySet[Message]:
    """It includes those whose webhook is being posted to now, and leaves out those whose webhook is failing."""
    ready = Q(webhook__failures=0) | Q(webhook__busy_until__lte=now)
    return Message.objects.filter(ready, delivered_at=None, webhook__gone=False)


def spent(now: datetime) -> QuerySet[Message]:
    return Message.objects.filter(delivered_at__lte=now - KEPT_FOR)


def purge_batch() -> int:
    ids = list(spent(clock.now()).values_list("pk", flat=True)[:500])
    Message.objects.filter(pk__in=ids).delete()
    return len(ids)


def post_one() -> int:
    """Each webhook gets one post at a time, so a slow one ties up one executor."""
    message = _claim()
    if message is None:
        return 0
    trouble, retry_after = _post(message)
    now, webhook = clock.now(), message.webhook
    Message.objects.filter(pk=message.pk).update(tried_at=now, delivered_at=None if trouble else now)
    # If it was set up afresh meanwhile, this says nothing about it.
    same = Webhook.objects.filter(pk=webhook.pk, busy_until=webhook.busy_until)
    if trouble:
        wait = max(
            min(timedelta(seconds=5) * 2 ** min(webhook.failures, 20), LONGEST_WAIT), timedelta(seconds=retry_after)
        )
        same.update(trouble=trouble, failures=webhook.failures + 1, busy_until=now + wait, gone=trouble == "410")
    else:
        same.update(trouble="", failures=0, busy_until=None)
    return 1


@action
def _claim() -> Message | None:
    now = clock.now()
    free = due(now).filter(Q(webhook__busy_until=None) | Q(webhook__busy_until__lte=now)).select_related("webhook")
    # One that is always refused goes to the back, and holds up no other.
    free = free.order_by(F("tried_at").asc(nulls_first=True), "queued_at")
    message = free.select_for_update(of=["webhook"], no_key=True, skip_locked=True).first()
    if message:
        message.webhook.busy_until = now + timedelta(seconds=TIMEOUT + 5)
        message.webhook.save(update_fields=["busy_until"])
    return message


def _post(message: Message) -> tuple[str, int]:
    """What went wrong, if anything, and for how many seconds it asked to be left alone."""
    try:
        settings = secrets.decrypt(message.webhook.sealed)
    except secrets.Unreadable:
        return "unreadable", 0
    body, sent_at = jsontext.dumps(message.body), datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": str(message.pk),
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Signer(settings["secret"]).sign(str(message.pk), sent_at, body),
    }
    try:
        answer = outbound.call("POST", settings["url"], headers=headers, body=body.encode(), timeout=TIMEOUT)
    except outbound.NoReply as silence:
        return silence.trouble, 0
    return ("", 0) if 200 <= answer.status < 300 else (str(answer.status), answer.retry_after or 0)
