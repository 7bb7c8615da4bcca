"""Holders that are vector stores. Casekeep carries out their notices itself, as the outbox's messages come due."""

from datetime import timedelta
from typing import Any
from uuid import UUID, uuid5

from core import outbox
from core.db import clock
from core.db.transactions import action
from core.models import Actor, Message
from core.rules.roles import Role
from retention import pgvector
from retention.actions.copies import lock_holder, save_holder
from retention.models import Copy, Holder
from retention.queries import copies
from retention.rules.stores import CHECK, PGVECTOR, PgvectorSettings, StoreError, Trouble

# How long after registering a copy a worker may still be writing it.
WRITING_TIME = timedelta(hours=1)


@action
def set_pgvector(*, name: str, settings: PgvectorSettings, by: Actor) -> Holder:
    """Point a holder at a table. A worker checks it, since that is what must be able to reach it."""
    by.require(Role.ADMIN, Role.PRIVACY)
    holder = lock_holder(name)
    sealed = settings.model_dump() | {"password": settings.password.get_secret_value()}
    holder.webhook = outbox.set_carrier(holder.webhook, carrier=PGVECTOR, host=settings.host, settings=sealed)
    save_holder(holder, store=PGVECTOR, by=by)
    outbox.queue(holder.webhook, CHECK, now=clock.now(), data={})
    return holder


def carry_out(message: Message, sealed: dict[str, Any]) -> str:
    """Do what a message says, and read it back. Return what went wrong, or "" if nothing did."""
    settings = PgvectorSettings.model_validate(sealed)
    public_only = outbox.must_be_public(settings.host)
    try:
        with pgvector.opened(settings, timeout=outbox.TIMEOUT_SECONDS, public_only=public_only) as table:
            if message.body["type"] == CHECK:
                table.check_rights()
                _finds_copies(table, message, [])
            else:
                _apply(table, message, can_flag=bool(settings.restricted_column))
    except StoreError as error:
        return error.trouble
    return ""


def _apply(table: pgvector.Table, message: Message, *, can_flag: bool) -> None:
    records = [UUID(record) for record in message.body["data"]["records"]]
    if not message.body.get("again"):
        if not _finds_copies(table, message, records):
            raise StoreError(Trouble.NO_COPIES)
        _repeat_later(message, records)
    if message.body["type"] not in ("records.restricted", "records.unrestricted"):
        table.delete(records)
        return
    # Messages that fail are retried out of order, so the latest notice decides.
    restricted = copies.restricted_now(message.webhook_id, records)
    if can_flag:
        table.flag(restricted, restricted=True)
        table.flag(set(records) - restricted, restricted=False)
    else:
        table.delete(restricted)


def _repeat_later(message: Message, records: list[UUID]) -> None:
    """A change can overtake the worker that is writing a copy, so new copies get a second pass."""
    now = clock.now()
    new = Copy.objects.filter(holder__webhook=message.webhook_id, record__in=records, at__gt=now - WRITING_TIME)
    if ids := [str(record) for record in new.values_list("record", flat=True)]:
        body = message.body | {"data": {"records": ids}, "again": True}
        later = {"webhook_id": message.webhook_id, "body": body, "queued_at": now + WRITING_TIME}
        Message.objects.get_or_create(pk=uuid5(message.pk, "again"), defaults=later)


def _finds_copies(table: pgvector.Table, message: Message, records: list[UUID]) -> bool:
    """Whether this is shown to be the holder's table. Deleting from the wrong one would read back as a success."""
    holder = Holder.objects.filter(webhook=message.webhook_id, webhook__sealed=message.webhook.sealed)
    expected = copies.untouched(message.webhook_id)
    if table.holds_any(records) or table.holds_any(expected):
        # Noted before anything is deleted, so that a retry does not doubt the table that it emptied.
        holder.update(found_at=clock.now())
        return True
    return not expected and holder.exclude(found_at=None).exists()
