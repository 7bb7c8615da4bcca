"""Correcting, superseding, promoting and redacting a record. None of them rewrites history."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from core import clock, journal, ledger
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.actions import destroying, ripples
from retention.actions.classes import refile
from retention.actions.notices import notify
from retention.actions.scheduling import reschedule
from retention.actions.store import Lineage, Writer
from retention.models import Folder, Record, Ripple
from retention.queries import lineage
from retention.queries.access import Reader, barred_from, refusal
from retention.queries.changes import seal_on
from retention.queries.classes import class_named
from retention.rules.vocabulary import GRAPH_KINDS, REASON, Cause, Lifetime, Sensitivity, Status, Withheld

EDITORS = (Role.REVIEWER, Role.PRIVACY)


@action
def correct(*, record_id: UUID, content: Any, reason: str, by: Actor) -> Record:
    """It was wrong. Everything derived from it goes stale."""
    new = _replace(record_id, Status.CORRECTED, content, reason, (), by)
    ripples.start(Ripple.STALE_CHILDREN, Record.objects.filter(pk=record_id))
    return new


@action
def supersede(*, record_id: UUID, content: Any, reason: str, by: Actor, parents: Sequence[UUID] = ()) -> Record:
    """It was right, and has been replaced. Unless `parents` names others, the new version has the latest of the old."""
    return _replace(record_id, Status.SUPERSEDED, content, reason, parents, by)


@action
def promote(*, record_id: UUID, retention_class: str, reason: str, by: Actor) -> Record:
    """Keep it as a company record, under a class and with this person as its owner."""
    by.require(*EDITORS)
    writer, record = _lock(record_id, by)
    if record.status != Status.CURRENT:
        raise Conflict(f"This record is {record.status}. Promote a current version.", code="not_current")
    record.lifetime, record.follows_parents = Lifetime.COMPANY, False
    record.owner, record.counted_from = by, writer.now
    record.save(update_fields=["lifetime", "follows_parents", "owner", "counted_from"])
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
    reached = lineage.kin(records=ids).filter(destroyed_at=None)
    count = 0
    # A record being derived holds its parents, so it commits first; the next pass then finds it.
    while restricted := reached.filter(restricted_at=None).update(restricted_at=now, changed_at=now):
        count += restricted
    destroying.sentence(reached, Cause.REDACTION, by=by)
    return count


def _lock(record_id: UUID, by: Actor) -> tuple[Writer, Record]:
    seen = Reader(by, clock.now(), logged=False).read(record_id)
    if seen.kind in GRAPH_KINDS:
        raise Conflict("This is part of a graph's state. Change that with the graph's `update_state`.")
    seal_on(seen.subjects, lock=True)
    # Its folder too, so that closing the case cannot miss the new version when it sets the dates.
    folder = Folder.objects.select_for_update(no_key=True).get(pk=seen.folder_id)
    list(Record.objects.filter(pk=record_id).select_for_update(no_key=True).values("pk"))
    now = clock.now()
    return Writer(folder, by, now), Reader(by, now, logged=False).read(record_id)


def _replace(record_id: UUID, status: Status, content: Any, reason: str, parents: Sequence[UUID], by: Actor) -> Record:
    by.require(*EDITORS)
    writer, old = _lock(record_id, by)
    if old.replaced_at:
        latest = lineage.versions(old).values_list("pk", flat=True).last()
        raise Conflict(f"This version was already {old.status}. Change the latest, {latest}.", code="stale_revision")
    if parents:
        sources = writer.lock_parents(parents)
        if lineage.kin(records=[old.pk]).filter(pk__in=parents).exists():
            raise Invalid({"parents": "A record cannot come from itself, or from what was derived from it."})
    else:
        # Whether or not this person can read them: losing the link would hide the new version from their erasure.
        earlier = list(Record.objects.filter(child_edges__child=old).only("status", "series"))
        sources = writer.lock_sources(lineage.latest_ids(earlier))
    inherited = Lineage(
        parents=sources,
        purposes=old.purposes,
        sensitivity=Sensitivity(old.sensitivity),
        replaces=old,
        about=old.subjects,
    )
    new = writer.write(
        old.kind,
        content,
        lifetime=Lifetime(old.lifetime),
        lineage=inherited,
        retention_class=old.retention_class_id,
        field="content",
    )
    Record.objects.filter(pk=old.pk).update(status=status, replaced_at=writer.now, changed_at=writer.now)
    reschedule(Record.objects.filter(pk=old.pk), now=writer.now)
    notify(Record.objects.filter(pk=old.pk), status.value, now=writer.now)
    journal.append(new.folder_id, "record.written", by=by, at=writer.now, about=new.pk, record=new, kind=new.kind)
    _note(writer, f"record.{status}", new, reason, replaces=str(old.pk), version=new.version)
    return new


def _note(writer: Writer, event: str, record: Record, reason: str, **data: str | int) -> None:
    kept = writer.write(REASON, {"reason": reason}, lineage=Lineage(parents=[record], purposes=record.purposes))
    journal.append(record.folder_id, event, by=writer.by, at=writer.now, about=record.pk, record=kept, **data)
