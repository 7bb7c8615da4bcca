"""Keeping an item in the store when a person corrects or supersedes its record."""

from casekeep.integrations.graphs.memory.shapes import MemoryContent
from core.errors import Invalid
from core.rules.types import Request, validate
from retention.actions.expiry_dates import reschedule
from retention.models import Lookup, Record
from retention.rules.vocabulary import MEMORY_FOLDER


class _Correction(Request):
    content: MemoryContent


def follow_item(old: Record, new: Record) -> None:
    if new.folder.kind != MEMORY_FOLDER:
        return
    given = validate(_Correction, {"content": new.content}).content
    # After a restore, `old` can be a placeholder for a lost version, and an earlier one has the lookups.
    lookups = Lookup.objects.filter(record__in=new.folder.records.filter(restricted_at=None).values("pk"))
    if (given.namespace, given.key) != (old.content["namespace"], old.content["key"]):
        raise Invalid({"content": "An item keeps its namespace and key. Change only its value."})
    lookups.update(record=new)
    if old.ends_by:
        Record.objects.filter(pk=new.pk).update(ends_by=old.ends_by)
        reschedule(Record.objects.filter(pk=new.pk), now=new.created_at)
