"""After a destination's settings change, a job makes its readbacks and source reads due again, in batches."""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Case
from cases.rules.vocabulary import AttemptStatus, CaseStatus
from core import jobs
from core.db import clock
from core.db.transactions import action
from reconciliation.actions import planning
from reconciliation.models import ConnectorTask, Recheck

BATCH = 200
START = UUID(int=0)


def look_again(destination: str) -> None:
    """Queue a readback of every unknown or acknowledged attempt at this destination."""
    _request(destination, Recheck.Kind.ATTEMPTS)


def read_sources_again(destination: str) -> None:
    """Queue a source read for every open case whose sources no connector could read before."""
    _request(destination, Recheck.Kind.SOURCES)


def pending() -> QuerySet[Recheck]:
    return Recheck.objects.all()


@action
def run_batch() -> int:
    recheck = pending().select_for_update(skip_locked=True).order_by("pk").first()
    if recheck is None:
        return 0
    # With a new connector, the attempts that were already unsettled have no tasks yet.
    if recheck.kind == Recheck.Kind.ATTEMPTS and recheck.reached == START and planning.repair():
        return 1
    rows, due_field = _rows_of(recheck)
    batch = list(rows.filter(pk__gt=recheck.reached).order_by("pk").values_list("pk", flat=True)[:BATCH])
    rows.filter(pk__in=batch).update(**{due_field: clock.now()})
    if len(batch) < BATCH:
        recheck.delete()
    else:
        recheck.reached = batch[-1]
        recheck.save(update_fields=["reached"])
    return 1


def _request(destination: str, kind: str) -> None:
    """Create the recheck, or restart one that is under way."""
    Recheck.objects.bulk_create(
        [Recheck(destination_id=destination, kind=kind, reached=START)],
        update_conflicts=True,
        unique_fields=["destination", "kind"],
        update_fields=["reached"],
    )
    jobs.wake("reconciliation")


def _rows_of(recheck: Recheck) -> tuple[QuerySet[Any], str]:
    if recheck.kind == Recheck.Kind.SOURCES:
        return Case.objects.filter(status=CaseStatus.OPEN, sources_due_at=None), "sources_due_at"
    in_doubt = [AttemptStatus.UNKNOWN, AttemptStatus.ACKNOWLEDGED]
    tasks = ConnectorTask.objects.filter(destination=recheck.destination_id, attempt__status__in=in_doubt)
    # One that is due already keeps its place in the queue.
    return tasks.exclude(due_at__lte=clock.now(), claimed_until=None), "due_at"
