"""Holds. A hold outranks every other rule: it stops destruction, and makes nothing readable that was not."""

from uuid import UUID

from core import clock, journal, ledger
from core.errors import NotFound
from core.models import Actor
from core.transactions import action, lock_names
from retention.actions import destroying
from retention.actions.classes import case_folder
from retention.actions.folders import set_closed
from retention.actions.store import Writer
from retention.actions.subjects import rows_of, subject_keys
from retention.models import Folder, Hold
from retention.queries.changes import seal_on
from retention.queries.classes import class_named
from retention.queries.requests import require_desk
from retention.rules.inputs import NewHold
from retention.rules.vocabulary import REASON, Cause, Obstacle


@action
def place_hold(*, asked: NewHold, by: Actor) -> Hold:
    require_desk(by)
    # Once this is held, no batch is running, and the next one will see the hold.
    lock_names([destroying.HOLD_LOCK])
    now = clock.now()
    case = case_folder(asked.case) if asked.case else None
    about = rows_of(asked.subject) if asked.subject else case.subjects if case else []
    folder = Folder.objects.create(kind="hold", subjects=about)
    hold = Hold.objects.create(
        id=folder.pk,
        folder=folder,
        record=Writer(folder, by, now).keep_paper("hold", {"reason": asked.reason, "subject": asked.subject}),
        case=case,
        subject_keys=subject_keys(asked.subject) if asked.subject else [],
        retention_class=class_named(asked.retention_class) if asked.retention_class else None,
        placed_by=by,
        placed_at=now,
    )
    journal.append(hold.pk, "hold.placed", by=by, at=now, about=hold.pk, record=hold.record)
    if case:
        journal.append(case.pk, "hold.placed", by=by, at=now, about=hold.pk)
    covers = {"case": hold.case_id, "subject_keys": hold.subject_keys, "retention_class": hold.retention_class_id}
    ledger.append("hold.placed", at=now, hold=hold.pk, **covers)
    return hold


@action
def release_hold(*, hold_id: UUID, reason: str, by: Actor | None) -> Hold:
    """Whatever waited for it is then destroyed by itself. With no `by`, a restore is replaying the ledger."""
    if by:
        require_desk(by)
    lock_names([destroying.HOLD_LOCK])
    hold = Hold.objects.select_related("folder").filter(pk=hold_id).first()
    if hold is None:
        raise NotFound("There is no such hold.")
    if hold.released_at:
        return hold
    now = clock.now()
    hold.released_at, hold.released_by, hold.subject_keys = now, by, []
    hold.save()
    record = Writer(hold.folder, by, now).keep_paper(REASON, {"reason": reason})
    set_closed(hold.folder, now, now=now)
    if seal_on(hold.folder.subjects).erased:
        destroying.sentence(hold.folder.records.filter(destroyed_at=None), Cause.ERASURE, by=by)
    destroying.end_obstacle(Obstacle.HOLD)
    journal.append(hold.pk, "hold.released", by=by, at=now, about=hold.pk, record=record)
    if hold.case_id:
        journal.append(hold.case_id, "hold.released", by=by, at=now, about=hold.pk)
    ledger.append_after_commit("hold.released", at=now, hold=hold.pk)
    return hold
