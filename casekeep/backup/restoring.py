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
from django.db.models import Max, Q
from django.db.models.functions import Coalesce

from casekeep import database
from casekeep.backup import archive, tables
from casekeep.backup.archive import Archive
from casekeep.embedded.errors import CannotRun
from cases.actions import freezes, sweeping, voiding
from cases.models import Freeze
from core import journal, keyring, ledger
from core.actions import rotation
from core.errors import Invalid
from core.models import Event, SiteKey
from core.rules import jsontext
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
        given = _read(ledgers)
        with database.schema_lock(), _adopting(backup.keys) as new_keys, _alone_with(copied | given) as entries:
            made_at, fence = backup.manifest.made_at, voiding.highest_fence()
            _replace_with(backup)
            freeze = _make_safe(entries, made_at=made_at, fence=fence)
    return Restored(made_at, freeze, len(entries) - len(copied), new_keys)


def finish(*, ledgers: Sequence[Path] = ()) -> Restored:
    """Do the same for a database that something else has put back. Its last act tells how far back."""
    # Before the tables are locked, since a database with no list of keys gets one over another connection.
    keyring.secrets()
    with database.schema_lock(), _alone_with(_read(ledgers)) as entries:
        # Jobs, and an earlier run of this, may have written events since. Theirs have no actor.
        made_at = Event.objects.aggregate(last=Coalesce(Max("at", filter=~Q(actor=None)), Max("at")))["last"]
        if made_at is None:
            raise CannotRun("This database is empty. Check that DATABASE_URL names the restored one.")
        freeze = _make_safe(entries, made_at=made_at, fence=voiding.highest_fence())
    newer = sum(datetime.fromisoformat(entry["at"]) > made_at for entry in entries)
    return Restored(made_at, freeze, newer, new_keys=False)


@contextmanager
def _alone_with(others: Entries) -> Iterator[list[dict[str, Any]]]:
    """A transaction that shuts everyone else out. It gives this home's entries with the others, and keeps them all."""
    with transaction.atomic():
        tables.lock_all(names=[destroying.HOLD_LOCK, freezes.LOCK])
        # Only now, when no erasure can be under way.
        own_path = Path(settings.ERASURE_LEDGER)
        own = _read([own_path] if own_path.exists() else [])
        yield list((own | others).values())
        for line, entry in others.items():
            if line not in own:
                ledger.append(**{name: value for name, value in entry.items() if name != "format"})


def _replace_with(backup: Archive) -> None:
    """The key in use stays, and all are kept: the ledger has hashes under this database's as well as the backup's."""
    keys, _ = keyring.unlock()
    tables.replace_with(backup)
    SiteKey.objects.all().delete()
    rotation.put_in_use(keys[0], retiring=keys)


def _make_safe(entries: list[dict[str, Any]], *, made_at: datetime, fence: int) -> Freeze:
    tables.raise_sequence("retention_subject_id_seq", replaying.highest_subject(entries))
    journal.renumber_transactions()
    Session.objects.all().delete()
    freeze = voiding.after_restore(backup_at=made_at, fence_reached=fence)
    replaying.replay(entries, backup_at=made_at)
    while destroying.destroy_batch(routine=False) or sweeping.sweep_batch() or erasing.advance_requests():
        pass
    return freeze


def _read(ledgers: Sequence[Path]) -> Entries:
    return {line: entry for each in ledgers for line, entry in _entries(ledger.entries(each), each).items()}


def _entries(read: Iterator[dict[str, Any]], source: Path) -> Entries:
    """By their text, so that an entry in several copies counts once."""
    try:
        return {jsontext.canonical(entry): replaying.checked(entry) for entry in read}
    except Invalid as problem:
        raise CannotRun(f"{source} cannot be replayed ({problem.detail}) Nothing was changed.") from None


@contextmanager
def _adopting(secrets: list[str]) -> Iterator[bool]:
    """The backup's secrets join the retired ones. They come first, so that no crash leaves data without its keys."""
    before, (known, _) = keyring.restored(), keyring.unlock()
    new = [secret for secret in secrets if secret not in known]
    if new:
        keep_keys([*before, *new])
    # An interruption or a lost connection may come after the commit, so only a refusal takes them out again.
    try:
        yield bool(new)
    except CannotRun:
        if new:
            keep_keys(before)
        raise


def keep_keys(secrets: Sequence[str]) -> None:
    path = Path(settings.RESTORED_KEYS)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with archive.replacing(path) as file:
        file.write(jsontext.dumps(list(secrets)).encode())
