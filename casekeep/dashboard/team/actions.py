"""Setting service levels and working hours. A manager may change only what bears on their own workflows."""

from collections.abc import Collection, Iterable
from datetime import date, datetime, time, timedelta
from uuid import UUID

from django.db import connection

from casekeep.dashboard.team.kinds import KINDS
from casekeep.dashboard.team.models import WEEKDAYS, ServiceLevel, WorkingHours
from cases.models import Workflow
from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Forbidden, Invalid, NotFound
from core.models import Actor
from core.rules.periods import format_duration
from core.rules.roles import Role

# These bound the days that the database steps through to find one due time.
MAX_WITHIN, MIN_SHIFT, MAX_DAYS_OFF = timedelta(hours=500), timedelta(hours=1), 400


def lock_settings(**_: object) -> None:
    lock_names(["service levels"])


@action
def set_level(
    *,
    kind: str,
    within: timedelta,
    warn_before: timedelta,
    by: Actor,
    workflow: Workflow | None = None,
    hours: WorkingHours | None = None,
    escalate_to: Actor | None = None,
    level_id: UUID | None = None,
) -> ServiceLevel:
    """Add a service level, or replace the one that `level_id` names."""
    lock_settings()
    level = load_level(level_id, by) if level_id else ServiceLevel()
    _require_manager_of([workflow.pk if workflow else None], by)
    if kind not in KINDS:
        raise Invalid({"kind": "Choose a kind from the list."})
    if not timedelta(minutes=1) <= within <= MAX_WITHIN:
        raise Invalid({"within": "Give a time from 1 minute to 500 hours."})
    if not timedelta(0) < warn_before <= within:
        raise Invalid({"warn_before": "Give a time above zero, and no longer than the time allowed."})
    if escalate_to and not (escalate_to.is_active and escalate_to.has(Role.REVIEWER, Role.MANAGER)):
        raise Invalid({"escalate_to": "Choose an active reviewer or manager."})
    if escalate_to and workflow and not escalate_to.entitled_to(workflow.pk):
        raise Invalid({"escalate_to": f"{escalate_to.name} has no access to {workflow}. Choose someone else."})
    if ServiceLevel.objects.filter(kind=kind, workflow=workflow).exclude(pk=level.pk).exists():
        raise Invalid({"kind": "This workflow already has a service level for these. Change that one."})
    level.kind, level.workflow, level.hours, level.escalate_to = kind, workflow, hours, escalate_to
    level.within, level.warn_after = within, within - warn_before
    level.save()
    _note("service_level.set", level.pk, by, kind=kind, workflow=level.workflow_id, within=format_duration(within))
    return level


@action
def remove_level(*, level_id: UUID, by: Actor) -> None:
    lock_settings()
    level = load_level(level_id, by)
    _note("service_level.removed", level.pk, by, kind=level.kind, workflow=level.workflow_id)
    level.delete()


@action
def set_hours(
    *,
    name: str,
    zone: str,
    weekdays: Collection[int],
    opens: time,
    closes: time,
    by: Actor,
    days_off: Collection[date] = (),
    hours_id: UUID | None = None,
) -> WorkingHours:
    """Add working hours, or replace those that `hours_id` names."""
    by.require(Role.MANAGER)
    lock_settings()
    hours = load_hours(hours_id, by) if hours_id else WorkingHours()
    if WorkingHours.objects.filter(name__iexact=name).exclude(pk=hours.pk).exists():
        raise Invalid({"name": "Other working hours have this name. Choose another."})
    if not _is_zone(zone):
        raise Invalid({"zone": "The database does not know this time zone. Choose another city with the same time."})
    if not weekdays or not set(weekdays) <= WEEKDAYS.keys():
        raise Invalid({"weekdays": "Tick at least one day."})
    shift = (datetime.combine(date.min, closes) - datetime.combine(date.min, opens)) % timedelta(days=1)
    if timedelta(0) < shift < MIN_SHIFT:
        raise Invalid({"closes": "Make the working day at least an hour long."})
    if len(days_off) > MAX_DAYS_OFF:
        raise Invalid({"days_off": f"List at most {MAX_DAYS_OFF} days. Remove those of past years."})
    hours.name, hours.zone, hours.opens, hours.closes = name, zone, opens, closes
    hours.weekdays, hours.days_off = sorted(set(weekdays)), sorted(set(days_off))
    hours.save()
    _note("working_hours.set", hours.pk, by, name=name, hours=hours.summary)
    return hours


@action
def remove_hours(*, hours_id: UUID, by: Actor) -> None:
    lock_settings()
    hours = load_hours(hours_id, by)
    if hours.levels.exists():
        raise Conflict("A service level counts in these hours. Give it other hours first.")
    _note("working_hours.removed", hours.pk, by, name=hours.name)
    hours.delete()


def load_level(level_id: UUID, by: Actor) -> ServiceLevel:
    if not (level := ServiceLevel.objects.filter(pk=level_id).first()):
        raise NotFound("There is no such service level. It may have been removed.")
    _require_manager_of([level.workflow_id], by)
    return level


def load_hours(hours_id: UUID, by: Actor) -> WorkingHours:
    if not (hours := WorkingHours.objects.filter(pk=hours_id).first()):
        raise NotFound("There are no such working hours. They may have been removed.")
    _require_manager_of(hours.levels.values_list("workflow", flat=True), by)
    return hours


def _require_manager_of(workflows: Iterable[str | None], by: Actor) -> None:
    """None stands for every workflow."""
    by.require(Role.MANAGER)
    if by.workflows and not set(workflows) <= set(by.workflows):
        raise Forbidden("This bears on workflows that you have no access to. Ask a manager who has.")


def _is_zone(name: str) -> bool:
    """PostgreSQL reads a name such as CET as a fixed offset, with no summer time, so only places and UTC will do."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM pg_timezone_names WHERE name = %s", [name])
        return bool(cursor.rowcount) and ("/" in name or name == "UTC")


def _note(event: str, about: UUID, by: Actor, /, **data: str | None) -> None:
    journal.append(journal.ADMINISTRATION, event, by=by, at=clock.now(), about=about, record=None, **data)
