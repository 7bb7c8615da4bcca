"""What the owner of a folder tells the store about it. These run inside the owner's transaction."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from core.db import prepared
from retention.actions.expiry_dates import reschedule
from retention.actions.subjects import enrol
from retention.models import Folder, Scope
from retention.rules.vocabulary import Lifetime


def share_scope(name: str, *, providers: list[str] | None) -> Scope:
    return Scope.objects.update_or_create(name=name, defaults={"providers": providers})[0]


def open_folder(
    *, scope: str | None, kind: str = "case", subjects: Sequence[str] = (), purposes: Sequence[str] = ()
) -> Folder:
    readers = _scope(scope)[0] if scope else None
    return prepared.insert(Folder(kind=kind, scope=readers, subjects=enrol(subjects), purposes=sorted(set(purposes))))


@prepared.Query
def _scope(name: str) -> QuerySet[Scope]:
    return Scope.objects.filter(name=name)


def set_closed(folder: Folder, closed_at: datetime | None, *, now: datetime) -> None:
    """Closing starts the periods that wait for it, and reopening stops those that have not run out."""
    folder.closed_at = closed_at
    folder.save(update_fields=["closed_at"])
    reschedule(folder.records.all(), now=now)


def keep_working_records(folder: Folder, *, until: datetime, now: datetime) -> None:
    """Working records last as long as their lease, whether or not a job is there to see it lapse."""
    folder.working_until = until
    folder.save(update_fields=["working_until"])
    reschedule(folder.records.filter(lifetime=Lifetime.WORKING), now=now)


def end_working_records(folder: Folder, *, now: datetime) -> None:
    if folder.working_until:
        keep_working_records(folder, until=min(now, folder.working_until), now=now)
        folder.working_until = None
        folder.save(update_fields=["working_until"])


def pin(record_id: UUID, *, holder: UUID) -> bool:
    """Whether it was in time. The lock makes a batch that is about to destroy the record wait, and see the pin."""
    pinning = """
        INSERT INTO retention_pin (record_id, holder)
        SELECT id, %s FROM retention_record WHERE id = %s AND destroyed_at IS NULL FOR SHARE
    """
    return bool(prepared.run(pinning, [holder, record_id]))


def unpin(*, holder: UUID) -> None:
    prepared.send("DELETE FROM retention_pin WHERE holder = %s", [holder])
