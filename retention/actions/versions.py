"""Correcting, superseding, promoting and redacting a record. None of them rewrites history."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from core import journal, ledger
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.roles import Role
from retention.actions import destruction, followers
from retention.actions.classes import refile, require_movable
from retention.actions.new_versions import add_version, sources_of
from retention.actions.sql import lock_rows
from retention.actions.store import Lineage, Writer
from retention.actions.version_ledger import record_replaced
from retention.models import Folder, Record
from retention.queries import forecasts, lineage
from retention.queries.access import Reader, barred_from, refusal
from retention.queries.changes import restriction_on
from retention.queries.classes import class_named
from retention.queries.forecasts import Forecast
from retention.queries.memories import with_memories
from retention.rules.vocabulary import GRAPH_KINDS, GRAPH_MEMORY, REASON, Cause, Lifetime, Status, Withheld

EDITORS = (Role.REVIEWER, Role.PRIVACY)


@action
def correct(*, record_id: UUID, content: Any, reason: str, may_destroy: int = 0, by: Actor) -> Record:
    """Replace a record that was wrong. Everything derived from it goes stale."""
    return _replace(record_id, Status.CORRECTED, content, reason, (), may_destroy, by)


@action
def supersede(
    *,
    record_id: UUID,
    content: Any,
    reason: str,
    by: Actor,
    parents: Sequence[UUID] = (),
    may_destroy: int | None = None,
) -> Record:
    """Replace a record that was right. With no `parents`, the new version has the latest versions of the old one's."""
    return _replace(record_id, Status.SUPERSEDED, content, reason, parents, may_destroy, by)


def preview_promotion(record: Record, retention_class: str, now: datetime) -> Forecast:
    row = class_named(retention_class)
    require_movable([record], row)
    return forecasts.of_refiling(Record.objects.filter(pk=record.pk), row, now, promoted=True)


@action
def promote(*, record_id: UUID, retention_class: str, reason: str, may_destroy: int = 0, by: Actor) -> Record:
    """Keep it as a company record, under a class and with this person as its owner."""
    by.require(*EDITORS)
    writer, record = _lock(record_id, by)
    if record.status != Status.CURRENT:
        raise Conflict(f"This record is {record.status}. Promote a current version.", code="not_current")
    preview_promotion(record, retention_class, writer.now).require_agreed(may_destroy)
    record.lifetime, record.follows_parents = Lifetime.COMPANY, False
    record.owner, record.counted_from = by, writer.now
    if record.kind == GRAPH_MEMORY:
        # Its TTL was the agent's choice, which the person's replaces.
        record.ends_by = None
    record.save(update_fields=["lifetime", "follows_parents", "owner", "counted_from", "ends_by"])
    refile([record], class_named(retention_class), now=writer.now)
    _note(writer, "record.promoted", record, reason, retention_class=retention_class)
    return Record.objects.get(pk=record.pk)


@action
def redact(*, record_id: UUID, reason: str, by: Actor) -> Record:
    """Erase one record, its other versions and all its descendants. They stop being served at once."""
    by.require(Role.PRIVACY)
    # It need not be readable: what an expired record said may live on in its descendants.
    record = Record.objects.select_related("folder__scope").defer("body").filter(pk=record_id).first()
    if record is None or barred_from(record.folder, by):
        raise refusal(Withheld.NOT_ENTITLED)
    now = clock.now()
    kept = Writer(record.folder, by, now).keep_evidence(REASON, {"reason": reason}, about=record.subjects)
    if count := erase_records([record.pk], by=by, now=now):
        journal.append(record.folder_id, "record.redacted", by=by, at=now, about=record.pk, record=kept, count=count)
    ledger.append("records.redacted", at=now, records=[record.pk, *filter(None, [record.series])])
    return Record.objects.get(pk=record.pk)


def erase_records(ids: Sequence[UUID], *, by: Actor | None, now: datetime) -> int:
    reached = lineage.kin(records=with_memories(ids)).filter(destroyed_at=None)
    count = 0
    # A record being derived holds its parents, so it commits first; the next pass then finds it.
    while restricted := reached.filter(restricted_at=None).update(restricted_at=now, changed_at=now):
        count += restricted
    destruction.queue_disposal(reached, Cause.REDACTION, by=by)
    return count


def lock_record(record_id: UUID) -> Folder | None:
    """Lock a record, its subjects and its folder. Returns the folder, or None if there is no such record."""
    if (record := Record.objects.only("subjects", "folder").filter(pk=record_id).first()) is None:
        return None
    restriction_on(record.subjects, lock=True)
    # Its folder too, so that closing the case cannot miss the new version when it sets the dates.
    folder = Folder.objects.select_for_update(no_key=True).get(pk=record.folder_id)
    lock_rows(Record.objects.filter(pk=record_id))
    return folder


def _lock(record_id: UUID, by: Actor) -> tuple[Writer, Record]:
    folder, now = lock_record(record_id), clock.now()
    record = Reader(by, now, logged=False).read(record_id)
    if record.kind in GRAPH_KINDS:
        raise Conflict("This is part of a graph's state. Change that with the graph's `update_state`.")
    return Writer(folder or record.folder, by, now), record


def _replace(
    record_id: UUID,
    status: Status,
    content: Any,
    reason: str,
    parents: Sequence[UUID],
    may_destroy: int | None,
    by: Actor,
) -> Record:
    by.require(*EDITORS)
    writer, old = _lock(record_id, by)
    if old.replaced_at:
        latest = lineage.versions(old).values_list("pk", flat=True).last()
        raise Conflict(f"This version was already {old.status}. Change the latest, {latest}.", code="stale_revision")
    forecasts.of_replacing(old, writer.now).require_agreed(may_destroy)
    if parents:
        sources = writer.lock_parents(parents)
        if lineage.kin(records=[old.pk]).filter(pk__in=parents).exists():
            raise Invalid({"parents": "A record cannot come from itself, or from what was derived from it."})
    else:
        sources = sources_of(old, writer)
    new = add_version(writer, old, status, content, sources)
    record_replaced(old, new, status)
    _note(writer, f"record.{status}", new, reason, replaces=str(old.pk), version=new.version)
    followers.follow(old, new)
    return new


def _note(writer: Writer, event: str, record: Record, reason: str, **data: str | int) -> None:
    kept = writer.write(REASON, {"reason": reason}, lineage=Lineage(parents=[record], purposes=record.purposes))
    journal.append(record.folder_id, event, by=writer.by, at=writer.now, about=record.pk, record=kept, **data)
