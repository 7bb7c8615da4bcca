"""Setting up destinations, and trying their connectors."""

from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, Strict

from cases.models import Case, Destination
from cases.rules.vocabulary import Basis, CaseStatus
from core import clock, jobs, journal, secrets
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Flag, Request
from core.transactions import action
from reconciliation.actions import calls
from reconciliation.actions.receivers import CallbackSettings, set_receiver
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection, Errand
from reconciliation.queries.connections import connection_of, connector_of
from reconciliation.rules import masking

DAY = 24 * 60 * 60


class DestinationSettings(Request):
    """Fields that are left out keep their values."""

    enabled: Flag = True
    send_seconds: Annotated[int, Strict(), Field(ge=1, le=DAY)] = 60
    """For how long after dispatch a sender may start."""
    settle_seconds: Annotated[int, Strict(), Field(ge=0, le=30 * DAY)] | None = None
    """How long after that a send is sure to be visible or dead. With none, only a person can establish absence."""
    overdue_seconds: Annotated[int, Strict(), Field(ge=0, le=30 * DAY)] = 900
    """How long after the quiet period an unsettled effect goes to its case's owner."""
    accepts: list[Basis] | None = None
    """The bases on which a verification counts, in place of the defaults. `person` always does."""
    connector: dict[str, Any] | None = None
    """Its `type` and that type's settings. Null removes it. A masked credential that is sent back keeps its value."""
    callbacks: CallbackSettings | None = None
    """How the messages that it posts to `callbacks/NAME` are signed. With null, none is taken."""
    brokered: Flag = False
    """Casekeep sends through the connector, and workers never do."""
    synthetic: Flag = False
    """It is a simulation. What its connector sees is labelled so, and never counts in production."""


@action
def set_destination(*, name: str, settings: DestinationSettings, by: Actor | None) -> Destination:
    if by:
        by.require(Role.ADMIN)
    changes = settings.model_dump(mode="json", exclude_unset=True, exclude={"connector", "callbacks"})
    destination, _ = Destination.objects.update_or_create(name=name, defaults=changes)
    if "connector" in settings.model_fields_set:
        _connect(destination, settings.connector)
        changes["connector"] = settings.connector["type"] if settings.connector else "none"
    if "callbacks" in settings.model_fields_set:
        set_receiver(destination, settings.callbacks)
        changes["callbacks"] = settings.callbacks.scheme if settings.callbacks else "none"
    if destination.brokered and not _can_send(destination):
        raise Invalid({"brokered": "Brokering needs a connector that can send. Set one up, or turn this off."})
    now = clock.now()
    # What could not be told before may be told now.
    Errand.objects.filter(destination=destination, attempt__status__in=["unknown", "acknowledged"]).update(due_at=now)
    jobs.wake("reconciliation")
    journal.append(journal.ADMINISTRATION, "destination.set", by=by, at=now, destination=name, **changes)
    return destination


def try_connection(*, destination: Destination, by: Actor) -> Connection:
    """Call the destination without writing to it. The connection's health then says how that went."""
    by.require(Role.ADMIN)
    connection = connection_of(destination)
    if connection is None or not destination.reads_back:
        raise Conflict("Only a connector that reads back can be tried without a write.", code="no_readback")
    with suppress(CannotTell):
        calls.ask(connection, lambda connector: connector.check())
        if not connection.proven:
            calls.try_to_prove(connection)
    connection.refresh_from_db()
    return connection


def _connect(destination: Destination, given: dict[str, Any] | None) -> None:
    earlier, before = connection_of(destination), None
    if earlier:
        with suppress(secrets.Unreadable):
            before = secrets.decrypt(earlier.sealed)
    if given is None:
        Connection.objects.filter(destination=destination).delete()
        destination.reads_back = False
    else:
        given = masking.unmask(given, before, field="connector")
        connector = registry.build(given)
        destination.reads_back = connector.can_read_back
        if not _is_same(earlier, given["type"], connector.settings):
            Connection(
                destination=destination,
                type=given["type"],
                sealed=secrets.encrypt(given),
                source_prefix=connector.source_prefix,
                version=earlier.version + 1 if earlier else 1,
            ).save()
        if connector.source_prefix and connector.source_prefix != (earlier and earlier.source_prefix):
            Case.objects.filter(status=CaseStatus.OPEN, sources_due_at=None).update(sources_due_at=clock.now())
    destination.save(update_fields=["reads_back"])


def _is_same(earlier: Connection | None, kind: str, settings: object) -> bool:
    """Saving the same settings again must not take away what they have proved."""
    try:
        return earlier is not None and earlier.type == kind and connector_of(earlier).settings == settings
    except CannotTell:
        return False


def _can_send(destination: Destination) -> bool:
    connection = connection_of(destination)
    try:
        return connection is not None and connector_of(connection).can_send
    except CannotTell:
        # Its settings cannot be read, and that must not stop an administrator from disabling it.
        return True
