"""Copies outside Casekeep: who holds them, and seeing each notice through to its acknowledgement."""

from collections import defaultdict
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from core import jobs, journal, outbox
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, NotFound
from core.models import Actor, Message, Webhook
from core.rules.roles import WORKERS, Role
from retention.actions.destruction import recheck_requests
from retention.actions.folders import set_closed
from retention.actions.store import Writer
from retention.models import Copy, Folder, Holder, Notice
from retention.queries import copies
from retention.queries.access import Reader
from retention.queries.changes import restriction_on
from retention.queries.requests import require_desk
from retention.rules.vocabulary import REASON, Status

BATCH = 1000


@action
def register_copy(*, record_id: UUID, holder: str, by: Actor) -> tuple[Copy, bool]:
    """The copy, and whether it is new. A holder that nobody has set up works at once, and is told by a person."""
    by.require(*WORKERS)
    now = clock.now()
    # Locked as for deriving, so that a change either sees this copy or refuses it.
    [record] = Writer(Reader(by, now).read(record_id).folder, by, now).lock_parents([record_id])
    if record.status != Status.CURRENT:
        raise Conflict(f"This record is {record.status}. Copy a current version.", code="not_current")
    Holder.objects.get_or_create(name=holder)
    copy, created = Copy.objects.get_or_create(record=record, holder_id=holder, defaults={"at": now})
    if created:
        journal.append(record.folder_id, "record.copied", by=by, at=now, about=record.pk, holder=holder)
    return copy, created


@action
def set_holder(*, name: str, url: str, by: Actor, secret: str | None = None) -> tuple[Holder, str]:
    """Set a holder's webhook. Returns the holder and its new signing secret."""
    by.require(Role.ADMIN, Role.PRIVACY)
    holder = lock_holder(name)
    holder.webhook, secret = outbox.set_webhook(holder.webhook, url=url, secret=secret)
    save_holder(holder, store="", by=by)
    return holder, secret


def lock_holder(name: str) -> Holder:
    Holder.objects.get_or_create(name=name)
    return Holder.objects.select_for_update(no_key=True).get(name=name)


def save_holder(holder: Holder, *, store: str, by: Actor) -> None:
    """Save a holder that has a new address. What was learnt of the old one no longer counts."""
    assert holder.webhook
    holder.store, holder.found_at = store, None
    holder.save()
    copies.checks().filter(webhook=holder.webhook).delete()
    now, host = clock.now(), holder.webhook.host
    journal.append(journal.ADMINISTRATION, "holder.set", by=by, at=now, holder=holder.name, host=host)
    jobs.wake("propagation")


@action
def confirm_notices(*, name: str, reason: str, by: Actor, through: int | None = None) -> Holder:
    """Record a person's confirmation that the holder has acted on its notices, up to the one numbered `through`."""
    require_desk(by)
    holder = Holder.objects.filter(name=name).first()
    if holder is None:
        raise NotFound("There is no such holder.")
    notices, now = copies.waiting().filter(copy__holder=holder), clock.now()
    if count := _acknowledge(notices if through is None else notices.filter(pk__lte=through), by, now):
        unneeded = Message.objects.filter(webhook=holder.webhook, delivered_at=None, notices__isnull=False)
        Message.objects.filter(pk__in=unneeded.exclude(notices__in=copies.waiting()).values("pk")).delete()
        folder = Folder.objects.create(kind="confirmation")
        record = Writer(folder, by, now).keep_paper(REASON, {"reason": reason})
        set_closed(folder, now, now=now)
        stream = journal.ADMINISTRATION
        journal.append(stream, "holder.confirmed", by=by, at=now, record=record, holder=name, count=count)
    return holder


@action
def send_notices() -> int:
    claimed = copies.unsent().select_for_update(of=["self"], skip_locked=True).order_by("pk")
    rows = list(claimed.values_list("pk", "copy__record", "copy__holder__webhook", "change")[:BATCH])
    grouped: dict[tuple[UUID, str], dict[int, str]] = defaultdict(dict)
    for notice, record, webhook, change in rows:
        grouped[webhook, change][notice] = str(record)
    for (webhook, change), records in grouped.items():
        data = {"records": list(records.values())}
        message = outbox.queue(Webhook.objects.get(pk=webhook), f"records.{change}", now=clock.now(), data=data)
        Notice.objects.filter(pk__in=records).update(message=message)
    return len(rows)


@action
def note_deliveries() -> int:
    claimed = copies.delivered().select_for_update(of=["self"], skip_locked=True).values_list("pk", flat=True)
    ids = list(claimed[:BATCH])
    return _acknowledge(Notice.objects.filter(pk__in=ids), None, clock.now()) if ids else 0


def _acknowledge(notices: QuerySet[Notice], by: Actor | None, now: datetime) -> int:
    tagged = notices.values_list("copy__record__subjects", flat=True).distinct()
    subjects = sorted({subject for subjects in tagged for subject in subjects})
    # A request being advanced has locked its subjects, so it either sees this or is woken by it.
    restriction_on(subjects, lock=True)
    count = notices.update(acknowledged_at=now, confirmed_by=by)
    recheck_requests(subjects)
    return count
