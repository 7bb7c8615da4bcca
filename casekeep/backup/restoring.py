"""Restoring a backup. It is one transaction, so nobody sees the old rows before the ledger has been replayed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction

from casekeep import database
from casekeep.backup import archive, tables
from casekeep.backup.archive import Archive
from casekeep.embedded.errors import CannotRun
from cases.actions import freezes, sweeping, voiding
from cases.models import Freeze
from core import journal, keys
from core.errors import Invalid
from core.rules import jsontext
from retention import ledger
from retention.actions import destroying, erasing, replaying

Entries = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    freeze: Freeze
    # How many of the ledger's entries the archive's own copy lacked.
    newer_entries: int
    new_keys: bool


def restore(path: Path, *, ledgers: Sequence[Path] = ()) -> Restored:
    with path.open("rb") as file:
        backup = Archive(file, path)
        if not tables.are_known(backup.manifest.migrations):
            raise archive.too_new(path)
        with backup.open(archive.LEDGER) as lines:
            copied = _entries(ledger.parse(lines), path)
        given = {line: entry for each in ledgers for line, entry in _entries(ledger.entries(each), each).items()}
        with database.schema_lock(), _adopting(backup.keys) as new_keys, transaction.atomic():
            tables.lock_all(names=[destroying.HOLD_LOCK, freezes.LOCK])
            # Only now, when no erasure can be under way.
            own_path = Path(settings.ERASURE_LEDGER)
            own = _entries(ledger.entries(own_path), own_path) if own_path.exists() else {}
            union = own | copied | given
            freeze = _replace(backup, list(union.values()))
            for line, entry in union.items():
                if line not in own:
                    ledger.append(**{name: value for name, value in entry.items() if name != "format"})
    return Restored(backup.manifest.made_at, freeze, len(union) - len(copied), new_keys)


def _replace(backup: Archive, entries: list[dict[str, Any]]) -> Freeze:
    made_at, fence = backup.manifest.made_at, voiding.highest_fence()
    tables.replace_with(backup)
    tables.raise_sequence("retention_subject_id_seq", replaying.highest_subject(entries))
    journal.renumber_transactions()
    Session.objects.all().delete()
    freeze = voiding.after_restore(backup_at=made_at, fence_reached=fence)
    replaying.replay(entries, backup_at=made_at)
    while destroying.destroy_batch(routine=False) or sweeping.sweep_batch() or erasing.advance_requests():
        pass
    return freeze


def _entries(read: Iterator[dict[str, Any]], source: Path) -> Entries:
    """By their text, so that an entry in several copies counts once."""
    try:
        return {jsontext.canonical(entry): replaying.checked(entry) for entry in read}
    except Invalid as problem:
        raise CannotRun(f"{source} cannot be replayed ({problem.detail}) Nothing was changed.") from None


@contextmanager
def _adopting(secrets: list[str]) -> Iterator[bool]:
    """The backup's secrets join the retired ones. They come first, so that no crash leaves data without its keys."""
    path, before = Path(settings.RESTORED_KEYS), keys.restored()
    new = [secret for secret in secrets if secret not in keys.secrets()]
    if new:
        _keep(path, [*before, *new])
    # An interruption or a lost connection may come after the commit, so only a refusal takes them out again.
    try:
        yield bool(new)
    except CannotRun:
        if new:
            _keep(path, before)
        raise


def _keep(path: Path, secrets: Sequence[str]) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with archive.replacing(path) as file:
        file.write(jsontext.dumps(list(secrets)).encode())
