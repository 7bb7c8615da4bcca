"""Destroying content. Expiry, review, redaction and erasure all end here, so no path can miss a hold."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from uuid import UUID

from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet

from core import jobs, journal
from core.db import clock
from core.db.transactions import action, share_names
from core.models import Actor, IdempotencyKey
from core.rules.roles import Role
from retention.actions.notices import notify
from retention.actions.sql import insert_for_each
from retention.models import Lookup, Mention, PendingDisposal, PendingPropagation, PrivacyRequest, Read, Record
from retention.queries import obstacles, reads
from retention.rules.vocabulary import ROUTINE, Cause, Obstacle, RequestStatus

BATCH = 1000
# Placing or releasing a hold takes this exclusively. Each batch takes it shared, and then reads the holds.
HOLD_LOCK = "holds"

# An erasure takes over from a routine disposal, since fewer things may delay it.
_QUEUE_DISPOSAL = """
INSERT INTO retention_sentence AS s (record_id, cause, request_id, by_id, obstacle)
SELECT chosen.id, %s, %s::uuid, %s::uuid, '' FROM ({}) chosen(id)
ON CONFLICT (record_id) DO UPDATE
SET cause = excluded.cause, request_id = excluded.request_id, by_id = excluded.by_id, obstacle = ''
WHERE s.cause IN ('expiry', 'review', 'deletion') AND excluded.cause NOT IN ('expiry', 'review', 'deletion')
   OR s.request_id IS NULL AND excluded.request_id IS NOT NULL
"""
_DESTROY = """
WITH queued AS (
    DELETE FROM retention_sentence WHERE record_id = ANY(%(ids)s::uuid[]) RETURNING *
), emptied AS (
    UPDATE retention_record r SET body = NULL, key = NULL, search = NULL, destroyed_at = %(now)s
    WHERE r.id = ANY(%(ids)s::uuid[]) AND r.destroyed_at IS NULL
    RETURNING r.id, r.folder_id, r.retention_class_id, r.subjects
), logged AS (
    INSERT INTO retention_destruction (record_id, cause, retention_class, request_id, by_id, at)
    SELECT id, cause, retention_class_id, request_id, by_id, %(now)s FROM emptied JOIN queued ON record_id = id
)
SELECT folder_id, cause, subjects, count(*) FROM emptied JOIN queued ON record_id = id GROUP BY 1, 2, 3
"""
_QUEUE_HASH_CLEANUP = """
INSERT INTO retention_sweep AS s (folder_id, due_at, keys, kept_for)
SELECT id, %s, %s::text[], '{}' FROM retention_folder WHERE id = %s AND kind = 'case'
ON CONFLICT (folder_id) DO UPDATE SET due_at = excluded.due_at, keys = s.keys || excluded.keys
"""


def queue_disposal(
    records: QuerySet[Record], cause: Cause, *, by: Actor | None = None, request: PrivacyRequest | None = None
) -> int:
    """Queue records for destruction, without bringing them into memory. The caller has stopped them being served."""
    # Folder by folder, so that a batch touches few journals.
    values = [cause.value, request.pk if request else None, by.pk if by else None]
    count = insert_for_each(_QUEUE_DISPOSAL, values, records.order_by("folder"))
    if count and cause != Cause.EXPIRY:
        jobs.wake("expiry" if cause in ROUTINE else "propagation")
    return count


@action
def queue_expired() -> int:
    # A record whose class has just changed waits for its new dates.
    redating = PendingPropagation.objects.filter(kind=PendingPropagation.NEW_DATES, record=OuterRef("pk"))
    due = obstacles.expired(clock.now()).filter(~Exists(redating)).order_by("expires_at")
    claimed = list(due.select_for_update(no_key=True, skip_locked=True).values_list("pk", flat=True)[:BATCH])
    return queue_disposal(Record.objects.filter(pk__any=claimed), Cause.EXPIRY) if claimed else 0


@action
def destroy_batch(*, routine: bool) -> int:
    if not obstacles.any_pending():
        return 0
    share_names([HOLD_LOCK])
    now = clock.now()
    freed = obstacles.freed(now, routine=routine).values("pk")[:BATCH]
    PendingDisposal.objects.filter(pk__in=freed).update(obstacle="")
    due = obstacles.pending_disposals(routine=routine).filter(obstacle="").select_for_update(skip_locked=True)
    claimed = list(due.values_list("pk", flat=True)[:BATCH])
    if claimed:
        destroy_unless_kept(claimed, now=now, routine=routine)
    return len(claimed)


def destroy_unless_kept(ids: list[UUID], *, now: datetime, routine: bool) -> None:
    """Destroy those of these queued records that nothing keeps. The caller has the hold lock."""
    with connection.cursor() as cursor:
        # Locked before the obstacles are read, so that a pin committed meanwhile is seen.
        cursor.execute("SELECT FROM retention_record WHERE id = ANY(%s::uuid[]) ORDER BY id FOR NO KEY UPDATE", [ids])
    by_obstacle: dict[str, list[UUID]] = defaultdict(list)
    chosen = Record.objects.filter(pk__any=ids).annotate(obstacle=obstacles.obstacle(now, routine=routine))
    for id, obstacle in chosen.exclude(obstacle="").values_list("pk", "obstacle"):
        by_obstacle[obstacle].append(id)
    for obstacle, delayed in by_obstacle.items():
        PendingDisposal.objects.filter(pk__any=delayed).update(obstacle=obstacle)
        notify(Record.objects.filter(pk__any=delayed), "restricted", now=now)
    kept = set(chain(*by_obstacle.values()))
    if free := [id for id in ids if id not in kept]:
        _destroy(free, now=now, routine=routine)


@action
def forget_old_reads() -> int:
    old = reads.expired(clock.now()).select_for_update(skip_locked=True)
    return Read.objects.filter(pk__in=list(old.values_list("pk", flat=True)[:BATCH])).delete()[0]


def end_obstacle(obstacle: Obstacle) -> None:
    """Have the jobs check again every disposal that this kind of obstacle delays."""
    if PendingDisposal.objects.filter(obstacle=obstacle).update(obstacle=""):
        jobs.wake("propagation")
        jobs.wake("expiry")


def recheck_requests(subjects: Sequence[int]) -> None:
    """Run these subjects' partial requests again, since what they waited for may have ended."""
    # Running ones too: the update waits for an executor that is about to call one partial, and then undoes that.
    unfinished = PrivacyRequest.objects.filter(status__in=[RequestStatus.RUNNING, RequestStatus.PARTIAL])
    if unfinished.filter(subjects__overlap=subjects).update(status=RequestStatus.RUNNING):
        jobs.wake("propagation")


def _destroy(ids: list[UUID], *, now: datetime, routine: bool) -> None:
    lookups = Lookup.objects.filter(record__any=ids)
    keys: dict[UUID, set[str]] = defaultdict(set)
    for folder, key in () if routine else lookups.values_list("folder", "key"):
        keys[folder].add(key)
    lookups.delete()
    Mention.objects.filter(record__any=ids).delete()
    notify(Record.objects.filter(pk__any=ids), "expired" if routine else "erased", now=now)
    with connection.cursor() as cursor:
        cursor.execute(_DESTROY, {"ids": ids, "now": now})
        destroyed = cursor.fetchall()
        counts: Counter[tuple[UUID, str]] = Counter()
        for folder, cause, _, count in destroyed:
            counts[folder, cause] += count
        folders = sorted({folder for folder, _ in counts})
        cursor.executemany(_QUEUE_HASH_CLEANUP, [(now, sorted(keys[folder]), folder) for folder in folders])
    if not routine:
        # A support desk could tell from a repeated request that an erasure is complete, and so that nothing held it up.
        from_intake = PrivacyRequest.objects.filter(pk__in=folders, opened_by__roles__contains=[Role.INTAKE])
        IdempotencyKey.objects.filter(folder__in=folders).exclude(folder__in=from_intake.values("pk")).delete()
    recheck_requests(sorted({subject for _, _, subjects, _ in destroyed for subject in subjects}))
    for (folder, cause), count in sorted(counts.items()):
        journal.append(folder, "records.destroyed", by=None, at=now, cause=cause, count=count)
