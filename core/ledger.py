"""The ledger: a content-free file outside the database, which a restore replays.

Each line is a JSON object with `format`, `type` and `at`. The database keeps a copy of each, in the transaction that it
tells of. What destroys or holds content is written to the file before that commits, so a crash between the two errs on
the careful side. All else is written after, and by a job if the file cannot be written then.
"""

import fcntl
import hashlib
import os
from collections.abc import Hashable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from pydantic import AwareDatetime, BaseModel

from core.db import prepared
from core.errors import Invalid, Unavailable
from core.models import LedgerEntry
from core.rules import jsontext

FORMAT = 1
BATCH = 1000
# Names the transaction that a line was written in. It is null if that had committed, and absent from the oldest lines.
BEFORE_COMMIT = "before_commit"

Entries = dict[UUID, dict[str, Any]]


class Change(BaseModel):
    """A ledger entry that can be replayed on a restored database."""

    type: str
    at: AwareDatetime

    @property
    def about(self) -> Hashable:
        """What the entry concerns. Of the entries with the same type and `about`, only the last is replayed."""
        raise NotImplementedError

    def replay(self, now: datetime) -> str | None:
        """Apply the entry again. Return a note if the ledger holds too little to apply all of it."""
        raise NotImplementedError

    def append(self) -> None:
        append_after_commit(self.type, at=self.at, **self.model_dump(mode="json", exclude={"type", "at"}))


def path() -> Path:
    return Path(settings.ERASURE_LEDGER)


def append(type: str, *, at: datetime, **facts: Any) -> None:
    """Write an entry to the file now, before the transaction commits."""
    [(server, number)] = prepared.rows(
        "SELECT extract(epoch FROM pg_postmaster_start_time())::text, pg_current_xact_id()::text"
    )
    row = _row({"format": FORMAT, "type": type, "at": at, **facts, BEFORE_COMMIT: [server, number]}, str(path()))
    LedgerEntry.objects.bulk_create([row], ignore_conflicts=True)
    _write([row.line])


def append_after_commit(type: str, *, at: datetime, **facts: Any) -> None:
    row = _row({"format": FORMAT, "type": type, "at": at, **facts, BEFORE_COMMIT: None}, "")
    LedgerEntry.objects.bulk_create([row], ignore_conflicts=True)
    transaction.on_commit(write_pending, robust=True)


def write_pending() -> int:
    with transaction.atomic():
        pending = LedgerEntry.objects.filter(path="").select_for_update(skip_locked=True)
        if lines := dict(pending.values_list("pk", "line")[:BATCH]):
            _write(lines.values())
            LedgerEntry.objects.filter(pk__in=lines).update(path=str(path()))
        return len(lines)


def add_to_file(entries: Entries) -> None:
    if entries:
        _write(jsontext.dumps(entry) for entry in entries.values())


def mark_as_written(entries: Entries) -> None:
    """Record in the database that these entries are applied, and are in this home's ledger."""
    rows = [_row(entry, str(path())) for entry in entries.values()]
    LedgerEntry.objects.bulk_create(rows, BATCH, update_conflicts=True, unique_fields=["id"], update_fields=["path"])


def in_database(**filters: Any) -> Entries:
    return {id: jsontext.loads(line) for id, line in LedgerEntry.objects.filter(**filters).values_list("pk", "line")}


def written() -> Entries:
    """The entries that the database says were written to a ledger, on whichever machine."""
    return in_database(path__gt="")


def in_file(file: Path) -> Entries:
    with file.open("rb") as lines:
        return parse(lines)


def parse(lines: Iterable[bytes]) -> Entries:
    """Read entries, keyed by digest, so that one that is in several copies counts once."""
    return {digest(entry): entry for entry in _entries(lines)}


def digest(entry: dict[str, Any]) -> UUID:
    return UUID(bytes=hashlib.sha256(jsontext.canonical(entry).encode()).digest()[:16])


def _entries(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(lines, start=1):
        try:
            entry = jsontext.loads(line)
        except ValueError:
            if line.startswith(b'{"format"'[: len(line.rstrip())]) and not line.rstrip().endswith(b"}"):
                continue
            entry = None
        if not isinstance(entry, dict) or entry.get("format") != FORMAT:
            raise Invalid({"ledger": f"Line {number} is not an entry that this version can read. Check the file."})
        yield entry


def _row(entry: dict[str, Any], written_to: str) -> LedgerEntry:
    line = jsontext.dumps(entry)
    return LedgerEntry(id=digest(jsontext.loads(line)), line=line, path=written_to)


def _write(lines: Iterable[str]) -> None:
    try:
        path().parent.mkdir(parents=True, exist_ok=True)
        with open(path(), "ab+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # A line that a crash cut short was never acted on, and must not run into this one.
            size = os.fstat(file.fileno()).st_size
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                file.write(b"\n")
            file.writelines(f"{line}\n".encode() for line in lines)
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        detail = f"The erasure ledger cannot be written ({error.strerror}). An administrator must mend CASEKEEP_LEDGER."
        raise Unavailable(detail) from None
