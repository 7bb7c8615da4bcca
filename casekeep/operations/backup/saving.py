"""Making a backup, while everything else carries on."""

import fcntl
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from django.conf import settings
from django.db import connection, transaction

from casekeep.operations import database
from casekeep.operations.backup import archive, encryption, tables
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from core import keyring, ledger
from core.db import clock


def save(path: Path, *, recipients: Sequence[str]) -> archive.Manifest:
    path = path.resolve()
    _require_safe_target(path)
    outermost = not connection.in_atomic_block
    # The schema lock keeps out a migration or a restore, either of which a snapshot would see by halves.
    with database.schema_lock(), archive.writing(path, recipients) as draft, transaction.atomic():
        if outermost:
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        made_at, columns = clock.now(), tables.columns()
        for table, names in columns.items():
            draft.add(archive.table_member(table), tables.rows(table, names))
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


def _require_safe_target(path: Path) -> None:
    home = Home(settings.CASEKEEP_HOME)
    own = (settings.ERASURE_LEDGER, settings.RESTORED_KEYS, home.key_file, home.database)
    if any(path.is_relative_to(Path(each).resolve()) for each in own):
        raise CannotRun(f"{path} is part of Casekeep's own data. Choose another name for the backup.")
    if path.exists() and not path.is_file():
        raise CannotRun(f"{path} is not a file. Give the name of the file to write.")
    if path.exists() and encryption.holds_private_key(path):
        raise CannotRun(f"{path} is a private key, and backups may need it. Choose another name for the backup.")


def _ledger() -> Iterator[bytes]:
    if ledger.path().exists():
        with ledger.path().open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH)
            yield from file
