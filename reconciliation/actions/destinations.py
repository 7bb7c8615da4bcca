"""Setting up destinations, and trying their connectors."""

from functools import partial
from typing import Annotated, Any

from pydantic import Field, SecretStr, Strict

from cases.actions.names import require_no_clash
from cases.models import Destination
from cases.rules.vocabulary import Basis
from core import journal, secrets
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.roles import Role
from core.rules.types import Flag, Request, checked
from reconciliation.actions import proof, rechecks
from reconciliation.connectors import registry
from reconciliation.connectors.base import CannotTell
from reconciliation.models import Connection, Receiver
from reconciliation.queries.callbacks import receiver_of, secrets_of
from reconciliation.queries.connections import connection_of, connector_of, stored_settings
from reconciliation.rules import masking, signatures
from reconciliation.rules.signatures import Scheme

DAY = 24 * 60 * 60
MAX_WAIT = 30 * DAY
MAX_SECRETS = 5


class CallbackSettings(Request):
    scheme: Scheme
    secrets: Annotated[list[SecretStr], Field(min_length=1, max_length=MAX_SECRETS)]
    """A message signed with any of them is taken. A mask stands for the secret now at its place in the list."""


class DestinationSettings(Request):
    """Fields that are left out keep their values."""

    enabled: Flag = True
    send_seconds: Annotated[int, Strict(), Field(ge=1, le=DAY)] = 60
    """For how long after dispatch a sender may start."""
    settle_seconds: Annotated[int, Strict(), Field(ge=0, le=MAX_WAIT)] | None = None
    """How long after that a send is sure to be visible or dead. With none, only a person can establish absence."""
    overdue_seconds: Annotated[int, Strict(), Field(ge=0, le=MAX_WAIT)] = 900
    """How long after the settling time an unsettled effect goes to its case's owner."""
    accepts: list[Basis] | None = None
    """The bases on which a verification counts, in place of the defaults. `person` always does."""
    connector: dict[str, Any] | None = None
    """Its `type` and that type's settings. Null removes it. A masked credential that is sent back keeps its value."""
    callbacks: CallbackSettings | None = None
    """How the messages that it posts to `callbacks/NAME` are signed. With null, none is taken."""
    brokered: Flag = False
    """Casekeep sends through the connector, and workers never do."""
    send_on_approval: Flag = False
    """Casekeep dispatches what a person approves from now on, with no worker. It needs `brokered`, and ends with it."""
    synthetic: Flag = False
    """It is a simulation. What its connector sees is labelled so, and never counts in production."""


@action
def set_destination(*, name: str, settings: DestinationSettings, by: Actor | None) -> Destination:
    if by:
        by.require(Role.ADMIN)
    require_no_clash(Destination, name)
    changes = settings.model_dump(mode="json", exclude_unset=True, exclude={"connector", "callbacks"})
    columns = {field: value for field, value in changes.items() if field != "send_on_approval"}
    destination, _ = Destination.objects.update_or_create(name=name, defaults=columns)
    changes |= _set_send_on_approval(destination, changes.get("send_on_approval"))
    if "connector" in settings.model_fields_set:
        _connect(destination, settings.connector)
        changes["connector"] = settings.connector["type"] if settings.connector else "none"
    if "callbacks" in settings.model_fields_set:
        _set_receiver(destination, settings.callbacks)
        changes["callbacks"] = settings.callbacks.scheme if settings.callbacks else "none"
    if destination.brokered and not _can_send(destination):
        raise Invalid({"brokered": "Casekeep needs a connector that can send. Set one up, or turn this off."})
    rechecks.look_again(destination.name)
    journal.append(journal.ADMINISTRATION, "destination.set", by=by, at=clock.now(), destination=name, **changes)
    return destination


def try_connection(*, destination: Destination, by: Actor) -> Connection:
    """Call the destination without writing to it. The connection's health then says how that went."""
    by.require(Role.ADMIN)
    connection = connection_of(destination)
    if connection is None or not destination.reads_back:
        raise Conflict("Only a connector that reads back can be tried without a write.", code="no_readback")
    proof.try_settings(connection)
    connection.refresh_from_db()
    return connection


def _set_send_on_approval(destination: Destination, given: bool | None) -> dict[str, bool]:
    """Returns the change, if there is one. Saving the setting again keeps the time from which approvals count."""
    if given and not destination.brokered:
        raise Invalid({"send_on_approval": "Only what Casekeep itself sends can go on approval. Turn that on too."})
    wanted = destination.brokered and (destination.send_on_approval if given is None else given)
    if wanted == destination.send_on_approval:
        return {}
    destination.sends_approved_since = clock.now() if wanted else None
    destination.save(update_fields=["sends_approved_since"])
    return {"send_on_approval": wanted}


def _connect(destination: Destination, given: dict[str, Any] | None) -> None:
    existing = connection_of(destination)
    if given is None:
        Connection.objects.filter(destination=destination).delete()
        destination.reads_back = False
    else:
        given = masking.unmask(registry.with_default_urls(given), stored_settings(existing), field="connector")
        connector = registry.build(given)
        destination.reads_back = connector.can_read_back
        if not _is_unchanged(existing, given["type"], connector.settings):
            Connection(
                destination=destination,
                type=given["type"],
                sealed=secrets.encrypt(given),
                source_prefix=connector.source_prefix,
                version=existing.version + 1 if existing else 1,
                configured_at=clock.now(),
                fault=connector.missing_setting or "",
                # New settings do not show that sending works again. A send does.
                send_fault=existing.send_fault if existing and connector.can_send else "",
                send_status=existing.send_status if existing else None,
            ).save()
        if connector.source_prefix and connector.source_prefix != (existing and existing.source_prefix):
            rechecks.read_sources_again(destination.name)
    destination.save(update_fields=["reads_back"])


def _is_unchanged(existing: Connection | None, kind: str, settings: object) -> bool:
    """Whether the settings are unchanged. Saving them again must not reset what they have proved."""
    try:
        return existing is not None and existing.type == kind and connector_of(existing).settings == settings
    except CannotTell:
        return False


def _can_send(destination: Destination) -> bool:
    connection = connection_of(destination)
    try:
        return connection is not None and connector_of(connection).can_send
    except CannotTell:
        # Its settings cannot be read, and that must not stop an administrator from disabling it.
        return True


def _set_receiver(destination: Destination, given: CallbackSettings | None) -> None:
    """Part of `set_destination`, which holds the lock and writes the journal."""
    if given is None:
        Receiver.objects.filter(destination=destination).delete()
        return
    stored, now = secrets_of(receiver_of(destination)), clock.now()
    submitted = [secret.get_secret_value() for secret in given.secrets]
    wanted: list[str] = masking.unmask(submitted, list(stored), field="callbacks.secrets")
    for index, secret in enumerate(wanted):
        checked(secret, partial(signatures.check_secret, given.scheme), field=f"callbacks.secrets.{index}")
    sealed = secrets.encrypt({secret: stored.get(secret, now) for secret in wanted})
    Receiver(destination=destination, scheme=given.scheme, sealed=sealed).save()
