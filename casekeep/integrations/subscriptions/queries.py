"""Who may see a subscription, and how its deliveries are going."""

from datetime import datetime
from enum import StrEnum

from django.db.models import Count, Max, Min, Q, QuerySet

from casekeep.integrations.subscriptions.models import Subscription
from core.errors import NotFound
from core.models import Actor, Message
from core.rules.types import Reply
from retention.rules.stores import trouble_words

# With this many undelivered, a subscription stops reading the feed, and goes on from there when there is room.
MAX_WAITING = 1000


class DeliveryStatus(StrEnum):
    WORKING = "working"
    FAILING = "failing"
    STOPPED = "stopped"


class DeliveryHealth(Reply):
    status: DeliveryStatus
    problem: str | None
    """What went wrong at the last try."""
    waiting: int
    """Undelivered messages. At 1,000, later events wait in the journal."""
    waiting_since: datetime | None
    next_try_at: datetime | None
    delivered_at: datetime | None
    """The latest delivery, if it was within a day."""


def visible_to(by: Actor) -> QuerySet[Subscription]:
    """An administrator of some workflows has only the subscriptions that keep to those."""
    rows = Subscription.objects.select_related("webhook")
    return rows.filter(workflows__contained_by=by.workflows).exclude(workflows=[]) if by.workflows else rows


def load(name: str, by: Actor) -> Subscription:
    if found := visible_to(by).filter(name=name).first():
        return found
    raise NotFound("There is no such subscription.")


def waiting(subscription: Subscription) -> int:
    return Message.objects.filter(webhook=subscription.webhook_id, delivered_at=None).count()


def health_of(subscriptions: list[Subscription]) -> dict[str, DeliveryHealth]:
    """By name, in one query."""
    undelivered = Q(delivered_at=None)
    messages = Message.objects.filter(webhook__in=[each.webhook_id for each in subscriptions])
    totals = messages.values_list("webhook").annotate(
        count=Count("pk", filter=undelivered), since=Min("queued_at", filter=undelivered), last=Max("delivered_at")
    )
    by_webhook = {row[0]: row[1:] for row in totals}
    return {each.name: _health(each, *by_webhook.get(each.webhook_id, (0, None, None))) for each in subscriptions}


def _health(
    subscription: Subscription, waiting: int, since: datetime | None, delivered_at: datetime | None
) -> DeliveryHealth:
    webhook, status, problem = subscription.webhook, DeliveryStatus.WORKING, None
    if webhook.gone:
        status, problem = DeliveryStatus.STOPPED, "It answered 410, so nothing more is sent. Set it up again."
    elif webhook.trouble.isdecimal():
        status, problem = DeliveryStatus.FAILING, f"It answered {webhook.trouble}. Only a 2xx counts as delivered."
    elif webhook.trouble:
        status, problem = DeliveryStatus.FAILING, trouble_words(webhook.trouble)
    return DeliveryHealth(
        status=status,
        problem=problem,
        waiting=waiting,
        waiting_since=since,
        next_try_at=webhook.busy_until if status == DeliveryStatus.FAILING else None,
        delivered_at=delivered_at,
    )
