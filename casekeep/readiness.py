"""Whether the database can serve this Casekeep. Redis has no say: the API works without it."""

import functools
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path

from django.apps import apps
from django.db import Error, ProgrammingError, connection, transaction

from core import keyring


class Unready(StrEnum):
    NO_DATABASE = "The database does not answer."
    SCHEMA_OLDER = "The database's schema is older than this Casekeep. Run `casekeep migrate`."
    SCHEMA_NEWER = "The database's schema is newer than this Casekeep. Upgrade this process."
    KEY_MISSING = "This process lacks a secret key that the database needs. Run `casekeep rotate_keys --dry-run`."


def fault() -> Unready | None:
    try:
        with impatient(), connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            applied = set(cursor.fetchall())
            keyring.secrets()
    except keyring.KeyMissing:
        return Unready.KEY_MISSING
    except ProgrammingError:
        return Unready.SCHEMA_OLDER
    except Error:
        return Unready.NO_DATABASE
    known = _migrations()
    if any((app, name) not in applied for app, names in known.items() for name in names):
        return Unready.SCHEMA_OLDER
    if any(name > max(known[app]) for app, name in applied if app in known):
        return Unready.SCHEMA_NEWER
    return None


@contextmanager
def impatient() -> Iterator[None]:
    """A restore or a migration locks tables for long, and probes that waited would use up the server's threads."""
    with transaction.atomic():
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL statement_timeout = '3s'; SET LOCAL lock_timeout = '1s'")
        yield


@functools.cache
def _migrations() -> dict[str, list[str]]:
    """By their files' names. Django's loader would import them all, which slows a start and stays in memory."""
    found = {app.label: pkgutil.iter_modules([str(Path(app.path, "migrations"))]) for app in apps.get_app_configs()}
    names = {label: [each.name for each in modules if each.name[0].isdigit()] for label, modules in found.items()}
    return {label: each for label, each in names.items() if each}
