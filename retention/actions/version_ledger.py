"""Corrections and supersessions, as the ledger keeps them. It holds no content, so it cannot give the new version."""

from collections.abc import Hashable
from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from core import journal, keys, ledger
from retention.actions.new_versions import add_version, sources_of
from retention.actions.store import Writer
from retention.models import Record
from retention.rules.vocabulary import Status

LOST = "This was replaced after the backup, and the restore lost the new version. Enter it again."
MAX_FIELDS = 100
_FIELD = "replaced field"


class RecordReplaced(ledger.Change):
    type: Literal["record.replaced"] = "record.replaced"
    status: Status
    old: UUID
    new: UUID
    # Keyed hashes of the names of an object's fields that changed. With none, any of it may have.
    changed: list[str] | None

    @property
    def about(self) -> Hashable:
        return self.old

    def replay(self, now: datetime) -> str | None:
        """The new version is a stale one, without what changed. So nobody is served what was wrong."""
        old = Record.objects.select_related("folder").filter(pk=self.old, replaced_at=None).first()
        if old is None or old.destroyed_at or old.restricted_at:
            return None
        writer = _Replayer(old.folder, None, now)
        content = self._unchanged_fields(old.content)
        new = add_version(writer, old, self.status, content, sources_of(old, writer), id=self.new)
        Record.objects.filter(pk=new.pk).update(status=Status.STALE)
        told: dict[str, Any] = {"replaces": str(old.pk), "version": new.version}
        journal.append(new.folder_id, f"record.{self.status}", by=None, at=now, about=new.pk, **told)
        return f"A record was {self.status}, and its new content is lost. Enter it again at /cases/records/{new.pk}/"

    def _unchanged_fields(self, content: Any) -> Any:
        if not isinstance(content, dict):
            return LOST
        changed = [name for name in content if self.changed is None or _is_among(self.changed, self.old, name)]
        kept = {name: value for name, value in content.items() if name not in changed}
        return kept | {name: LOST if isinstance(content[name], str) else None for name in changed}


class _Replayer(Writer):
    def require_unrestricted(self) -> None:
        """The backup may have a restriction that was lifted before the change. It covers the new version as well."""


def record_replaced(old: Record, new: Record, status: Status) -> None:
    changed = None
    if isinstance(old.content, dict) and isinstance(new.content, dict):
        names = [name for name, value in old.content.items() if name not in new.content or new.content[name] != value]
        changed = [keys.pseudonym(_FIELD, str(old.pk), name) for name in names] if len(names) <= MAX_FIELDS else None
    RecordReplaced(at=new.created_at, status=status, old=old.pk, new=new.pk, changed=changed).append()


def _is_among(hashes: list[str], record: UUID, name: str) -> bool:
    return any(each in hashes for each in keys.pseudonyms(_FIELD, str(record), name))
