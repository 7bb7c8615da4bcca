"""What every page warns of, in one query: late jobs and freezes, and for an administrator failing connectors."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import CharField, DurationField, F, QuerySet, Value
from django.db.models.functions import Cast
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject

from casekeep.navigation import items_for
from cases.models import Freeze
from core import clock, jobs
from core.models import Actor, Heartbeat
from core.rules.roles import Role
from reconciliation.models import Connection
from reconciliation.rules.faults import Fault


@dataclass(frozen=True)
class Alerts:
    # Each late job's time since its last run, or None if it has never run.
    late: dict[str, timedelta | None]
    all_frozen: bool
    frozen: list[str]
    faults: list[tuple[str, str]]


def current(*, with_faults: bool = False) -> Alerts:
    beats = _rows(Heartbeat.objects.all(), "job", "job", idle=clock.in_query() - F("ran_at"))
    others = [_rows(Freeze.objects.filter(lifted_at=None), "freeze", "destination")]
    if with_faults:
        others.append(_rows(Connection.objects.exclude(fault=""), F("fault"), "destination"))
    rows = list(beats.union(*others, all=True))
    idle = {name: since for kind, name, since in rows if kind == "job"}
    frozen = {name for kind, name, _ in rows if kind == "freeze"}
    return Alerts(
        late={name: idle.get(name) for name, job in jobs.registered().items() if job.is_late(idle.get(name))},
        all_frozen=None in frozen,
        frozen=sorted(frozen - {None}),
        faults=sorted((name, Fault(kind).explanation) for kind, name, _ in rows if kind not in ("job", "freeze")),
    )


def context(request: HttpRequest) -> dict[str, object]:
    return {"alerts": SimpleLazyObject(lambda: _for(request))}


def _for(request: HttpRequest) -> Alerts | None:
    person = getattr(request, "user", None)
    if not (isinstance(person, Actor) and person.is_staff):
        return None
    opening = person.has(Role.ADMIN) and request.path in (items_for(person)[0].url, reverse("admin:index"))
    return current(with_faults=opening)


def _rows(found: QuerySet[Any], kind: str | F, name: str, idle: Any = None) -> QuerySet[Any, Any]:
    columns = {
        "row_kind": Cast(Value(kind) if isinstance(kind, str) else kind, CharField()),
        "row_name": Cast(name, CharField()),
        "row_idle": Cast(Value(None) if idle is None else idle, DurationField()),
    }
    rows: QuerySet[Any, Any] = found.order_by().annotate(**columns).values_list(*columns)
    return rows
