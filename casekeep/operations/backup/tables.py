"""Copying Casekeep's tables out of PostgreSQL and back in. It needs no client programs, and no superuser."""

import time
from collections.abc import Iterable, Iterator

from django.apps import apps
from django.core.management import call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from psycopg import sql
from psycopg.errors import DeadlockDetected, LockNotAvailable

from casekeep.operations.backup.archive import Archive, table_member
from casekeep.operations.embedded.errors import CannotRun
from core.db.transactions import lock_names

TIMEOUT_SECONDS = 60
_COLUMNS = """
    SELECT c.relname, array_agg(a.attname::text ORDER BY a.attnum)
    FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = ''
    WHERE c.relkind = 'r' AND pg_table_is_visible(c.oid) AND split_part(c.relname, '_', 1) = ANY(%s)
    GROUP BY 1 ORDER BY 1
"""
_TRIGGERED = """
    SELECT DISTINCT relname FROM pg_trigger JOIN pg_class c ON c.oid = tgrelid
    WHERE NOT tgisinternal AND pg_table_is_visible(c.oid) AND split_part(relname, '_', 1) = ANY(%s)
"""
_SEQUENCES = """
    SELECT sequencename, coalesce(last_value, 0) FROM pg_sequences
    WHERE schemaname = current_schema() AND split_part(sequencename, '_', 1) = ANY(%s)
"""


def columns() -> dict[str, list[str]]:
    with connection.cursor() as cursor:
        cursor.execute(_COLUMNS, [_prefixes()])
        return dict(cursor.fetchall())


def sequences() -> dict[str, int]:
    with connection.cursor() as cursor:
        cursor.execute(_SEQUENCES, [_prefixes()])
        return dict(cursor.fetchall())


def migrations() -> list[tuple[str, str]]:
    return sorted(MigrationRecorder(connection).applied_migrations())


def are_known(applied: Iterable[tuple[str, str]]) -> bool:
    return set(applied) <= set(MigrationExecutor(connection).loader.graph.nodes)


def rows(table: str, names: list[str]) -> Iterator[memoryview]:
    with connection.connection.cursor() as cursor, cursor.copy(_copy(table, names, "TO STDOUT")) as copy:
        yield from copy


def lock_all(*, names: list[str]) -> None:
    """Shut everyone else out until the transaction ends.

    Others lock in any order, so this gives way and tries again before PostgreSQL would end one of them as deadlocked.
    """
    give_up_at = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < give_up_at:
        try:
            with transaction.atomic():
                _run("SET LOCAL lock_timeout = '300ms'")
                lock_names(names)
                _run("LOCK TABLE {} IN ACCESS EXCLUSIVE MODE", columns())
                _run("SET LOCAL lock_timeout TO DEFAULT")
                return
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable | DeadlockDetected):
                raise
            time.sleep(0.1)
    raise CannotRun("The database stayed busy for a minute. Stop Casekeep and try again. Nothing was changed.")


def replace_with(archive: Archive) -> None:
    """Load the archive into the schema that it was made from, then migrate. The caller has locked everything."""
    manifest, before = archive.manifest, sequences()
    # A table cannot be altered while checks on its rows are put off.
    _run("SET CONSTRAINTS ALL IMMEDIATE")
    if is_older := manifest.migrations != migrations():
        _rebuild(set(manifest.migrations))
    _run("TRUNCATE {}", columns())
    # What a trigger made of these rows is in the archive too.
    triggered = _with_triggers()
    for table in triggered:
        _run("ALTER TABLE {} DISABLE TRIGGER USER", [table])
    _run("SET CONSTRAINTS ALL DEFERRED")
    for table, names in manifest.tables.items():
        with connection.connection.cursor() as cursor, cursor.copy(_copy(table, names, "FROM STDIN")) as copy:
            for chunk in archive.chunks(table_member(table)):
                copy.write(chunk)
    _run("SET CONSTRAINTS ALL IMMEDIATE")
    for table in triggered:
        _run("ALTER TABLE {} ENABLE TRIGGER USER", [table])
    # Numbers given out since the backup, such as those of cases, are not given out again.
    for name in sequences():
        raise_sequence(name, max(before.get(name, 0), manifest.sequences.get(name, 0)))
    if is_older:
        call_command("migrate", interactive=False, verbosity=0)
    _run("SET CONSTRAINTS ALL DEFERRED")
    _run("ANALYZE {}", columns())


def raise_sequence(name: str, value: int) -> None:
    if value > sequences()[name]:
        with connection.cursor() as cursor:
            cursor.execute("SELECT setval(quote_ident(%s), %s)", [name, value])


def _with_triggers() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_TRIGGERED, [_prefixes()])
        return [name for (name,) in cursor.fetchall()]


def _rebuild(wanted: set[tuple[str, str]]) -> None:
    _run("DROP TABLE {}", columns())
    if unowned := sequences():
        _run("DROP SEQUENCE {}", unowned)
    executor = MigrationExecutor(connection)
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes())
    executor.migrate(None, plan=[step for step in everything if (step[0].app_label, step[0].name) in wanted])


def _prefixes() -> list[str]:
    """Anything else in the database is someone else's."""
    return ["django", *(app.label for app in apps.get_app_configs() if app.models)]


def _copy(table: str, names: list[str], direction: str) -> sql.Composed:
    return sql.SQL("COPY {} ({}) " + direction).format(sql.Identifier(table), _identifiers(names))


def _run(statement: str, names: Iterable[str] = ()) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement.format(_identifiers(names).as_string(connection.connection)))


def _identifiers(names: Iterable[str]) -> sql.Composed:
    return sql.SQL(", ").join(map(sql.Identifier, names))
