"""Retention classes, the events that start their periods, and the review of records whose periods have ended."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from core import clock, journal
from core.errors import Conflict, Invalid, NotFound
from core.models import Actor
from core.transactions import action, lock_names
from retention.actions import destroying, ripples
from retention.actions.scheduling import reschedule
from retention.actions.subjects import rows_of
from retention.models import Folder, Hold, Record, RetentionClass, RetentionEvent, Ripple
from retention.queries import obstacles
from retention.queries.classes import class_named
from retention.queries.requests import require_desk
from retention.rules import inheritance
from retention.rules.inputs import ClassRule, NewClass, NewEvent
from retention.rules.vocabulary import Cause, Trigger

MAX_REVIEWED = 1000
NOT_DUE = "Some of these are not, or no longer, due for review. Look at the list again."


@action
def add_class(*, asked: NewClass, by: Actor | None) -> RetentionClass:
    if by:
        require_desk(by)
    lock_names(["retention classes"])
    if RetentionClass.objects.filter(code=asked.code).exists():
        raise Invalid({"code": "A class has this code already. Change that class, or choose another code."})
    return _save(RetentionClass(code=asked.code, owner=by), asked, by)


@action
def change_class(*, code: str, rule: ClassRule, by: Actor | None) -> RetentionClass:
    """Its records get new dates. Those that have already expired stay expired."""
    if by:
        require_desk(by)
    retention_class = RetentionClass.objects.select_for_update(no_key=True).filter(code=code).first()
    if retention_class is None:
        raise NotFound("There is no such retention class.")
    before = retention_class.rule
    if _save(retention_class, rule, by).rule != before:
        ripples.start(Ripple.NEW_DATES, Record.objects.filter(retention_class=retention_class, destroyed_at=None))
    return retention_class


@action
def record_event(*, asked: NewEvent, by: Actor) -> RetentionEvent:
    require_desk(by)
    retention_class, now = class_named(asked.retention_class), clock.now()
    if retention_class.trigger != Trigger.EVENT:
        raise Invalid({"retention_class": "This class's period does not start with an event. Choose one that does."})
    if asked.at and asked.at > now:
        raise Invalid({"at": "This is in the future. Record the event once it has happened."})
    event = RetentionEvent(retention_class=retention_class, at=asked.at or now, by=by)
    if asked.subject:
        *erased, event.subject = rows = rows_of(asked.subject)
        concerned = Q(subjects__overlap=rows)
        # An erasure that waits for this period left its records under the subject's earlier row.
        for row in erased:
            if Record.objects.filter(subjects__contains=[row], destroyed_at=None).exists():
                RetentionEvent.objects.create(retention_class=retention_class, subject=row, at=event.at, by=by)
    elif asked.case:
        event.folder = case_folder(asked.case)
        concerned = Q(folder=event.folder)
    event.save()
    ripples.start(
        Ripple.NEW_DATES, Record.objects.filter(concerned, retention_class=retention_class, destroyed_at=None)
    )
    stream = asked.case or journal.ADMINISTRATION
    journal.append(stream, "retention.event", by=by, at=now, code=retention_class.code, on=event.at.isoformat())
    return event


@action
def destroy_after_review(*, record_ids: Sequence[UUID], by: Actor) -> int:
    """They expire now, with whatever only restates them. A hold still delays the destruction."""
    records, now = _under_review(record_ids, by)
    records.update(expires_at=now)
    destroying.sentence(records, Cause.REVIEW, by=by)
    reschedule(Record.objects.filter(parent_edges__parent__in=records, follows_parents=True).distinct(), now=now)
    return _note_review(records, "destroyed", by, now)


@action
def extend_after_review(*, record_ids: Sequence[UUID], until: datetime, by: Actor) -> int:
    records, now = _under_review(record_ids, by)
    if until <= now:
        raise Invalid({"until": "Give a time in the future."})
    records.update(extended_until=until)
    reschedule(records, now=now)
    return _note_review(records, "extended", by, now, until=until.isoformat())


@action
def reclassify_after_review(*, record_ids: Sequence[UUID], retention_class: str, by: Actor) -> int:
    records, now = _under_review(record_ids, by)
    refile(list(records.defer("body")), class_named(retention_class), now=now)
    return _note_review(records, "reclassified", by, now, code=retention_class)


def refile(records: Sequence[Record], retention_class: RetentionClass, *, now: datetime) -> None:
    leaving = {record.retention_class_id for record in records} - {retention_class.code}
    if Hold.objects.filter(retention_class__code__in=leaving, released_at=None).exists():
        raise Conflict("A hold covers the present class, and a move would escape it. Release it first.", code="held")
    for record in records:
        if not inheritance.purposes_meet(record.purposes, retention_class.purposes):
            raise Invalid({"retention_class": "This class is for other purposes than the record's. Choose another."})
        record.purposes = inheritance.shared_purposes([record.purposes, retention_class.purposes])
        record.retention_class, record.extended_until = retention_class, None
    Record.objects.bulk_update(records, ["purposes", "retention_class", "extended_until"])
    reschedule(Record.objects.filter(pk__in=[record.pk for record in records]), now=now)


def case_folder(case_id: UUID) -> Folder:
    if folder := Folder.objects.select_related("scope").filter(pk=case_id, kind="case").first():
        return folder
    raise Invalid({"case": "There is no such case. Give a case's identifier."})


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


def _under_review(record_ids: Sequence[UUID], by: Actor) -> tuple[QuerySet[Record], datetime]:
    require_desk(by)
    if not 0 < len(record_ids) <= MAX_REVIEWED:
        raise Invalid({"records": f"Choose from 1 to {MAX_REVIEWED} records."})
    records = Record.objects.filter(pk__in=record_ids)
    list(records.order_by("pk").select_for_update(no_key=True).values("pk"))
    now = clock.now()
    if obstacles.due_for_review(now).filter(pk__in=record_ids).count() < len(set(record_ids)):
        raise Invalid({"records": NOT_DUE})
    return records, now


def _note_review(records: QuerySet[Record], decision: str, by: Actor, now: datetime, **data: str) -> int:
    reviewed = list(records.order_by("folder").values_list("pk", "folder"))
    for id, folder in reviewed:
        journal.append(folder, "record.reviewed", by=by, at=now, about=id, record=None, decision=decision, **data)
    return len(reviewed)
