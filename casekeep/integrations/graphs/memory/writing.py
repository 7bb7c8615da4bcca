"""Putting and deleting items. What an item held before is hidden at once, and destroyed when nothing keeps it."""

from datetime import datetime
from uuid import UUID

from django.db.models import Exists, OuterRef

from casekeep.integrations.graphs.memory import items, origins
from casekeep.integrations.graphs.memory.shapes import MemoryAddress, MemoryContent, MemoryPut
from cases.actions.workflows import workflow_named
from core import journal, keys, ledger
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Invalid
from core.models import Actor
from retention.actions.bulk import discard
from retention.actions.folders import open_folder
from retention.actions.store import Lineage, Writer
from retention.models import Folder, Record, RetentionClass, Subject
from retention.queries.access import Reader
from retention.queries.dates import unexpired
from retention.queries.lineage import any_outdated
from retention.rules.vocabulary import GRAPH_MEMORY, MEMORY_FOLDER, Disposal, Lifetime, Status, Trigger

DEFAULT_CLASS = "agent-memory"
_CLASS_RULE = {
    "name": "Agent memory",
    "trigger": Trigger.CREATED,
    "period": "P1Y",
    "action": Disposal.ERASE,
    "reason": "For an agent to remember from one conversation to the next.",
}


@action
def put(*, asked: MemoryPut, by: Actor) -> Record:
    if not asked.namespace:
        raise Invalid({"namespace": "Give at least one label."})
    workflow = workflow_named(items.open_workflow(asked.workflow, by)).name
    sources = origins.sources_in(asked.during, by) if asked.during else []
    folder, now = _lock_item(workflow, asked)
    old = _replaceable(folder, by, now) if folder else None
    folder = folder or open_folder(scope=workflow, kind=MEMORY_FOLDER)
    # No case will close, so a class that waits for that counts from the last write.
    folder.closed_at = now
    folder.save(update_fields=["closed_at"])
    # A new value is usually the old one with more in it, so it comes from the old one unless that was not served.
    kept_from = old if old and old.status == Status.CURRENT else None
    content = MemoryContent(
        namespace=asked.namespace,
        key=asked.key,
        value=asked.value,
        first_written_at=kept_from and (kept_from.content.get("first_written_at") or kept_from.created_at),
        ttl_minutes=asked.ttl_minutes,
        searchable=asked.searchable,
    )
    writer = Writer(folder, by, now)
    parents = _parents(writer, asked.parents, [*sources, kept_from.pk] if kept_from else sources)
    _discard(folder, by, now)
    subjects = [*asked.subjects, *(asked.during.subjects if asked.during else ())]
    record = writer.write(
        GRAPH_MEMORY,
        content.model_dump(exclude_defaults=True),
        lifetime=Lifetime.WORKFLOW,
        lineage=Lineage(parents=parents, subjects=subjects, purposes=asked.purposes),
        retention_class=asked.retention_class or _default_class(),
        lookups=items.lookups_of(workflow, content),
    )
    written = Record.objects.filter(pk=record.pk)
    if record.status != Status.CURRENT:
        # Something that the thread once read has been corrected since. That must not hide all that it writes later.
        written.update(status=Status.CURRENT)
    if asked.ttl_minutes:
        items.start_ttl(written, asked.ttl_minutes, now)
    journal.append(folder.pk, "record.written", by=by, at=now, about=record.pk, record=record, kind=record.kind)
    return record


@action
def delete(*, asked: MemoryAddress, by: Actor) -> None:
    folder, now = _lock_item(items.open_workflow(asked.workflow, by), asked)
    if folder and (old := _replaceable(folder, by, now)):
        journal.append(folder.pk, "memory.deleted", by=by, at=now, about=old.pk, count=_discard(folder, by, now))
        ledger.append("kinds.deleted", at=now, folder=folder.pk, kinds=[GRAPH_MEMORY])


def _lock_item(workflow: str, address: MemoryAddress) -> tuple[Folder | None, datetime]:
    """The item's folder, if it has one, and the time. A correction locks the folder too."""
    lock_names(keys.pseudonyms(items.ITEM, workflow, *address.namespace, address.key))
    folders = Folder.objects.filter(pk__in=items.at(workflow, address).values("folder"))
    return folders.select_for_update(no_key=True).first(), clock.now()


def _replaceable(folder: Folder, by: Actor, now: datetime) -> Record | None:
    """The item as it stands. Raises if `by` may not read it, or if it is no longer an agent's to change."""
    erased = Subject.objects.filter(id__any=OuterRef("subjects"), erased_at__isnull=False)
    kept = folder.records.filter(unexpired(now), ~Exists(erased), destroyed_at=None, restricted_at=None)
    if (id := kept.filter(kind=GRAPH_MEMORY, replaced_at=None).values_list("pk", flat=True).first()) is None:
        return None
    record = Reader(by, now, logged=False).read(id)
    if record.lifetime == Lifetime.COMPANY:
        raise Conflict(f"A person promoted this item, so only a person can change it. Ask them to supersede {id}.")
    return record


def _parents(writer: Writer, named: list[UUID], implied: list[UUID]) -> list[Record]:
    parents = writer.lock_parents(named)
    if any_outdated(parents):
        raise Invalid({"parents": "One of these is corrected or stale. Derive the item from current records."})
    return [*parents, *writer.lock_origins(sorted(set(implied) - set(named)))]


def _discard(folder: Folder, by: Actor, now: datetime) -> int:
    return discard(folder.records.filter(kind=GRAPH_MEMORY, restricted_at=None), by=by, now=now)


def _default_class() -> str:
    """It is made on first use, so that an installation with no store does not list it in its schedule."""
    return RetentionClass.objects.get_or_create(code=DEFAULT_CLASS, defaults=_CLASS_RULE)[0].code
