from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

from django import forms
from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from casekeep.integrations.subscriptions import actions, queries
from casekeep.integrations.subscriptions.models import Subscription
from casekeep.integrations.subscriptions.queries import DeliveryHealth, DeliveryStatus
from core.admin.base import RoleAdmin
from core.admin.operations import Edit, Operation
from core.errors import Invalid
from core.journal import ADMINISTRATION
from core.models import Actor, Event
from core.rules import signing
from core.rules.types import validate
from core.templatetags import ui
from core.web.binding import digest
from core.web.forms import LinesField, NameInput, UrlInput
from core.web.pages import PageRequest

LIST = "admin:subscriptions_subscription_changelist"
TONES = {DeliveryStatus.WORKING: "good", DeliveryStatus.FAILING: "warn", DeliveryStatus.STOPPED: "bad"}


class SubscriptionForm(Operation[Subscription]):
    url = UrlInput(help_text="Where to post. It is kept encrypted, and only its host is shown again.")
    types = LinesField(
        label="Events",
        required=False,
        widget=forms.Textarea({"rows": 3}),
        help_text="One type to a line. case.ready says that an agent could go on. Leave it empty for every event.",
    )
    workflows = LinesField(
        required=False, widget=forms.Textarea({"rows": 3}), help_text="One to a line. Leave it empty for all."
    )

    def save_as(self, name: str) -> Subscription:
        given = {field: self.cleaned_data[field] for field in actions.SubscriptionSettings.model_fields}
        subscription, self.secret = actions.set_subscription(
            name=name,
            settings=validate(actions.SubscriptionSettings, given),
            secret=self.shown.secret(signing.PREFIX, back=reverse(LIST)),
            by=self.by,
        )
        return subscription

    def receipt(self, request: HttpRequest, row: Subscription) -> HttpResponse:
        context = {"title": f"The secret for {row}", "secret": self.secret, "back": reverse(LIST)}
        return render(request, "core/webhook_secret.html", context)


class AddSubscription(SubscriptionForm):
    slug, label = "subscription", "Add a subscription"
    field_order = ["name"]

    name = NameInput(in_urls=True, help_text="Your own name for the receiver. It cannot be changed later.")

    def prepare(self) -> None:
        self.initial = {"types": ["case.ready"], "workflows": self.by.workflows}

    def perform(self) -> Subscription:
        if Subscription.objects.filter(name=self.cleaned_data["name"]).exists():
            raise Invalid({"name": "This subscription is already there. Edit it, or choose another name."})
        return self.save_as(self.cleaned_data["name"])


class EditSubscription(SubscriptionForm, Edit[Subscription]):
    slug, label, submit_label = "settings", "Edit", "Save"
    effect = "Saving makes a new secret, and retires the old one. Messages that are waiting go to the new address."

    def prepare(self) -> None:
        self.initial = {"types": self.row.types, "workflows": self.row.workflows}

    def perform(self) -> Subscription:
        return self.save_as(self.row.name)


class SendTest(Operation[Subscription]):
    slug, label, done = "test", "Send a test", "A test is on its way. Reload this page to see how it went."
    effect = f"It is posted a message of the type {actions.TEST}, and any that are waiting are tried again now."

    def perform(self) -> Subscription:
        return actions.send_test(name=self.row.name, by=self.by)


class RemoveSubscription(Operation[Subscription]):
    slug, label, destructive = "remove", "Remove", True
    effect = "Nothing more is posted to it, including messages that are waiting. An agent that it wakes stays asleep."

    def perform(self) -> Subscription:
        actions.remove_subscription(name=self.row.name, by=self.by)
        return self.row

    def receipt(self, request: HttpRequest, row: Subscription) -> HttpResponse:
        messages.success(request, "The subscription is removed.")
        return redirect(LIST)


@admin.register(Subscription)
class SubscriptionAdmin(RoleAdmin[Subscription]):
    title = "Subscriptions"
    icon = "bell-alert"
    summary = "Webhooks that are told of events in cases, so that an agent can sleep until it is needed."
    when_empty = "Add one to call a worker when it can go on, such as after an approval. Messages hold no content."

    list_display = ("name", "status", "host", "events", "in_workflows", "waiting", "last_delivery")
    facts = ("status", "problem", "host", "events", "in_workflows", "waiting", "oldest", "next_try", "last_delivery")
    ordering = ["name"]

    creators = [AddSubscription]
    operations = [SendTest, EditSubscription, RemoveSubscription]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Subscription]:
        return queries.visible_to(cast(Actor, request.user))

    def prefetch(self, rows: Sequence[Subscription]) -> None:
        health = queries.health_of(list(rows))
        for row in rows:
            vars(row)["health"] = health[row.name]

    def facts_of(self, row: Subscription) -> Sequence[str]:
        return [name for name in self.facts if _health(row).problem or name not in ("problem", "oldest", "next_try")]

    def state_of(self, row: Subscription) -> dict[str, object]:
        return {"Address and secret": digest(bytes(row.webhook.sealed).hex())}

    def detail_context(self, request: PageRequest, row: Subscription) -> dict[str, Any]:
        events = Event.objects.filter(stream=ADMINISTRATION, data__subscription=row.name)
        return {"events": events.select_related("actor").order_by("-number")[:20]}

    def status(self, row: Subscription) -> str:
        return ui.badge(_health(row).status, tone=TONES[_health(row).status])

    def problem(self, row: Subscription) -> str | None:
        return _health(row).problem

    def host(self, row: Subscription) -> str:
        return row.webhook.host

    def events(self, row: Subscription) -> list[str] | str:
        return row.types or "All"

    @admin.display(description="Workflows")
    def in_workflows(self, row: Subscription) -> list[str] | str:
        return row.workflows or "All"

    def waiting(self, row: Subscription) -> str:
        count = _health(row).waiting
        return f"{count:,}, and later events are kept for it" if count >= queries.MAX_WAITING else str(count)

    @admin.display(description="Waiting since")
    def oldest(self, row: Subscription) -> datetime | None:
        return _health(row).waiting_since

    def next_try(self, row: Subscription) -> datetime | None:
        return _health(row).next_try_at

    def last_delivery(self, row: Subscription) -> datetime | str:
        return _health(row).delivered_at or "None in the last day"


def _health(row: Subscription) -> DeliveryHealth:
    return cast(DeliveryHealth, vars(row)["health"])
