"""Pinning a record, so that every later worker is served it. A pin does not change how long the record is kept."""

from uuid import UUID

from cases.actions.locking import LockedCase, lock_case
from cases.models import PinnedRecord
from cases.queries.records import MAX_RECORD_BYTES, is_context
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS
from retention.models import Record
from retention.queries.access import Reader
from retention.queries.dates import unexpired

MAX_PINS = 50


@action
def pin_record(*, record_id: UUID, by: Actor) -> Record:
    record = _read(record_id, by)
    with lock_case(record.folder_id, by) as locked:
        if record.replaced_at:
            raise Conflict(f"This version was {record.status}. Pin its successor.", code="not_current")
        add_pin(locked, record, by)
        return record


@action
def unpin_record(*, record_id: UUID, by: Actor) -> Record:
    record = _read(record_id, by)
    with lock_case(record.folder_id, by) as locked:
        if pin := locked.case.pins.filter(record=record.series or record.pk).select_related("by").first():
            if by.is_agent and not pin.by.is_agent:
                raise Forbidden(f"{pin.by.name} pinned this. Ask a reviewer to unpin it.")
            pin.delete()
            locked.note("record.unpinned", about=record.pk)
        return record


def add_pin(locked: LockedCase, record: Record, by: Actor) -> None:
    if not is_context(record):
        raise Invalid({"pinned": "Only a note, summary or the like with a workflow or company lifetime can be pinned."})
    if record.size > MAX_RECORD_BYTES:
        raise Invalid({"pinned": f"A pinned record holds at most {MAX_RECORD_BYTES >> 10} KiB. Pin a summary of it."})
    pins, first = locked.case.pins, record.series or record.pk
    if pin := pins.filter(record=first).select_related("by").first():
        if pin.by.is_agent and not by.is_agent:
            pins.filter(pk=pin.pk).update(by=by, at=locked.now)
            locked.note("record.pinned", about=record.pk)
        return
    kept = locked.case.folder.records.filter(unexpired(locked.now), replaced_at=None, destroyed_at=None)
    pinned = list(pins.values_list("record", flat=True))
    if (kept.filter(pk__in=pinned) | kept.filter(series__in=pinned)).count() >= MAX_PINS:
        raise Invalid({"pinned": f"A case holds at most {MAX_PINS} pinned records. Unpin one first."})
    PinnedRecord.objects.create(case=locked.case, record_id=first, by=by, at=locked.now)
    locked.note("record.pinned", about=record.pk)


def _read(record_id: UUID, by: Actor) -> Record:
    by.require(*WORKERS)
    return Reader(by, clock.now(), logged=False).read(record_id)
