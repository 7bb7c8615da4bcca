"""Following a change through the lineage in bounded batches. What is left to do is rows, so a kill loses none."""

from uuid import UUID

from django.db import connection
from django.db.models import QuerySet

from core import clock, jobs, journal
from core.transactions import action
from retention.actions.notices import notify
from retention.actions.scheduling import move_dates
from retention.models import Edge, Record, Ripple
from retention.rules.vocabulary import NEVER_STALE, Status

BATCH = 1000
JOBS = {Ripple.STALE_CHILDREN: "propagation", Ripple.NEW_DATES: "expiry"}
# How many batches an action does itself, so that an ordinary change is complete when it returns.
AT_ONCE = 5


def start(kind: str, records: QuerySet[Record]) -> None:
    _queue(kind, records)
    follow = spread_staleness if kind == Ripple.STALE_CHILDREN else spread_dates
    if all(follow() for _ in range(AT_ONCE)):
        jobs.wake(JOBS[kind])


def pending(kind: str) -> QuerySet[Ripple]:
    return Ripple.objects.filter(kind=kind)


@action
def spread_staleness() -> int:
    claimed = _claim(Ripple.STALE_CHILDREN)
    if not claimed:
        return 0
    now = clock.now()
    children = Record.objects.filter(pk__in=Edge.objects.filter(parent__in=claimed).values("child")).exclude(
        kind__in=NEVER_STALE
    )
    current = children.filter(status=Status.CURRENT).order_by("pk").select_for_update(no_key=True)
    found = dict(current.values_list("pk", "folder")[:BATCH])
    marked = Record.objects.filter(pk__in=found)
    # A tombstone passes it on, but is nothing for a case to refresh.
    marked.filter(destroyed_at=None).update(changed_at=now)
    marked.update(status=Status.STALE)
    if not children.filter(status=Status.CURRENT).exists():
        pending(Ripple.STALE_CHILDREN).filter(record__in=claimed).delete()
        _queue(Ripple.STALE_CHILDREN, children.filter(status=Status.SUPERSEDED))
    if found:
        notify(marked.filter(destroyed_at=None), "stale", now=now)
        _queue(Ripple.STALE_CHILDREN, marked)
    folders = list(found.values())
    for folder in sorted(set(folders)):
        journal.append(folder, "records.went_stale", by=None, at=now, count=folders.count(folder))
    return len(claimed)


@action
def spread_dates() -> int:
    claimed = _claim(Ripple.NEW_DATES)
    if claimed:
        moved = move_dates(claimed, clock.now())
        pending(Ripple.NEW_DATES).filter(record__in=claimed).delete()
        if moved:
            followers = Edge.objects.filter(parent__in=moved, child__follows_parents=True).values("child")
            _queue(Ripple.NEW_DATES, Record.objects.filter(pk__in=followers))
    return len(claimed)


def _claim(kind: str) -> list[UUID]:
    return list(pending(kind).select_for_update(skip_locked=True).values_list("record", flat=True)[:BATCH])


def _queue(kind: str, records: QuerySet[Record]) -> None:
    chosen, parameters = records.values("pk").query.sql_with_params()
    # An update, though it changes nothing, waits for an executor that has the row, and then puts it back.
    queue = f"""
        INSERT INTO retention_ripple (kind, record_id) SELECT %s, chosen.id FROM ({chosen}) chosen(id)
        ON CONFLICT (kind, record_id) DO UPDATE SET kind = excluded.kind
    """
    with connection.cursor() as cursor:
        cursor.execute(queue, [kind, *parameters])
