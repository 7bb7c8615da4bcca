"""Running SQL that PostgreSQL parses and plans once for each connection."""

from collections.abc import Mapping, Sequence
from typing import Any

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

Parameters = Sequence[Any] | Mapping[str, Any]
Cursor = psycopg.Cursor[Any]


def rows(sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    """`sql` must be one of a fixed few texts: each is kept for as long as the connection."""
    return fetch(psycopg.Cursor, sql, parameters)


def run(sql: str, parameters: Parameters = ()) -> int:
    """How many rows it touched."""
    return _session().execute(psycopg.Cursor, sql, parameters).rowcount


def fetch(kind: type[Cursor], sql: str, parameters: Parameters) -> list[tuple[Any, ...]]:
    cursor = _session().execute(kind, sql, parameters)
    found = cursor.fetchall()
    if cursor.pgresult:
        cursor.pgresult.clear()
    return found


class _Session:
    """One connection's cursors. A cursor that is given the same string object again reuses its adapters."""

    def __init__(self, database: Any) -> None:
        self.database, self.connection = database, database.connection
        self.cursors: dict[str, tuple[str, Cursor]] = {}
        self.threshold = 0 if settings.PREPARE_STATEMENTS else None
        if settings.PREPARE_STATEMENTS:
            with database.cursor() as cursor:
                # Left to choose, PostgreSQL plans a statement that takes an array anew each time.
                cursor.execute("SET plan_cache_mode = force_generic_plan")

    def execute(self, kind: type[Cursor], sql: str, parameters: Parameters) -> Cursor:
        database = self.database
        if sql not in self.cursors:
            with database.wrap_database_errors:
                self.cursors[sql] = sql, kind(self.connection)
            self.cursors[sql][1].format = psycopg.pq.Format.BINARY
        sql, cursor = self.cursors[sql]
        wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
        # Only for this statement: psycopg would otherwise remember the text of the ORM's, which has the content in it.
        self.connection.prepare_threshold = self.threshold
        try:
            wrap(cursor).execute(sql, parameters)
        finally:
            self.connection.prepare_threshold = None
        return cursor


def _session() -> _Session:
    database: Any = connections[DEFAULT_DB_ALIAS]
    if database.connection is None or not database.health_check_done:
        database.close_if_health_check_failed()
        database.ensure_connection()
    session: _Session | None = getattr(database, "prepared_session", None)
    if session is None or session.connection is not database.connection:
        session = database.prepared_session = _Session(database)
    return session
