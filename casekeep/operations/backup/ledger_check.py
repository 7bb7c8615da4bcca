"""Comparing the ledger with the database, to tell when either has lost something that the other has."""

import fcntl
import hashlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any
from uuid import UUID

from django.conf import settings

from cases.actions import dispatch_mark
from cases.models import Attempt
from core import journal, ledger
from core.db import prepared
from core.errors import Invalid
from core.ledger import BEFORE_COMMIT, Entries
from core.models import Event, LedgerCursor, LedgerEntry
from retention.models import PrivacyRequest, Record

CURSOR = 1
# How much of the file before the cursor must be as it was.
OVERLAP = 256
# A transaction's number means something only to the server that gave it out, and only until that restarts.
_STATUS = """
SELECT CASE WHEN extract(epoch FROM pg_postmaster_start_time())::text = %s
       THEN coalesce(pg_xact_status(%s::text::xid8), 'aborted') ELSE 'forgotten' END
"""


def expected_entries() -> Entries:
    """The entries that the database says are in this home's ledger. Each machine may hold only a part of it."""
    if settings.EMBEDDED_DATABASE:
        return ledger.written()
    return ledger.in_database(path=str(ledger.path()))


def describe_loss(count: int) -> str:
    entries = "1 entry that was" if count == 1 else f"{count:,} entries that were"
    return f"The erasure ledger {ledger.path()} was deleted or cut: it lacks {entries} written to it."


def database_is_behind() -> bool:
    """Whether the ledger has an entry that the database has lost. Only the new part of the file is read."""
    if not (ledger.path().is_file() or dispatch_mark.read()):
        return False
    cursor = LedgerCursor.objects.filter(pk=CURSOR).first() or LedgerCursor(pk=CURSOR)
    return _lost_a_dispatch(cursor) or (ledger.path().is_file() and _lost_an_entry(cursor))


def record_replay(now: datetime) -> None:
    LedgerCursor(pk=CURSOR, replayed_at=now).save()


def _lost_a_dispatch(cursor: LedgerCursor) -> bool:
    if (mark := dispatch_mark.read()) is None:
        return False
    attempt, at = mark
    if (cursor.replayed_at and at <= cursor.replayed_at) or Attempt.objects.filter(pk=attempt).exists():
        return False
    return _existed_at(at)


def _lost_an_entry(cursor: LedgerCursor) -> bool:
    with ledger.path().open("rb") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        start = cursor.offset if _digest_before(file, cursor.offset) == cursor.before else 0
        file.seek(start)
        entries = dict(_readable(file))
        end = file.tell()
        before = _digest_before(file, end)
    if (end, before) == (cursor.offset, cursor.before):
        return False
    unknown = _unknown(entries)
    statuses = {id: _status(entry) for id, entry in unknown.items()}
    # Again, since a transaction may have committed between the two questions.
    unknown = _unknown({id: entry for id, entry in unknown.items() if statuses[id] != "in progress"})
    if any(statuses[id] != "aborted" and _was_lost(entry) for id, entry in unknown.items()):
        return True
    ledger.mark_as_written(unknown)
    if "in progress" not in statuses.values():
        moved = LedgerCursor(pk=CURSOR, offset=end, before=before)
        fields = ["offset", "before"]
        LedgerCursor.objects.bulk_create([moved], update_conflicts=True, unique_fields=["id"], update_fields=fields)
    return False


def _readable(lines: IO[bytes]) -> Iterator[tuple[UUID, dict[str, Any]]]:
    """Skip damaged lines: `verify` reports them, and they must not stop the service."""
    for line in lines:
        with suppress(Invalid):
            yield from ledger.parse([line]).items()


def _digest_before(file: IO[bytes], offset: int) -> str:
    file.seek(max(offset - OVERLAP, 0))
    return hashlib.sha256(file.read(min(offset, OVERLAP))).hexdigest()


def _unknown(entries: Entries) -> Entries:
    known = set(LedgerEntry.objects.filter(pk__any=list(entries)).values_list("pk", flat=True)) if entries else set()
    return {id: entry for id, entry in entries.items() if id not in known}


def _status(entry: dict[str, Any]) -> str:
    """The status of the transaction that wrote the entry: committed, aborted, in progress or forgotten."""
    return str(prepared.rows(_STATUS, entry[BEFORE_COMMIT])[0][0]) if entry.get(BEFORE_COMMIT) else "committed"


def _was_lost(entry: dict[str, Any]) -> bool:
    """Given a committed entry that the database has no copy of, whether that is because it was put back in time."""
    at = datetime.fromisoformat(entry["at"])
    since = (
        Event.objects.filter(at__gte=at),
        Record.objects.filter(created_at__gte=at),
        PrivacyRequest.objects.filter(executed_at__gte=at),
    )
    if BEFORE_COMMIT not in entry and any(rows.exists() for rows in since):
        # The release that wrote it kept no copies, and the database has been through that moment.
        return False
    return _existed_at(at)


def _existed_at(at: datetime) -> bool:
    """Whether this database existed then. If not, it is a new one that was given an earlier one's ledger."""
    return Event.objects.filter(stream=journal.ADMINISTRATION, number=1, at__lte=at).exists()
