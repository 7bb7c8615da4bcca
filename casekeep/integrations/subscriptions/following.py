"""Each subscription follows the feed, and queues what it finds in the outbox, in one transaction with its cursor."""

from datetime import datetime, timedelta

from django.db.models import Count, Q, QuerySet

from casekeep.integrations.feed import marks, reading
from casekeep.integrations.feed.reading import Cursor
from casekeep.integrations.subscriptions.models import Subscription
from casekeep.integrations.subscriptions.queries import MAX_WAITING, waiting
from cases.models import Case, Workflow
from cases.queries.spellings import stored_spellings
from core import jobs, outbox
from core.db import clock
from core.db.transactions import action
from core.models import Event, Message

BATCH = 100
KEPT_FOR = timedelta(days=1)
# Sent after a restore, when the subscription's place in the feed means nothing any more.
RESET = "subscription.reset"


def due() -> list[str]:
    """The names of those that have events to read, and room to queue them."""
    undelivered = Message.objects.filter(delivered_at=None).values("webhook").annotate(count=Count("pk"))
    full = undelivered.filter(count__gte=MAX_WAITING).values("webhook")
    able = Subscription.objects.exclude(Q(webhook__gone=True) | Q(webhook__in=full))
    return [each.name for each in able if _is_behind(each.cursor)]


def queue_batch() -> int:
    return sum(map(_queue_for, due()))


def delivered(now: datetime) -> QuerySet[Message]:
    return Message.objects.filter(webhook__subscription__isnull=False, delivered_at__lte=now - KEPT_FOR)


def _is_behind(cursor: Cursor) -> bool:
    return cursor.has_more or Event.objects.filter(cursor.done.after()).exists() or not cursor.done.is_valid()


@action
def _queue_for(name: str) -> int:
    subscription = Subscription.objects.select_for_update(skip_locked=True).filter(name=name).first()
    if subscription is None or (room := MAX_WAITING - waiting(subscription)) <= 0:
        return 0
    cursor = subscription.cursor
    if (cursor.until or cursor.done).is_valid():
        events, subscription.cursor = reading.read_after(_matching(subscription), cursor, min(room, BATCH))
        _queue(subscription, events)
        queued = len(events)
    else:
        subscription.cursor, queued = Cursor(marks.now()), 1
        outbox.queue(subscription.webhook, RESET, now=clock.now(), data={"subscription": name})
    subscription.save(update_fields=["position"])
    if queued:
        jobs.wake("propagation")
    return queued


def _matching(subscription: Subscription) -> QuerySet[Event]:
    cases = Case.objects.all()
    if subscription.workflows:
        cases = cases.filter(workflow__in=stored_spellings(Workflow, *subscription.workflows))
    events = Event.objects.filter(stream__in=cases.values("pk"))
    return events.filter(type__in=subscription.types) if subscription.types else events


def _queue(subscription: Subscription, events: list[Event]) -> None:
    """A message says only where to look. The receiver reads the rest with its own token, and so its own rights."""
    workflows = dict(Case.objects.filter(pk__in={event.stream for event in events}).values_list("pk", "workflow"))
    for event in events:
        data = {
            "case": str(event.stream),
            "workflow": workflows[event.stream],
            "number": event.number,
            "about": event.about and str(event.about),
            **{name: event.data[name] for name in ("outcome", "reasons") if name in event.data},
        }
        outbox.queue(subscription.webhook, event.type, now=event.at, data=data)
