"""Holds. A hold outranks every other rule: it stops destruction, and makes nothing readable that was not."""

from typing import Any
from uuid import UUID

from core import journal, ledger
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import NotFound
from core.models import Actor
from retention.actions import destruction
from retention.actions.folders import set_closed
from retention.actions.store import Writer
from retention.actions.subjects import rows_of_person
from retention.models import Folder, Hold
from retention.queries.changes import restriction_on
from retention.queries.classes import class_named
from retention.queries.lookups import case_folder
from retention.queries.requests import require_desk
from retention.queries.subjects import distinct, keys_to_hold
from retention.rules.inputs import NewHold
from retention.rules.vocabulary import REASON, Cause, Obstacle


@action
def place_hold(*, asked: NewHold, by: Actor | None) -> Hold:
    """With no `by`, an imported case brought it."""
    if by:
        require_desk(by)
    # Once this is held, no batch is running, and the next one will see the hold.
    lock_names([destruction.HOLD_LOCK])
    now = clock.now()
    case = case_folder(asked.case) if asked.case else None
    identifiers = distinct(asked.identifiers)
    about = case.subjects if case else rows_of_person(identifiers)[0]
    folder = Folder.objects.create(kind="hold", subjects=about)
    hold = create_hold(
        Writer(folder, by, now),
        {"reason": asked.reason, "subject": asked.subject, "subjects": identifiers[1:]},
        case=case,
        subject_keys=keys_to_hold(*identifiers),
        retention_class=class_named(asked.retention_class) if asked.retention_class else None,
        placed_at=now,
    )
    covers = {"case": hold.case_id, "subject_keys": hold.subject_keys, "retention_class": hold.retention_class_id}
    ledger.append(
        "hold.placed", at=now, hold=hold.pk, identifiers=[keys_to_hold(each) for each in identifiers], **covers
    )
    return hold


@action
def release_hold(*, hold_id: UUID, reason: str, by: Actor | None) -> Hold:
    """Whatever waited for it is then destroyed by itself. With no `by`, a restore is replaying the ledger."""
    if by:
        require_desk(by)
    lock_names([destruction.HOLD_LOCK])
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
    if restriction_on(hold.folder.subjects).erased:
        destruction.queue_disposal(hold.folder.records.filter(destroyed_at=None), Cause.ERASURE, by=by)
    destruction.end_obstacle(Obstacle.HOLD)
    journal.append(hold.pk, "hold.released", by=by, at=now, about=hold.pk, record=record)
    if hold.case_id:
        journal.append(hold.case_id, "hold.released", by=by, at=now, about=hold.pk)
    ledger.append_after_commit("hold.released", at=now, hold=hold.pk)
    return hold


def create_hold(writer: Writer, content: dict[str, Any], **fields: Any) -> Hold:
    """Save and journal a hold in `writer`'s folder. The caller has the hold lock."""
    folder, by, record = writer.folder, writer.by, writer.keep_paper("hold", content)
    hold = Hold.objects.create(id=folder.pk, folder=folder, record=record, placed_by=by, **fields)
    journal.append(hold.pk, "hold.placed", by=by, at=writer.now, about=hold.pk, record=record)
    if hold.case_id:
        journal.append(hold.case_id, "hold.placed", by=by, at=writer.now, about=hold.pk)
    return hold
