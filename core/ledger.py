"""The erasure ledger: a content-free file outside the database, which a restore replays.

Each line is a JSON object with `format`, `type` and `at`. Whatever makes Casekeep keep or show less is written before
its transaction commits, and whatever undoes that after, so a crash between the two errs on the careful side.
"""

import fcntl
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import transaction

from core.errors import Invalid, Unavailable
from core.rules import jsontext

FORMAT = 1


def append(type: str, *, at: datetime, **facts: Any) -> None:
    line = jsontext.dumps({"format": FORMAT, "type": type, "at": at, **facts})
    path = Path(settings.ERASURE_LEDGER)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "ab+", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # A line that a crash cut short was never acted on, and must not run into this one.
            size = os.fstat(file.fileno()).st_size
            torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
            file.write(f"{chr(10) if torn else ''}{line}\n".encode())
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        detail = f"The erasure ledger cannot be written ({error.strerror}). An administrator must mend CASEKEEP_LEDGER."
        raise Unavailable(detail) from None


def append_after_commit(type: str, *, at: datetime, **facts: Any) -> None:
    transaction.on_commit(lambda: append(type, at=at, **facts), robust=True)


def entries(path: Path) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        yield from parse(file)


def parse(lines: Iterable[bytes]) -> Iterator[dict[str, Any]]:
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
