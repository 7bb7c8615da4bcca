"""Following a change through the lineage in bounded batches. What is left to do is rows, so a kill loses none."""

from uuid import UUID

from django.db.models import QuerySet

from core import jobs, journal
from core.db import clock
from core.db.transactions import action
from retention.actions.expiry_dates import move_dates
from retention.actions.notices import notify
from retention.actions.sql import insert_for_each
from retention.models import PendingPropagation, Record
from retention.queries.lineage import children_of
from retention.rules.vocabulary import NEVER_STALE, Status

BATCH = 1000
JOBS = {PendingPropagation.STALE_CHILDREN: "propagation", PendingPropagation.NEW_DATES: "expiry"}
# How many batches an action does itself, so that an ordinary change is complete when it returns.
AT_ONCE = 5


def start(kind: str, records: QuerySet[Record]) -> None:
    _queue(kind, records)
    follow = spread_staleness if kind == PendingPropagation.STALE_CHILDREN else spread_dates
    if all(follow() for _ in range(AT_ONCE)):
        jobs.wake(JOBS[kind])


def pending(kind: str) -> QuerySet[PendingPropagation]:
    return PendingPropagation.objects.filter(kind=kind)


@action
def spread_staleness() -> int:
    claimed = _claim(PendingPropagation.STALE_CHILDREN)
    if not claimed:
        return 0
    now = clock.now()
    children = children_of(claimed).exclude(kind__in=NEVER_STALE)
    current = children.filter(status=Status.CURRENT).order_by("pk").select_for_update(no_key=True)
    found = dict(current.values_list("pk", "folder")[:BATCH])
    marked = Record.objects.filter(pk__in=found)
    # A tombstone passes it on, but is nothing for a case to refresh.
    marked.filter(destroyed_at=None).update(changed_at=now)
    marked.update(status=Status.STALE)
    if not children.filter(status=Status.CURRENT).exists():
        pending(PendingPropagation.STALE_CHILDREN).filter(record__in=claimed).delete()
        _queue(PendingPropagation.STALE_CHILDREN, children.filter(status=Status.SUPERSEDED))
    if found:
        notify(marked.filter(destroyed_at=None), "stale", now=now)
        _queue(PendingPropagation.STALE_CHILDREN, marked)
    folders = list(found.values())
    for folder in sorted(set(folders)):
        journal.append(folder, "records.went_stale", by=None, at=now, count=folders.count(folder))
    return len(claimed)


@action
def spread_dates() -> int:
    claimed = _claim(PendingPropagation.NEW_DATES)
    if claimed:
        moved = move_dates(claimed, clock.now())
        pending(PendingPropagation.NEW_DATES).filter(record__in=claimed).delete()
        if moved:
            _queue(PendingPropagation.NEW_DATES, children_of(moved).filter(follows_parents=True))
    return len(claimed)


def _claim(kind: str) -> list[UUID]:
    return list(pending(kind).select_for_update(skip_locked=True).values_list("record", flat=True)[:BATCH])


def _queue(kind: str, records: QuerySet[Record]) -> None:
    # The update changes nothing. It waits for a job that has claimed the row, so the row is there after that job ends.
    insert = """
        INSERT INTO retention_ripple (kind, record_id) SELECT %s, chosen.id FROM ({}) chosen(id)
        ON CONFLICT (kind, record_id) DO UPDATE SET kind = excluded.kind
    """
    insert_for_each(insert, [kind], records)
