"""Starting the database if it is the private one, and keeping its schema current."""

import gc
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder

from casekeep.operations.embedded.errors import CannotRun
from casekeep.operations.embedded.home import Home
from casekeep.operations.embedded.postgres import Cluster
from casekeep.operations.monitoring.readiness import lacks_migrations

SCHEMA_LOCK = int.from_bytes(b"ckschema")
LOCK_RETRY_SECONDS = 0.2


@contextmanager
def available() -> Iterator[Cluster | None]:
    """Keep the private database running for the block, and yield it. With an outside one, yield None."""
    cluster = Cluster(Home(settings.CASEKEEP_HOME)) if settings.EMBEDDED_DATABASE else None
    with ExitStack() as stack:
        if cluster:
            stack.enter_context(cluster.in_use())
        stack.callback(connections.close_all)
        yield cluster


def require_existing() -> None:
    home = Home(settings.CASEKEEP_HOME)
    if settings.EMBEDDED_DATABASE and not home.database.exists():
        raise CannotRun(f"There is no database in {home.path}. Set CASEKEEP_HOME or DATABASE_URL as the server has it.")


def schema_lock() -> AbstractContextManager[bool]:
    """Let one process at a time migrate, on whichever machine it runs."""
    return advisory_lock(SCHEMA_LOCK)


@contextmanager
def advisory_lock(number: int, *, wait: bool = True) -> Iterator[bool]:
    """Hold a lock across transactions, until the block or the process ends. Yield whether it was taken."""
    with closing(connection.copy()) as holder:
        # A transaction's lock, since a pooler would keep a session's after this connection had closed.
        holder.set_autocommit(False)
        while not (taken := _try_lock(holder, number)) and wait:
            # Outside a transaction, or those who wait could use up a pooler's connections and leave the holder none.
            holder.rollback()
            time.sleep(LOCK_RETRY_SECONDS)
        yield taken


def _try_lock(holder: BaseDatabaseWrapper, number: int) -> bool:
    with holder.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [number])
        return bool(cursor.fetchone()[0])


def migrate() -> None:
    with schema_lock():
        if lacks_migrations(MigrationRecorder(connection).applied_migrations()):
            call_command("migrate", interactive=False, verbosity=0)


def require_schema() -> None:
    """Migrate a private or empty database. Upgrading a shared one is its operator's decision."""
    with schema_lock():
        applied = MigrationRecorder(connection).applied_migrations()
        if not lacks_migrations(applied):
            return
        if applied and not settings.EMBEDDED_DATABASE:
            raise CannotRun("The database's schema is older than this Casekeep. Run `casekeep migrate` first.")
        call_command("migrate", interactive=False, verbosity=0)
        # Each migration leaves its own copy of the models, and the command has yet to do its work.
        gc.collect()
