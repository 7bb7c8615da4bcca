"""Checking a backup, by restoring it into a scratch database.

Another process does the restore, with a home, ledger and secret key of its own, so it cannot change the live ones.
"""

import hashlib
import secrets
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from psycopg import sql
from psycopg.conninfo import make_conninfo
from psycopg.errors import InsufficientPrivilege

from casekeep.config.database_url import DJANGO_NAMES
from casekeep.operations import database
from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.processes import child_environment
from core.db.postgres.base import CONNECT_TIMEOUT

LOCK = int.from_bytes(b"ckverify")
_PROGRAM = "import django; django.setup(); from casekeep.operations.backup import trial_restore; trial_restore.main()"


def check(path: Path, keys: Sequence[str]) -> str:
    """Say what the backup holds, or raise `CannotRun` with what is wrong. Checks take turns."""
    with database.advisory_lock(LOCK), _scratch_home() as home, _scratch_database() as url:
        environment = child_environment(home) | {
            "DJANGO_SETTINGS_MODULE": "casekeep.settings",
            "DATABASE_URL": url,
            "REDIS_URL": "",
            "CASEKEEP_REDIS_SERVER": "none",
            "CASEKEEP_LEDGER": str(home.path / "ledger.jsonl"),
            "CASEKEEP_SECRET_KEY": secrets.token_hex(32),
            "CASEKEEP_RETIRED_KEYS": "",
        }
        command = [sys.executable, "-P", "-c", _PROGRAM, str(path)]
        done = subprocess.run(command, env=environment, input=" ".join(keys), stdout=subprocess.PIPE, text=True)
    if done.returncode:
        raise CannotRun(done.stdout.strip() or f"The check stopped with status {done.returncode}. See the log.")
    return done.stdout.strip()


def installation_id() -> str:
    """Tells this installation's files and scratch database from another's. A restore carries it over."""
    first = MigrationRecorder(connection).migration_qs.values_list("applied", flat=True).earliest("applied")
    return hashlib.sha256(str(first.timestamp()).encode()).hexdigest()[:8]


@contextmanager
def _scratch_home() -> Iterator[Home]:
    folder = Home(settings.CASEKEEP_HOME).folder("run") / "backup-check"
    # A check that was killed may have left it.
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)
    folder.mkdir(mode=0o700)
    try:
        yield Home(folder)
    finally:
        shutil.rmtree(folder)


@contextmanager
def _scratch_database() -> Iterator[str]:
    """Yield the address of an empty database, and drop it afterwards."""
    server, name = _server(), f"casekeep_check_{installation_id()}"

    def run(statement: str) -> None:
        with psycopg.connect(server, autocommit=True, connect_timeout=CONNECT_TIMEOUT) as session:
            session.execute(sql.SQL(statement).format(sql.Identifier(name)))

    drop = "DROP DATABASE IF EXISTS {} WITH (FORCE)"
    try:
        run(drop)
        run("CREATE DATABASE {} TEMPLATE template0 ENCODING 'UTF8'")
    except psycopg.Error as error:
        remedy = "Give the role CREATEDB" if isinstance(error, InsufficientPrivilege) else "Check the server"
        raise CannotRun(
            f"No scratch database could be made to check the backup in ({type(error).__name__}). "
            f"{remedy}, or name another server in CASEKEEP_SCRATCH_DATABASE_URL."
        ) from None
    try:
        yield make_conninfo(server, dbname=name)
    finally:
        run(drop)


def _server() -> str:
    live = connection.settings_dict
    named = {libpq: live[django] or None for libpq, django in DJANGO_NAMES.items()}
    return settings.SCRATCH_DATABASE_URL or make_conninfo("", **named, **live["OPTIONS"])
