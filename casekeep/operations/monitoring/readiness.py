"""Whether the database and the disks can serve this Casekeep. Redis is not checked: the API works without it."""

import functools
import pkgutil
import shutil
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import Error, ProgrammingError, connection, transaction

from core import keyring
from core.db.postgres.base import ServerHealth

# PostgreSQL stops if it cannot add a 16 MiB file to its log.
MIN_FREE_FOR_DATABASE, MIN_FREE_FOR_LEDGER = 32 << 20, 64 << 10
# For how long after the database said that its disk was full it is taken to be so still.
FULL_FOR_SECONDS = 30


class Unready(StrEnum):
    NO_DATABASE = "The database does not answer."
    DISK_FULL = "The disk of the database or of the erasure ledger is full. Free some space."
    READ_ONLY = "The database takes no writes. It is a standby, or its host has found its disk full."
    SCHEMA_OLDER = "The database's schema is older than this Casekeep. Run `casekeep migrate`."
    SCHEMA_NEWER = "The database's schema is newer than this Casekeep. Upgrade this process."
    KEY_MISSING = "This process lacks a secret key that the database needs. Run `casekeep rotate_keys --dry-run`."


def fault() -> Unready | None:
    """Why this process cannot use the database, or None if it can."""
    try:
        with short_timeouts(), connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            applied = set(cursor.fetchall())
            keyring.secrets()
    except keyring.KeyMissing:
        return Unready.KEY_MISSING
    except ProgrammingError:
        return Unready.SCHEMA_OLDER
    except Error:
        return Unready.NO_DATABASE
    if lacks_migrations(applied):
        return Unready.SCHEMA_OLDER
    known = _migrations()
    if any(name > max(known[app]) for app, name in applied if app in known):
        return Unready.SCHEMA_NEWER
    return None


def lacks_migrations(applied: Container[tuple[str, str]]) -> bool:
    return any((app, name) not in applied for app, names in _migrations().items() for name in names)


@contextmanager
def short_timeouts() -> Iterator[None]:
    """A restore or a migration locks tables for long, and probes that waited would use up the server's threads."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL statement_timeout = '3s'; SET LOCAL lock_timeout = '1s'")
        yield


def write_fault() -> Unready | None:
    """Why nothing could be written, though the database answers."""
    if _is_a_disk_full():
        return Unready.DISK_FULL
    try:
        with connection.cursor() as cursor:
            cursor.execute("SHOW transaction_read_only")
            return Unready.READ_ONLY if cursor.fetchone() == ("on",) else None
    except Error:
        return Unready.NO_DATABASE


def _is_a_disk_full() -> bool:
    """An outside database's disk cannot be measured from here, so a recent disk-full error from it counts."""
    return (
        time.monotonic() - ServerHealth.disk_full_at < FULL_FOR_SECONDS
        or _free_bytes(Path(settings.ERASURE_LEDGER)) < MIN_FREE_FOR_LEDGER
        or (settings.EMBEDDED_DATABASE and _free_bytes(Path(settings.CASEKEEP_HOME)) < MIN_FREE_FOR_DATABASE)
    )


def _free_bytes(path: Path) -> int:
    """Free space on the disk that holds `path`, or would hold it."""
    return shutil.disk_usage(next(each for each in (path, *path.absolute().parents) if each.exists())).free


@functools.cache
def _migrations() -> dict[str, list[str]]:
    """Each app's migrations, from the file names. Django's loader would import them all, costing time and memory."""
    found = {app.label: pkgutil.iter_modules([str(Path(app.path, "migrations"))]) for app in apps.get_app_configs()}
    names = {label: [each.name for each in modules if each.name[0].isdigit()] for label, modules in found.items()}
    return {label: each for label, each in names.items() if each}
