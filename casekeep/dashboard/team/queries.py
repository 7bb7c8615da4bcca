"""When a waiting item is due, as expressions for any query on the inbox's rows.

`kind` is a section's key. `since` and `workflow` are paths from the row to the time when it began to wait, and to its
case's workflow. Each expression is null for a row that has no service level.
"""

from django.db.models import DateTimeField, F, Func, OuterRef, Q, QuerySet, Subquery

from casekeep.dashboard.team.models import ServiceLevel
from core.db import prepared
from core.models import Actor

_HOURS = ("hours__zone", "hours__weekdays", "hours__opens", "hours__closes", "hours__days_off")


def due_at(kind: str, since: str = "since", workflow: str = "case__workflow") -> Subquery:
    return _after("within", kind, since, workflow)


def warn_at(kind: str, since: str = "since", workflow: str = "case__workflow") -> Subquery:
    return _after("warn_after", kind, since, workflow)


def escalates_to(kind: str, workflow: str = "case__workflow") -> Subquery:
    return Subquery(_levels(kind, workflow).values("escalate_to")[:1])


@prepared.Query
def kinds_with_levels() -> QuerySet[ServiceLevel, str]:
    return ServiceLevel.objects.values_list("kind", flat=True)


def levels_open_to(person: Actor) -> QuerySet[ServiceLevel]:
    levels = ServiceLevel.objects.select_related("hours", "escalate_to")
    return levels.filter(Q(workflow=None) | Q(workflow__in=person.workflows)) if person.workflows else levels


def _levels(kind: str, workflow: str) -> QuerySet[ServiceLevel]:
    """The workflow's own level comes before the one for every workflow."""
    fitting = ServiceLevel.objects.filter(Q(workflow=OuterRef(workflow)) | Q(workflow=None), kind=kind)
    return fitting.order_by(F("workflow_id").asc(nulls_last=True))


def _after(period: str, kind: str, since: str, workflow: str) -> Subquery:
    # The function is defined in this app's migrations.
    moment = Func(OuterRef(since), period, *_HOURS, function="after_working_time", output_field=DateTimeField())
    return Subquery(_levels(kind, workflow).annotate(moment=moment).values("moment")[:1])
