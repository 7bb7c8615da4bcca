"""Restoring a backup. It is one transaction, so nobody sees the old rows before the ledger has been replayed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Max, Q
from django.db.models.functions import Coalesce

from casekeep.operations import database
from casekeep.operations.backup import archive, ledger_check, replay, tables
from casekeep.operations.backup.archive import Archive
from casekeep.operations.embedded.errors import CannotRun
from cases.actions import freezes, hash_cleanup, restores
from cases.models import Freeze
from core import journal, keyring, ledger
from core.actions import rotation
from core.ledger import Entries
from core.models import Event, SiteKey
from core.rules import jsontext
from retention.actions import destruction, request_progress

ACCEPT_LOSS = "--accept-ledger-loss"


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    freeze: Freeze
    # How many of the ledger's entries the backup lacked.
    newer_entries: int
    new_keys: bool
    # What the ledger could not give back whole.
    notes: list[str]


def restore(backup: Archive, *, ledgers: Sequence[Path] = (), accept_loss: bool = False) -> Restored:
    if not tables.are_known(backup.manifest.migrations):
        raise archive.too_new(backup.path)
    with backup.open(archive.LEDGER) as lines:
        copied = replay.checked(lambda: ledger.parse(lines), backup.path)
    given = replay.read(ledgers)
    with database.schema_lock(), _adding_retired_keys(backup.keys) as new_keys, _exclusive_transaction() as own:
        if (lost := ledger_check.expected_entries().keys() - own.keys() - given.keys()) and not accept_loss:
            raise CannotRun(
                f"{ledger_check.describe_loss(len(lost))} Give a whole copy with --ledger FILE, "
                f"or add {ACCEPT_LOSS} to go on with the database's copy of them. Nothing was changed."
            )
        entries = copied | given | own | ledger.in_database()
        made_at, fence = backup.manifest.made_at, restores.highest_fence()
        _replace_with(backup)
        newer = entries.keys() - copied.keys() - ledger.in_database().keys()
        freeze, notes = _replay_and_freeze(entries, own=own, made_at=made_at, fence=fence)
    return Restored(made_at, freeze, len(newer), new_keys, notes)


def finish(*, ledgers: Sequence[Path] = ()) -> Restored:
    """Replay the ledger on a database that was restored by other means. The caller holds the schema lock."""
    # Before the tables are locked, since a database with no list of keys gets one over another connection.
    keyring.secrets()
    given = replay.read(ledgers)
    with _exclusive_transaction() as own:
        # Its last act tells how far back. Jobs, and an earlier run of this, may have written since, with no actor.
        made_at = Event.objects.aggregate(last=Coalesce(Max("at", filter=~Q(actor=None)), Max("at")))["last"]
        if made_at is None:
            raise CannotRun("This database is empty. Check that DATABASE_URL names the restored one.")
        entries = given | own
        freeze, notes = _replay_and_freeze(entries, own=own, made_at=made_at, fence=restores.highest_fence())
    newer = sum(datetime.fromisoformat(entry["at"]) > made_at for entry in entries.values())
    return Restored(made_at, freeze, newer, new_keys=False, notes=notes)


@contextmanager
def _exclusive_transaction() -> Iterator[Entries]:
    """Lock every table, and yield this home's ledger, which no erasure can then be writing to."""
    with transaction.atomic():
        tables.lock_all(names=[destruction.HOLD_LOCK, freezes.LOCK])
        yield replay.read_own()


def _replace_with(backup: Archive) -> None:
    """Load the backup, keeping the key in use and all others: the ledger has hashes under both databases' keys."""
    keys, _ = keyring.unlock()
    tables.replace_with(backup)
    SiteKey.objects.all().delete()
    rotation.put_in_use(keys[0], retiring=keys)


def _replay_and_freeze(entries: Entries, *, own: Entries, made_at: datetime, fence: int) -> tuple[Freeze, list[str]]:
    """Void, freeze and replay. Afterwards the database and this home's ledger (`own`) both have every entry."""
    applied = ledger.in_database()
    entries = entries | applied
    journal.renumber_transactions()
    Session.objects.all().delete()
    freeze = restores.after_restore(backup_at=made_at, fence_reached=fence)
    notes = replay.replay(entries, applied=applied, backup_at=made_at)
    while (
        destruction.destroy_batch(routine=False) or hash_cleanup.clean_up_batch() or request_progress.advance_requests()
    ):
        pass
    ledger.mark_as_written(entries)
    ledger_check.record_replay(freeze.at)
    ledger.add_to_file({id: entry for id, entry in entries.items() if id not in own})
    return freeze, notes


@contextmanager
def _adding_retired_keys(secrets: list[str]) -> Iterator[bool]:
    """Save the backup's keys as retired ones before its data loads, so that no crash leaves data without keys."""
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
