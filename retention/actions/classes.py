"""Adding and changing retention classes, and moving records between them."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Func, Value

from core import journal
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Invalid, NotFound
from core.models import Actor
from retention.actions import propagation
from retention.actions.expiry_dates import reschedule
from retention.models import Hold, PendingPropagation, Record, RetentionClass
from retention.queries import forecasts, lineage
from retention.queries.requests import require_desk
from retention.queries.schedules import Plan, plan_import
from retention.rules import inheritance
from retention.rules.inputs import ClassRule, NewClass
from retention.schedule.reading import Schedule


def lock_classes() -> None:
    """Keep others from adding or changing one."""
    lock_names(["retention classes"])


@action
def add_class(*, asked: NewClass, by: Actor | None) -> RetentionClass:
    if by:
        require_desk(by)
    lock_classes()
    if RetentionClass.objects.filter(code=asked.code).exists():
        raise Invalid({"code": "A class has this code already. Change that class, or choose another code."})
    return _save(RetentionClass(code=asked.code, owner=by), asked, by)


@action
def change_class(*, code: str, rule: ClassRule, may_destroy: int | None = None, by: Actor | None) -> RetentionClass:
    """Its records get new dates. Those that have already expired stay expired."""
    if by:
        require_desk(by)
    lock_classes()
    retention_class = RetentionClass.objects.select_for_update(no_key=True).filter(code=code).first()
    if retention_class is None:
        raise NotFound("There is no such retention class.")
    if may_destroy is not None:
        forecasts.of_changing([(retention_class, rule)], clock.now()).require_agreed(may_destroy)
    before = retention_class.rule
    if _save(retention_class, rule, by).rule != before:
        propagation.start(
            PendingPropagation.NEW_DATES, Record.objects.filter(retention_class=retention_class, destroyed_at=None)
        )
    return retention_class


def refile(records: Sequence[Record], retention_class: RetentionClass, *, now: datetime) -> None:
    require_movable(records, retention_class)
    for record in records:
        record.purposes = inheritance.shared_purposes([record.purposes, retention_class.purposes])
        record.retention_class, record.extended_until = retention_class, None
    Record.objects.bulk_update(records, ["purposes", "retention_class", "extended_until"])
    _limit_descendants([record.pk for record in records], retention_class)
    reschedule(Record.objects.filter(pk__in=[record.pk for record in records]), now=now)


def require_movable(records: Sequence[Record], retention_class: RetentionClass) -> None:
    leaving = {record.retention_class_id for record in records} - {retention_class.code}
    if Hold.objects.filter(retention_class__code__in=leaving, released_at=None).exists():
        raise Conflict("A hold covers the present class, and a move would escape it. Release it first.", code="held")
    if not all(inheritance.purposes_meet(record.purposes, retention_class.purposes) for record in records):
        raise Invalid({"retention_class": "This class is for other purposes than the record's. Choose another."})


def _limit_descendants(ids: Sequence[UUID], retention_class: RetentionClass) -> None:
    """Hold all that was derived from these records to the purposes of their new class."""
    derived = lineage.descendants(ids).filter(destroyed_at=None)
    code, limit = [retention_class.code], retention_class.purposes
    # A record being derived holds its parents, so it commits first; the next pass then finds it.
    while derived.exclude(source_classes__contains=code).update(
        source_classes=Func("source_classes", Value(retention_class.code), function="array_append")
    ):
        pass
    for purposes in list(derived.values_list("purposes", flat=True).distinct()) if limit else ():
        derived.filter(purposes=purposes).update(purposes=inheritance.narrowed(purposes, [limit]))


def _save(retention_class: RetentionClass, rule: ClassRule, by: Actor | None) -> RetentionClass:
    if rule.owner:
        retention_class.owner = Actor.objects.filter(name__iexact=rule.owner, is_agent=False, is_active=True).first()
        if retention_class.owner is None:
            raise Invalid({"owner": "Name an active person."})
    terms = rule.model_dump(mode="json", include={"trigger", "action", "legal_duty", "purposes"})
    for name, value in (terms | {"name": rule.name, "reason": rule.reason, "period": rule.period or ""}).items():
        setattr(retention_class, name, value)
    retention_class.save()
    terms |= {"code": retention_class.code, "period": rule.period}
    journal.append(journal.ADMINISTRATION, "class.set", by=by, at=clock.now(), about=retention_class.pk, **terms)
    return retention_class


@action
def import_schedule(*, schedule: Schedule, may_destroy: int = 0, by: Actor | None) -> Plan:
    """All or nothing. The caller agreed to lose `may_destroy` records. Classes that the file omits are left alone."""
    if by:
        require_desk(by)
    lock_classes()
    list(RetentionClass.objects.order_by("pk").select_for_update(no_key=True).values("pk"))
    plan = plan_import(schedule, now=clock.now())
    plan.effect.require_agreed(may_destroy)
    for step in plan.steps:
        if step.kind == "new":
            add_class(asked=step.asked, by=by)
        elif step.kind == "changed":
            change_class(code=step.asked.code, rule=step.asked, by=by)
    return plan
