"""Setting up a destination's connector, trying it, and removing it."""

from typing import Any, ClassVar

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.admin.utils import quote
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cases.models import Destination
from core.admin.operations import Operation
from core.errors import Invalid
from core.pages import STALE, replace_value
from reconciliation.actions.destinations import DestinationSettings, set_destination, try_connection
from reconciliation.admin.setting_parts import Words, parts_of
from reconciliation.connectors import registry
from reconciliation.connectors.http_settings import PLACEHOLDERS, HttpSettings
from reconciliation.queries.conditions import connector_label
from reconciliation.queries.connections import connection_of, health_of, shown_settings

FILLED = ", ".join(f"{{{name}}}" for name in sorted(PLACEHOLDERS))
NESTING = "A dot nests a field, as in refund.amount."

WORDS: Words = {"timeout_seconds": ("Timeout in seconds", "")}
HTTP_WORDS: Words = {
    "token": ("Bearer token", "Sent with every call, in the Authorization header."),
    "send": ("Send effects", "Used only while the destination is brokered."),
    "send.url": ("URL to send to", f"The URL, headers and body may hold {FILLED}."),
    "send.headers": ("Headers for sending", "Idempotency-Key is always sent."),
    "send.body": ("Body", f"With no rows: the action, subject, amount, currency and arguments. {NESTING}"),
    "send.correlation_field": ("Identifier field", ""),
    "readback": ("Read effects back", "This is how Casekeep settles an unknown outcome by itself."),
    "readback.url": (
        "URL to read from",
        "Put {idempotency_key} in it, unless it is a list to search. 404 means absent.",
    ),
    "readback.headers": ("Headers for reading", ""),
    "readback.body": ("Body", f"For a readback by POST. {NESTING}"),
    "readback.fields": ("Field mapping", ""),
    "readback.minor_units": ("Amounts are in minor units", "Such as cents."),
    "readback.status": ("Records have a status", "A value that is not listed here tells nothing."),
    "readback.status.field": ("Status field", ""),
    "succeeded": ("Values that mean succeeded", "One to a line."),
    "pending": ("Values that mean pending", "One to a line."),
    "failed": ("Values that mean failed", "One to a line."),
    "readback.search": ("Search a list", "The URL lists effects, and Casekeep goes through every page."),
    "readback.search.items": ("List field", ""),
    "readback.search.next_field": ("Next page field", ""),
    "cursor_parameter": ("", "The query parameter that takes the cursor, if the next page field is not a URL."),
    "source": ("Read source versions", "So that a change made during a pause is seen before dispatch."),
    "source.url": ("URL of a source", ""),
}


class SetConnector(Operation[Destination]):
    slug, label, done = "connector", "Set up the connector", "The connector is saved."
    submit_label = "Save"
    template = "admin/reconciliation/connector_form.html"
    chosen: ClassVar[str | None] = None

    revision = forms.IntegerField(widget=forms.HiddenInput)

    @classmethod
    def of_type(cls, kind: str | None) -> type["SetConnector"]:
        return type(cls.__name__, (cls,), {"chosen": kind})

    def prepare(self) -> None:
        self.connection = connection = connection_of(self.row)
        self.types = {kind: connector_label(kind) for kind in settings.CONNECTORS}
        self.kind = self.chosen or (connection.type if connection and connection.type in self.types else "http")
        self.replaces = connector_label(connection.type) if connection and connection.type != self.kind else ""
        self.initial["revision"] = connection.version if connection else 0
        stored = shown_settings(connection) if connection and not self.replaces else {}
        model = registry.connector_class(self.kind).settings_model
        self.root = parts_of(self, model, stored, {**WORDS, **HTTP_WORDS} if issubclass(model, HttpSettings) else WORDS)

    def clean(self) -> None:
        if self.cleaned_data.get("revision") != self.initial["revision"]:
            self.add_error(None, STALE)
            replace_value(self, "revision", str(self.initial["revision"]))
        if not self.root.is_valid():
            self.add_error(None, "Nothing was saved. Check the marked rows.")

    def perform(self) -> Destination:
        given = DestinationSettings(connector={**self.root.value(), "type": self.kind})
        try:
            return set_destination(name=self.row.name, settings=given, by=self.by)
        except Invalid as invalid:
            placed: dict[str, list[str]] = {}
            for path, said in invalid.errors.items():
                name, lead = self._place(path)
                placed.setdefault(name, []).extend(lead + each for each in said)
            raise Invalid(placed) from None

    def _place(self, path: str) -> tuple[str, str]:
        """The field that an error belongs beside, and the words that it needs if there is none."""
        steps = tuple(path.split(".")[1:])
        part = [each for each in self.root.walk() if steps[: len(each.setting.path)] == each.setting.path][-1]
        if part.names:
            return part.names[0], ""
        where = " ".join([part.setting.label, *steps[len(part.setting.path) :]]).strip()
        return NON_FIELD_ERRORS, f"{where}: " if where else ""


class TryConnection(Operation[Destination]):
    slug, label, done = "test", "Test the connection", "The destination answered, and nothing was written."
    effect = "Casekeep makes a read with the saved settings. It writes nothing to the destination."

    @classmethod
    def applies_to(cls, row: Destination) -> bool:
        return row.reads_back

    def perform(self) -> Destination:
        self.health = health_of(try_connection(destination=self.row, by=self.by))
        return self.row

    def receipt(self, request: HttpRequest, row: Destination) -> HttpResponse:
        if self.health.fault:
            messages.error(request, f"The test failed. {self.health.explanation}")
        elif self.health.proven:
            messages.success(request, self.done)
        else:
            messages.info(request, f"{self.done} Until it finds a real effect, a mistyped path cannot be ruled out.")
        return redirect("admin:cases_destination_change", quote(row.pk))


class RemoveConnector(Operation[Destination]):
    slug, label, done = "disconnect", "Remove the connector", "The connector and its credentials are removed."
    destructive = True
    effect = (
        "Its settings and credentials are erased, and cannot be brought back. Casekeep stops reading this destination, "
        "so an unknown outcome there waits for a callback, a worker or a person."
    )

    @classmethod
    def applies_to(cls, row: Destination) -> bool:
        return connection_of(row) is not None

    def clean(self) -> None:
        if self.row.brokered:
            self.add_error(None, "Casekeep sends through this connector. Turn off “Brokered” in the settings first.")

    def perform(self) -> Destination:
        return set_destination(name=self.row.name, settings=DestinationSettings(connector=None), by=self.by)


CONNECTOR_OPERATIONS: list[type[Operation[Any]]] = [SetConnector, TryConnection, RemoveConnector]
