"""What every page warns of, in one query: late or failing jobs, and freezes. A first page has more."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.db.models import CharField, DateTimeField, F, QuerySet, Value
from django.db.models.functions import Cast, Concat
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from casekeep.dashboard.navigation import items_for
from cases.models import Freeze
from core import jobs
from core.db import clock, prepared
from core.models import Actor, Heartbeat
from core.models.jobs import StepFailure
from core.rules.roles import Role
from reconciliation.queries.connections import failing
from reconciliation.rules.faults import Fault
from retention.queries.copies import stuck_holders
from retention.queries.integrity import failed_check

_NOT_FAULTS = ("job", "step", "freeze", "holder", "journal")


@dataclass(frozen=True)
class Alerts:
    # Each late job's time since its last run, or None if it has never run.
    late: dict[str, timedelta | None]
    failing: list[str]
    all_frozen: bool
    frozen: list[str]
    faults: list[tuple[str, str]]
    stuck_holders: list[str]
    journal_failed: bool


def current(*, with_faults: bool = False) -> Alerts:
    rows = _with_faults() if with_faults else _without_faults()
    idle = {name: clock.from_database(now) - ran_at for kind, name, ran_at, now in rows if kind == "job"}
    steps = (name.split(" ", 1) for kind, name, *_ in rows if kind == "step")
    frozen = {name for kind, name, *_ in rows if kind == "freeze"}
    return Alerts(
        late={name: idle.get(name) for name, job in jobs.registered().items() if job.is_late(idle.get(name))},
        failing=sorted({job for job, step in steps if jobs.has_step(job, step)}),
        all_frozen=None in frozen,
        frozen=sorted(frozen - {None}),
        faults=sorted((name, Fault(kind).explanation) for kind, name, *_ in rows if kind not in _NOT_FAULTS),
        stuck_holders=sorted(name for kind, name, *_ in rows if kind == "holder"),
        journal_failed=any(kind == "journal" for kind, *_ in rows),
    )


def context(request: HttpRequest) -> dict[str, object]:
    return {"alerts": SimpleLazyObject(lambda: _alerts_for(request))}


def _alerts_for(request: HttpRequest) -> Alerts | None:
    person = getattr(request, "user", None)
    if not (isinstance(person, Actor) and person.is_staff):
        return None
    if not (person.has(Role.ADMIN, Role.PRIVACY) and request.path in _first_pages(person)):
        return current()
    found = current(with_faults=True)
    return replace(
        found,
        faults=found.faults if person.has(Role.ADMIN) else [],
        journal_failed=found.journal_failed and not person.workflows,
    )


def _first_pages(person: Actor) -> tuple[str, ...]:
    return items_for(person)[0].url, reverse("admin:index"), reverse("privacy-requests")


def _union(*more: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
    job_and_step = Concat("job", Value(" "), "step", output_field=CharField())
    return _rows(Heartbeat.objects.all(), "job", "job", ran_at="ran_at").union(
        _rows(Freeze.objects.filter(lifted_at=None), "freeze", "destination"),
        _rows(StepFailure.objects.filter(recovered=False), "step", job_and_step),
        *more,
        all=True,
    )


_without_faults = prepared.Query(lambda: _union())
_with_faults = prepared.Query(
    lambda: _union(
        _rows(failing(), F("shown_fault"), "destination"),
        _rows(stuck_holders(), "holder", "name"),
        _rows(failed_check(), "journal", "id"),
    )
)


def _rows(found: QuerySet[Any], kind: str | F, name: str | Concat, ran_at: str = "") -> QuerySet[Any, Any]:
    """`found` as (kind, name, last run, present time) rows, so that different tables can be read in one UNION."""
    columns = {
        "row_kind": Cast(Value(kind) if isinstance(kind, str) else kind, CharField()),
        "row_name": Cast(name, CharField()),
        "row_ran_at": Cast(ran_at or Value(None), DateTimeField()),
        "row_now": clock.reading(),
    }
    rows: QuerySet[Any, Any] = found.order_by().annotate(**columns).values_list(*columns)
    return rows
