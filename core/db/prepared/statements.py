"""Running SQL that PostgreSQL parses and plans once for each connection."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections
from psycopg.adapt import Transformer
from psycopg.pq.abc import PGresult

from core.db.postgres.pipeline import Command, PipelinedConnection

T = TypeVar("T")
Parameters = Sequence[Any] | Mapping[str, Any]
Cursor = psycopg.Cursor[Any]
Rows = list[tuple[Any, ...]]
# The answer to a query that has been asked. Call it once: it waits, unless a later statement has brought it.
Answer = Callable[[], T]


def rows(sql: str, parameters: Parameters = ()) -> Rows:
    """Run a query and return its rows. `sql` must be a constant: each text is cached for the connection's life."""
    return fetch(psycopg.Cursor, sql, parameters)


def ask(sql: str, parameters: Parameters = ()) -> Answer[Rows]:
    """`rows`, in the same round trip as the next statement. It still runs first, with a snapshot of its own."""
    return fetch_later(psycopg.Cursor, sql, parameters)


def run(sql: str, parameters: Parameters = ()) -> int:
    """Run a statement, and return the number of rows that it affected."""
    return _Execution(psycopg.Cursor, sql, parameters).pgresult.command_tuples or 0


def send(sql: str, parameters: Parameters = ()) -> None:
    """Run a statement whose result is not needed. In a transaction it travels with the next, and fails with that."""
    _Execution(psycopg.Cursor, sql, parameters)


def fetch(kind: type[Cursor], sql: str, parameters: Parameters) -> Rows:
    return _Execution(kind, sql, parameters).rows()


def fetch_later(kind: type[Cursor], sql: str, parameters: Parameters) -> Answer[Rows]:
    return _Execution(kind, sql, parameters).rows


class _Execution:
    """One run of a statement. Django takes it for a cursor: it logs it and maps its errors."""

    def __init__(self, kind: type[Cursor], sql: str, parameters: Parameters) -> None:
        database: Any = connections[DEFAULT_DB_ALIAS]
        if database.connection is None or not database.health_check_done:
            database.close_if_health_check_failed()
            database.ensure_connection()
        self.database, self.kind = database, kind
        self.connection: PipelinedConnection = database.connection
        self.results: list[PGresult] = []
        self._query: Any = None
        wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
        wrap(self).execute(sql, parameters)

    def execute(self, sql: str, parameters: Parameters) -> None:
        # A text keeps its adapters, and its placeholders in the server's form.
        if kept := self.connection.statements.get(sql):
            self.adapters, query = kept
            query.dump(parameters)
        else:
            self.adapters = Transformer(self.connection)
            query = self.kind._query_cls(self.adapters)
            query.convert(sql, parameters)
            self.connection.statements[sql] = self.adapters, query
        # The values can be content, which nothing here should keep.
        self._query, values, query.params = query, query.params, None
        prepare = settings.PREPARE_STATEMENTS
        self.connection.send_later(Command(query.query, values, query.types, query.formats, prepare, self.results))

    @property
    def pgresult(self) -> PGresult:
        if not self.results:
            with self.database.wrap_database_errors:
                self.connection.send_queue()
        return self.results[0]

    def rows(self) -> Rows:
        result, self.results = self.pgresult, []
        if not result.ntuples:
            return []
        self.adapters.set_pgresult(result)
        found: Rows = self.adapters.load_rows(0, result.ntuples, tuple)
        result.clear()
        return found
