from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from cases.models import Destination
from cases.rules.vocabulary import Basis
from core.admin.base import RoleAdmin
from core.admin.operations import Edit, Operation
from core.errors import Invalid
from core.journal import ADMINISTRATION
from core.models import Event
from core.rules.types import validate
from core.templatetags import ui
from core.web.forms import NameInput, PeriodField, explained
from core.web.pages import PageRequest
from reconciliation.actions.destinations import DAY, MAX_WAIT, DestinationSettings, set_destination
from reconciliation.admin.callbacks import EditCallbacks
from reconciliation.admin.connectors import CONNECTOR_OPERATIONS, SetConnector
from reconciliation.queries.conditions import condition_of, overview
from reconciliation.queries.connections import connection_of

BASES = {
    Basis.CONNECTOR: "Casekeep's own look in the destination.",
    Basis.CALLBACK: "A signed message from the destination.",
    Basis.WORKER: "The worker's own look. It never establishes that nothing happened.",
    Basis.RECEIPT: "The destination's reply to the send, with no further check.",
    Basis.SYNTHETIC: "A made-up result, for tests. It never counts in production.",
}


FLAGS = ("enabled", "brokered", "send_on_approval", "synthetic")
PERIODS = ("send_seconds", "settle_seconds", "overdue_seconds")


class DestinationForm(Operation[Destination]):
    enabled = forms.BooleanField(required=False, help_text="While this is off, nothing new is sent to it.")
    send_seconds = PeriodField(
        label="Time to send", between=(1, DAY), help_text="How long a sender has to start, once it is cleared to send."
    )
    settle_seconds = PeriodField(
        required=False,
        unit="minutes",
        between=(0, MAX_WAIT),
        label="Settling time",
        help_text="How long after that a send is sure to be visible or dead. Too short a period can allow a duplicate. "
        "Leave it empty if you do not know: then only a person can establish that nothing happened.",
    )
    overdue_seconds = PeriodField(
        unit="minutes",
        between=(0, MAX_WAIT),
        label="Overdue after",
        help_text="How long after the settling time an unsettled effect goes to its case's owner.",
    )
    brokered = forms.BooleanField(
        label="Sent by Casekeep",
        required=False,
        help_text="Casekeep sends through the connector, and workers never do. Set that up first.",
    )
    send_on_approval = forms.BooleanField(
        label="Sent on approval",
        required=False,
        help_text="Casekeep sends what a person approves from now on, without waiting for a worker.",
    )
    synthetic = forms.BooleanField(
        required=False, help_text="It is a simulation. What its connector sees never counts in production."
    )
    verification = forms.ChoiceField(
        label="What verifies an effect, besides a person's look",
        widget=forms.RadioSelect,
        choices=explained(
            {
                "usual": "A connector or a callback, and the worker's own look where no connector can look.",
                "chosen": "Only what is ticked below.",
            }
        ),
    )
    accepts = forms.MultipleChoiceField(
        label="Chosen bases", choices=explained(BASES), widget=forms.CheckboxSelectMultiple, required=False
    )

    def prepare(self) -> None:
        row = getattr(self, "row", None) or Destination()
        self.initial = {name: getattr(row, name) for name in (*FLAGS, *PERIODS, "accepts")}
        self.initial |= {name: timedelta(seconds=n) for name in PERIODS if (n := getattr(row, name)) is not None}
        self.initial["verification"] = "usual" if row.accepts is None else "chosen"

    def save_as(self, name: str) -> Destination:
        data = self.cleaned_data
        if data["verification"] == "usual" and data["accepts"]:
            raise Invalid({"accepts": "These would have no effect. Pick “Chosen” above, or untick them."})
        given = {flag: data[flag] for flag in FLAGS}
        given |= {each: None if data[each] is None else int(data[each].total_seconds()) for each in PERIODS}
        given["accepts"] = data["accepts"] if data["verification"] == "chosen" else None
        return set_destination(name=name, settings=validate(DestinationSettings, given), by=self.by)


class AddDestination(DestinationForm):
    slug, label, done = "destination", "Add a destination", "The destination is added."
    field_order = ["name"]

    name = NameInput(in_urls=True, help_text="Agents give this name in a proposal. It cannot be changed later.")

    def perform(self) -> Destination:
        name = self.cleaned_data["name"]
        if Destination.objects.filter(name=name).exists():
            raise Invalid({"name": "This destination is already there. Edit it, or choose another name."})
        return self.save_as(name)


class EditDestination(DestinationForm, Edit[Destination]):
    slug, label, done = "settings", "Edit settings", "The settings are saved."
    submit_label = "Save"

    def perform(self) -> Destination:
        return self.save_as(self.row.name)


@admin.register(Destination)
class DestinationAdmin(RoleAdmin[Destination]):
    title = "Destinations"
    icon = "server-stack"
    summary = "The systems in which effects happen, and what counts as proof that one did."
    when_empty = "A destination appears when a proposal first names it, with safe defaults. Add one to set it up first."

    facts = ("status", "sent_by", "time_to_send", "settling_time", "overdue_after", "verified_by")
    detail_template = "admin/reconciliation/destination.html"
    list_display = ("name", "status", "connector", "sent_by", "settling_time", "verified_by")
    ordering = ["name"]
    search_fields = ["name"]
    search_help_text = "Search by name"

    creators = [AddDestination]
    operations = [*CONNECTOR_OPERATIONS, EditDestination, EditCallbacks]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Destination]:
        return overview()

    def operation_page(
        self, request: PageRequest, operation: type[Operation[Destination]], pk: str | None = None
    ) -> HttpResponse:
        if operation is SetConnector:
            operation = SetConnector.of_type(request.GET.get("type"))
        return super().operation_page(request, operation, pk)

    def state_of(self, row: Destination) -> dict[str, object]:
        connection = connection_of(row)
        return {
            "Version of the connector's settings": connection and connection.version,
            "Sent by Casekeep": row.brokered,
        }

    def detail_context(self, request: PageRequest, row: Destination) -> dict[str, Any]:
        events = Event.objects.filter(stream=ADMINISTRATION, data__destination=row.name)
        own = [each for each in self.operations if each.applies_to(row) and each not in CONNECTOR_OPERATIONS]
        return {
            "buttons": self._buttons(own, row.pk),
            "condition": condition_of(row),
            "events": events.select_related("actor").order_by("-number")[:20],
        }

    @admin.display(ordering="-enabled")
    def status(self, row: Destination) -> str:
        return render_to_string("reconciliation/dispatch_state.html", {"condition": condition_of(row)})

    def connector(self, row: Destination) -> str:
        return render_to_string("reconciliation/connector_health.html", {"condition": condition_of(row)})

    def sent_by(self, row: Destination) -> str:
        if row.send_on_approval:
            return "Casekeep, on approval"
        return "Casekeep" if row.brokered else "Workers"

    def overdue_after(self, row: Destination) -> str:
        return ui.duration(row.overdue_seconds)

    def time_to_send(self, row: Destination) -> str:
        return ui.duration(row.send_seconds)

    def settling_time(self, row: Destination) -> str:
        return "Not declared" if row.settle_seconds is None else ui.duration(row.settle_seconds)

    def verified_by(self, row: Destination) -> list[str]:
        return sorted(basis.capitalize() for basis in row.accepted_bases(environment=""))
