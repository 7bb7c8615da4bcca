"""Putting a new version in a record's place."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

from core import journal
from retention.actions import propagation
from retention.actions.expiry_dates import reschedule
from retention.actions.notices import notify
from retention.actions.store import Lineage, Writer
from retention.models import PendingPropagation, Record
from retention.queries import lineage
from retention.rules.vocabulary import Lifetime, Sensitivity, Status


def sources_of(old: Record, writer: Writer) -> list[Record]:
    """The latest versions of its parents, readable or not: without the link, their erasure would miss the new one."""
    earlier = list(lineage.parents_of([old.pk]).only("status", "series"))
    return writer.lock_sources(lineage.latest_ids(earlier))


def add_version(
    writer: Writer, old: Record, status: Status, content: Any, sources: Sequence[Record], *, id: UUID | None = None
) -> Record:
    """`status` is what `old` becomes. If that is corrected, everything derived from it goes stale."""
    inherited = Lineage(
        parents=sources,
        purposes=old.purposes,
        sensitivity=Sensitivity(old.sensitivity),
        replaces=old,
        about=old.subjects,
        id=id,
    )
    new = writer.write(
        old.kind,
        content,
        lifetime=Lifetime(old.lifetime),
        lineage=inherited,
        retention_class=old.retention_class_id,
        field="content",
    )
    replaced, now = Record.objects.filter(pk=old.pk), writer.now
    replaced.update(status=status, replaced_at=now, changed_at=now)
    reschedule(replaced, now=now)
    notify(replaced, status.value, now=now)
    journal.append(new.folder_id, "record.written", by=writer.by, at=now, about=new.pk, record=new, kind=new.kind)
    if status == Status.CORRECTED:
        propagation.start(PendingPropagation.STALE_CHILDREN, replaced)
    return new
