"""Setting up, trying and removing subscriptions."""

from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from casekeep.integrations.feed import marks
from casekeep.integrations.feed.reading import Cursor
from casekeep.integrations.subscriptions import queries
from casekeep.integrations.subscriptions.models import Subscription
from cases.views.sentences import SENTENCES
from core import jobs, journal, outbox
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor, Webhook
from core.rules.addresses import check_url
from core.rules.roles import Role
from core.rules.types import Name, Request

MAX_SUBSCRIPTIONS = 50
TEST = "subscription.test"


def _known_type(type: str) -> str:
    """A mistyped one would never be sent, and nobody would know why."""
    if type in SENTENCES:
        return type
    likely = get_close_matches(type, SENTENCES, n=1) or ["case.ready"]
    raise ValueError(f"No event has this type. Give one that `GET /events` shows, such as {likely[0]}.")


class SubscriptionSettings(Request):
    url: Annotated[str, Field(max_length=2000), AfterValidator(check_url)]
    types: Annotated[list[Annotated[Name, AfterValidator(_known_type)]], Field(max_length=200)] | None = None
    """The types of event to post, such as `case.ready`. With none, all."""
    workflows: Annotated[list[Name], Field(max_length=200)] | None = None
    """With none, all."""


@action
def set_subscription(
    *, name: str, settings: SubscriptionSettings, by: Actor, secret: str | None = None
) -> tuple[Subscription, str]:
    """Returns it with its new signing secret. A new one starts from now, and a replaced one keeps its place."""
    by.require(Role.ADMIN)
    workflows = sorted(set(settings.workflows or ()))
    if by.workflows and not (workflows and all(map(by.entitled_to, workflows))):
        raise Invalid({"workflows": f"Name only workflows that you administer: {', '.join(by.workflows)}."})
    lock_names(["subscriptions"])
    subscription = Subscription.objects.select_for_update().filter(name=name).first()
    if subscription and not queries.visible_to(by).filter(name=name).exists():
        raise Forbidden("A subscription to other workflows has this name. Choose another.")
    if not subscription and Subscription.objects.count() >= MAX_SUBSCRIPTIONS:
        raise Conflict(f"There can be {MAX_SUBSCRIPTIONS} subscriptions. Remove one first.")
    webhook, secret = outbox.set_webhook(
        subscription.webhook if subscription else None, url=settings.url, secret=secret
    )
    if subscription is None:
        subscription = Subscription(name=name)
        subscription.cursor = Cursor(marks.now())
    subscription.webhook, subscription.workflows = webhook, workflows
    subscription.types = sorted(set(settings.types or ()))
    subscription.save()
    _note("subscription.set", subscription, by, types=subscription.types, workflows=workflows)
    jobs.wake("propagation")
    return subscription, secret


@action
def remove_subscription(*, name: str, by: Actor) -> None:
    """Remove it, with the messages that still wait for it."""
    subscription = _lock(name, by)
    _note("subscription.removed", subscription, by)
    subscription.webhook.delete()


@action
def send_test(*, name: str, by: Actor) -> Subscription:
    """Queue a test message, and try what is waiting now, however long the receiver has been failing."""
    subscription, now = _lock(name, by), clock.now()
    if queries.waiting(subscription) < queries.MAX_WAITING:
        outbox.queue(subscription.webhook, TEST, now=now, data={"subscription": name})
    Webhook.objects.filter(pk=subscription.webhook_id, failures__gt=0).update(busy_until=now, gone=False)
    jobs.wake("propagation")
    return subscription


def _lock(name: str, by: Actor) -> Subscription:
    by.require(Role.ADMIN)
    list(Subscription.objects.select_for_update().filter(name=name))
    return queries.load(name, by)


def _note(event: str, subscription: Subscription, by: Actor, **data: Any) -> None:
    name, host = subscription.name, subscription.webhook.host
    journal.append(journal.ADMINISTRATION, event, by=by, at=clock.now(), subscription=name, host=host, **data)
