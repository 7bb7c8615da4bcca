"""Having a database with the current schema, whether it is the private one or an outside one."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.db import connection, connections
from django.db.migrations.executor import MigrationExecutor

from casekeep.embedded.errors import CannotRun
from casekeep.embedded.home import Home
from casekeep.embedded.postgres import Cluster

SCHEMA_LOCK = int.from_bytes(b"ckschema")


def private_cluster() -> Cluster | None:
    return Cluster(Home(settings.CASEKEEP_HOME)) if settings.EMBEDDED_DATABASE else None


@contextmanager
def available() -> Iterator[Cluster | None]:
    cluster = private_cluster()
    with ExitStack() as stack:
        if cluster:
            stack.enter_context(cluster.in_use())
        stack.callback(connections.close_all)
        yield cluster


@contextmanager
def schema_lock() -> Iterator[None]:
    """Let one process at a time migrate, on whichever machine it runs."""
    holder = connection.copy()
    try:
        with holder.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [SCHEMA_LOCK])
        yield
    finally:
        holder.close()


def migrate() -> None:
    with schema_lock():
        if _is_behind(MigrationExecutor(connection)):
            call_command("migrate", interactive=False, verbosity=0)


def require_schema() -> None:
    """Migrate a private or empty database. Upgrading a shared one is its operator's decision."""
    with schema_lock():
        executor = MigrationExecutor(connection)
        if not _is_behind(executor):
            return
        if executor.loader.applied_migrations and not settings.EMBEDDED_DATABASE:
            raise CannotRun("The database's schema is older than this Casekeep. Run `casekeep migrate` first.")
        call_command("migrate", interactive=False, verbosity=0)


def _is_behind(executor: MigrationExecutor) -> bool:
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
