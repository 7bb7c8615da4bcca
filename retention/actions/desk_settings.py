"""Changing the templates of replies, and the completion webhook."""

from datetime import datetime
from functools import partial

from core import jobs, journal, outbox
from core.db.transactions import action, lock_names, share_names
from core.models import Actor, Webhook
from core.rules.types import checked, storable
from retention.models import CompletionWebhook, PrivacyRequest, ReplyTemplate
from retention.queries.desk_settings import completion_webhook, templates
from retention.queries.requests import require_desk
from retention.rules import replies
from retention.rules.replies import ReplyKind

LOCK = "privacy desk settings"


@action
def set_template(*, kind: ReplyKind, text: str, by: Actor) -> None:
    """Empty text brings back the default wording."""
    require_desk(by)
    now = lock_names([LOCK])
    text = checked(text.replace("\r\n", "\n").strip(), storable, field="text")
    checked(text, partial(replies.check_template, kind), field="text")
    if (text := text or replies.DEFAULTS[kind]) == templates()[kind]:
        return
    if text == replies.DEFAULTS[kind]:
        ReplyTemplate.objects.filter(kind=kind).delete()
    else:
        ReplyTemplate.objects.update_or_create(kind=kind, defaults={"text": text})
    journal.append(journal.ADMINISTRATION, "reply_template.changed", by=by, at=now, kind=kind)


@action
def set_completion_webhook(*, url: str, by: Actor, secret: str | None = None) -> tuple[Webhook, str]:
    """Return the webhook and its new signing secret."""
    require_desk(by)
    now = lock_names([LOCK])
    webhook, secret = outbox.set_webhook(completion_webhook(), url=url, secret=secret)
    CompletionWebhook.objects.get_or_create(webhook=webhook)
    journal.append(journal.ADMINISTRATION, "completion_webhook.set", by=by, at=now, host=webhook.host)
    jobs.wake("propagation")
    return webhook, secret


@action
def remove_completion_webhook(*, by: Actor) -> None:
    """Messages that it has yet to take go with it."""
    require_desk(by)
    now = lock_names([LOCK])
    if webhook := completion_webhook():
        webhook.delete()
        journal.append(journal.ADMINISTRATION, "completion_webhook.removed", by=by, at=now)


def announce_finished(request: PrivacyRequest, *, now: datetime) -> None:
    # Shared, so that the webhook is not removed before the message commits.
    share_names([LOCK])
    if webhook := completion_webhook():
        data = {"request": str(request.pk), "kind": request.kind, "status": request.status}
        outbox.queue(webhook, "request.finished", now=now, data=data)
        jobs.wake("propagation")
