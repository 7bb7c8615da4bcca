"""Subscriptions: webhooks that are posted the events of cases."""

from django.http import HttpRequest

from casekeep.integrations.subscriptions import actions, queries
from casekeep.integrations.subscriptions.models import Subscription
from core.api.paging import Page, Paged, page_of
from core.api.routes import Routes
from core.models import Actor
from core.rules.roles import ADMINS
from core.rules.types import Reply, checked_key

routes = Routes("Subscriptions")


class SubscriptionView(Reply):
    name: str
    host: str
    """The rest of its URL may be a credential, and is never shown."""
    types: list[str]
    workflows: list[str]
    health: queries.DeliveryHealth


class SubscriptionSet(SubscriptionView):
    secret: str
    """It signs the messages, and is shown only now."""


def show_all(rows: list[Subscription]) -> list[SubscriptionView]:
    health = queries.health_of(rows)
    return [SubscriptionView.from_row(each, host=each.webhook.host, health=health[each.name]) for each in rows]


def show_secret(made: tuple[Subscription, str], by: Actor) -> SubscriptionSet:
    return SubscriptionSet(**dict(show_all([made[0]])[0]), secret=made[1])


@routes.put("subscriptions/<str:name>", ADMINS, show=show_secret)
def set_subscription(by: Actor, name: str, body: actions.SubscriptionSettings) -> tuple[Subscription, str]:
    """Have events posted to a URL, and get a new secret for them.

    A new subscription starts from now. One that is replaced keeps its place, and the messages that wait for it.
    """
    return actions.set_subscription(name=checked_key(name), settings=body, by=by)


@routes.get("subscriptions", ADMINS)
def list_subscriptions(by: Actor, query: Paged, request: HttpRequest) -> Page[SubscriptionView]:
    """List subscriptions, with their health."""
    return page_of(queries.visible_to(by), order="name", asked=query, request=request, show=show_all)


@routes.get("subscriptions/<str:name>", ADMINS)
def read_subscription(by: Actor, name: str) -> SubscriptionView:
    """Read a subscription, with its health."""
    return show_all([queries.load(checked_key(name), by)])[0]


@routes.delete("subscriptions/<str:name>", ADMINS)
def remove_subscription(by: Actor, name: str) -> SubscriptionView:
    """Remove a subscription, with the messages that wait for it.

    The reply is how it last stood.
    """
    last = read_subscription(by, name)
    actions.remove_subscription(name=last.name, by=by)
    return last
