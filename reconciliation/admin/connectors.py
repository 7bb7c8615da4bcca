"""Setting up a destination's connector, trying it, and removing it."""

from typing import Any, ClassVar

from django.conf import settings
from django.contrib import messages
from django.contrib.admin.utils import quote
from django.core.exceptions import NON_FIELD_ERRORS
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from cases.models import Destination
from core.admin.operations import Operation
from core.errors import Invalid
from reconciliation.actions.destinations import DestinationSettings, set_destination, try_connection
from reconciliation.admin.setting_parts import Labels, parts_of
from reconciliation.connectors import registry
from reconciliation.connectors.http_settings import PLACEHOLDERS, HttpSettings
from reconciliation.queries.conditions import connector_label
from reconciliation.queries.connections import connection_of, health_of, shown_settings
from reconciliation.rules.paging import STYLES

PLACEHOLDER_LIST = ", ".join(f"{{{name}}}" for name in sorted(PLACEHOLDERS))
NESTING_HELP = "A dot nests a field, as in refund.amount."

LABELS: Labels = {"timeout_seconds": ("Timeout in seconds", "")}
HTTP_LABELS: Labels = {
    "token": ("Bearer token", "Sent with every call, in the Authorization header."),
    "send": ("Send effects", "Used only while “Sent by Casekeep” is on."),
    "send.url": ("URL to send to", f"The URL, headers and body may hold {PLACEHOLDER_LIST}."),
    "send.headers": ("Headers for sending", "Idempotency-Key is always sent."),
    "send.body": ("Body", f"With no rows: the action, subject, amount, currency and arguments. {NESTING_HELP}"),
    "send.correlation_field": ("Identifier field", ""),
    "readback": ("Read effects back", "This is how Casekeep settles an unknown outcome by itself."),
    "readback.url": (
        "URL to read from",
        "Put {idempotency_key} in it, unless it is a list to search. 404 means absent.",
    ),
    "readback.headers": ("Headers for reading", ""),
    "readback.body": ("Body", f"For a readback by POST. {NESTING_HELP}"),
    "readback.fields": ("Field mapping", ""),
    "readback.minor_units": ("Amounts are in minor units", "Such as cents."),
    "readback.negative_amounts": ("Amounts are negative", "Such as -51.90 for a refund of 51.90."),
    "readback.created_field": ("Creation time field", ""),
    "readback.status": ("Records have a status", "A value that is not listed here tells nothing."),
    "readback.status.field": ("Status field", ""),
    "succeeded": ("Values that mean succeeded", "One to a line."),
    "pending": ("Values that mean pending", "One to a line."),
    "failed": ("Values that mean failed", "One to a line."),
    "readback.search": ("Search a list", "The URL lists effects, and Casekeep goes through every page."),
    "readback.search.items": ("List field", ""),
    "readback.search.paging": (
        "How the list is paged",
        "Until you choose, Casekeep can find an effect here, but cannot tell that one is absent. The settings below "
        "are only for a list that differs from the kind that you choose.",
    ),
    **{f"readback.search.paging.{name}": (style.label, "") for name, style in STYLES.items()},
    "readback.search.next_field": ("Next page field", ""),
    "more_field": ("“Has more” field", ""),
    "last_field": ("“Is last” field", ""),
    "paging_in_body": ("Send the paging parameter in the body", "For a search by POST."),
    "minor_unit_exponents": (
        "Decimals of minor units",
        "Only where this destination's differ from ISO 4217's, or Casekeep asks. For example, name IDR and value 0.",
    ),
    "source": ("Read source versions", "So that a change made during a pause is seen before sending."),
    "source.url": ("URL of a source", ""),
}


class SetConnector(Operation[Destination]):
    slug, label, done = "connector", "Set up the connector", "The connector is saved."
    submit_label = "Save"
    template = "admin/reconciliation/connector_form.html"
    chosen: ClassVar[str | None] = None

    @classmethod
    def of_type(cls, kind: str | None) -> type["SetConnector"]:
        return type(cls.__name__, (cls,), {"chosen": kind})

    def prepare(self) -> None:
        self.connection = connection = connection_of(self.row)
        self.types = {kind: connector_label(kind) for kind in settings.CONNECTORS}
        self.kind = self.chosen or (connection.type if connection and connection.type in self.types else "http")
        self.replaces = connector_label(connection.type) if connection and connection.type != self.kind else ""
        stored = shown_settings(connection) if connection and not self.replaces else {}
        model = registry.connector_class(self.kind).settings_model
        self.root = parts_of(
            self, model, stored, {**LABELS, **HTTP_LABELS} if issubclass(model, HttpSettings) else LABELS
        )

    def clean(self) -> None:
        if not self.root.is_valid():
            self.add_error(None, "Nothing was saved. Check the marked rows.")

    def perform(self) -> Destination:
        given = DestinationSettings(connector={**self.root.value(), "type": self.kind})
        try:
            return set_destination(name=self.row.name, settings=given, by=self.by)
        except Invalid as invalid:
            errors: dict[str, list[str]] = {}
            for path, texts in invalid.errors.items():
                name, prefix = self._field_for(path)
                errors.setdefault(name, []).extend(prefix + each for each in texts)
            raise Invalid(errors) from None

    def _field_for(self, path: str) -> tuple[str, str]:
        """The form field for an error's path, and a prefix for the message if there is no such field."""
        steps = tuple(path.split(".")[1:])
        part = [each for each in self.root.walk() if steps[: len(each.setting.path)] == each.setting.path][-1]
        if part.names:
            return part.names[0], ""
        where = " ".join([part.setting.label, *steps[len(part.setting.path) :]]).strip()
        return NON_FIELD_ERRORS, f"{where}: " if where else ""


class TryConnection(Operation[Destination]):
    slug, label, done = "test", "Test the connection", "The destination answered, and nothing was written."
    effect = "Casekeep reads with the saved settings, and checks that a made-up key finds nothing. It writes nothing."
    atomic = False

    @classmethod
    def applies_to(cls, row: Destination) -> bool:
        return row.reads_back

    def perform(self) -> Destination:
        self.health = health_of(try_connection(destination=self.row, by=self.by))
        return self.row

    def receipt(self, request: HttpRequest, row: Destination) -> HttpResponse:
        if self.health.read_fault:
            messages.error(request, f"The test failed. {self.health.read_fault.explanation}")
        elif self.health.send_fault:
            messages.warning(request, f"Reading works, but the test cannot try a send. {self.health.explanation}")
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
            self.add_error(
                None, "Casekeep sends through this connector. Turn off “Sent by Casekeep” in the settings first."
            )

    def perform(self) -> Destination:
        return set_destination(name=self.row.name, settings=DestinationSettings(connector=None), by=self.by)


CONNECTOR_OPERATIONS: list[type[Operation[Any]]] = [SetConnector, TryConnection, RemoveConnector]
