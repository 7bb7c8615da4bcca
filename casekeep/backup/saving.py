"""Making a backup, while everything else carries on."""

import fcntl
import json
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from casekeep import database
from casekeep.backup import archive, tables
from casekeep.embedded.errors import CannotRun
from casekeep.embedded.home import Home
from core import clock, keyring


def save(path: Path) -> archive.Manifest:
    path = path.resolve()
    _require_expendable(path)
    outermost = not connection.in_atomic_block
    # The schema lock keeps out a migration or a restore, either of which a snapshot would see by halves.
    with database.schema_lock(), archive.writing(path) as draft, transaction.atomic():
        if outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        made_at, columns = clock.now(), tables.columns()
        for table, names in columns.items():
            draft.add(archive.part_of(table), tables.rows(table, names))
        draft.add(archive.KEYS, [json.dumps(keyring.secrets()).encode()])
        # Last, so that it knows of everything that the snapshot does.
        draft.add(archive.LEDGER, _ledger())
        manifest = archive.Manifest(
            made_at=made_at,
            migrations=tables.migrations(),
            tables=columns,
            sequences=tables.sequences(),
            sha256=draft.sha256,
        )
        draft.add(archive.MANIFEST, [manifest.model_dump_json(indent=2).encode()])
    return manifest


def _require_expendable(path: Path) -> None:
    home = Home(settings.CASEKEEP_HOME)
    own = (settings.ERASURE_LEDGER, settings.RESTORED_KEYS, home.key_file, home.database)
    if any(path.is_relative_to(Path(each).resolve()) for each in own):
        raise CannotRun(f"{path} is part of Casekeep's own data. Choose another name for the backup.")
    if path.exists() and not path.is_file():
        raise CannotRun(f"{path} is not a file. Give the name of the file to write.")


def _ledger() -> Iterator[bytes]:
    path = Path(settings.ERASURE_LEDGER)
    if path.exists():
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield from file
