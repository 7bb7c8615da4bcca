"""Copies of records that are held outside Casekeep."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from core.api.endpoint import Known
from core.api.routes import Routes
from core.errors import NotFound
from core.models import Actor
from core.rules.addresses import check_url
from core.rules.roles import PRIVACY, WORKERS, Role
from core.rules.types import Key, Reason, Reply, Request, checked_key
from retention.actions import copies, stores
from retention.models import Copy, Holder
from retention.queries.copies import checks, table_of, waiting
from retention.rules.stores import PgvectorSettings, PgvectorTable, trouble_words

routes = Routes("Outside copies", scoped=True)


class NewCopy(Request):
    holder: Key


class HolderAddress(Request):
    url: Annotated[str, Field(max_length=2000), AfterValidator(check_url)]


class CopyView(Reply):
    record: UUID
    holder: str
    at: datetime


class HolderView(Reply):
    name: str
    waiting: int
    """How many notices it has not acknowledged."""
    problem: str | None
    """What went wrong at the last try, and what to do."""
    pgvector: PgvectorTable | None
    checking: bool
    """Its store's settings have yet to pass their check."""
    found_at: datetime | None
    """When a registered copy was last found in its store."""


class HolderSet(HolderView):
    secret: str
    """It signs the notices, and is shown only now."""


def show_copy(copy: Copy, by: Actor) -> CopyView:
    return CopyView(record=copy.record_id, holder=copy.holder_id, at=copy.at)


def show_holder(holder: Holder, by: Actor) -> HolderView:
    return HolderView.from_row(
        holder,
        waiting=waiting().filter(copy__holder=holder).count(),
        problem=trouble_words(holder.webhook.trouble) if holder.webhook and holder.webhook.trouble else None,
        pgvector=table_of(holder),
        checking=checks().filter(webhook=holder.webhook).exists(),
    )


def show_secret(made: tuple[Holder, str], by: Actor) -> HolderSet:
    return HolderSet(**dict(show_holder(made[0], by)), secret=made[1])


@routes.post("records/<uuid:record_id>/copies", WORKERS, show=show_copy, status=201)
def register_copy(by: Actor, record_id: UUID, body: NewCopy) -> Copy | Known[Copy]:
    """Say that a system outside Casekeep holds a copy of a record.

    Call this before you make the copy, and keep the record's identifier with it.
    """
    copy, created = copies.register_copy(record_id=record_id, holder=body.holder, by=by)
    return copy if created else Known(copy)


@routes.put("holders/<str:name>", (Role.ADMIN, Role.PRIVACY), show=show_secret)
def set_holder(by: Actor, name: str, body: HolderAddress) -> tuple[Holder, str]:
    """Say where a holder's notices go, and get a new secret for them."""
    return copies.set_holder(name=checked_key(name), url=body.url, by=by)


@routes.put("holders/<str:name>/pgvector", (Role.ADMIN, Role.PRIVACY), show=show_holder)
def set_pgvector(by: Actor, name: str, body: PgvectorSettings) -> Holder:
    """Have Casekeep delete a holder's embeddings from a pgvector table itself.

    The settings are checked in the background. Read the holder for the result.
    """
    return stores.set_pgvector(name=checked_key(name), settings=body, by=by)


@routes.get("holders/<str:name>", (Role.ADMIN, Role.PRIVACY))
def read_holder(by: Actor, name: str) -> HolderView:
    """Read what waits for a holder, and what went wrong at its last try."""
    holder = Holder.objects.select_related("webhook").filter(name=checked_key(name)).first()
    if holder is None:
        raise NotFound("There is no such holder.")
    return show_holder(holder, by)


@routes.post("holders/<str:name>/confirm", PRIVACY, show=show_holder)
def confirm_notices(by: Actor, name: str, body: Reason) -> Holder:
    """Confirm that a holder has acted on all its waiting notices."""
    return copies.confirm_notices(name=checked_key(name), reason=body.reason, by=by)
