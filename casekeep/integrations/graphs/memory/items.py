"""Finding items by the keyed hashes of their namespaces and keys, which are deleted with their records."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from casekeep.integrations.graphs.memory.shapes import MemoryAddress, MemoryContent
from cases.queries.spellings import may_use_workflow, workflow_for
from core import keys
from core.errors import Forbidden
from core.models import Actor
from retention.actions.expiry_dates import reschedule
from retention.models import Folder, Record, Scope
from retention.queries.access import barred_from, refusal
from retention.queries.lookups import looked_up

ITEM, PREFIX = "memory item", "memory prefix"


def open_workflow(name: str, by: Actor) -> str:
    """The workflow's stored name. Raises if `by` may not use its memory, which an empty result would hide."""
    if not may_use_workflow(by, name):
        raise Forbidden("You may not use this workflow's memory. Ask an administrator.", code="not_entitled")
    stored = workflow_for(name).name
    if (scope := Scope.objects.filter(name=stored).first()) and (barred := barred_from(Folder(scope=scope), by)):
        raise refusal(barred)
    return stored


def lookups_of(workflow: str, content: MemoryContent) -> list[str]:
    labels = content.namespace
    prefixes = [keys.pseudonym(PREFIX, workflow, *labels[:depth]) for depth in range(len(labels) + 1)]
    return [keys.pseudonym(ITEM, workflow, *labels, content.key), *prefixes]


def at(workflow: str, address: MemoryAddress) -> QuerySet[Record]:
    return Record.objects.filter(pk__in=looked_up(ITEM, workflow, *address.namespace, address.key).values("record"))


def under(workflow: str, prefix: Sequence[str]) -> QuerySet[Record]:
    return Record.objects.filter(pk__in=looked_up(PREFIX, workflow, *prefix).values("record"))


def start_ttl(records: QuerySet[Record], minutes: float, now: datetime) -> None:
    records.update(ends_by=now + timedelta(minutes=minutes))
    reschedule(records, now=now)
