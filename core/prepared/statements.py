"""Running SQL that PostgreSQL parses and plans once for each connection."""

from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakSet

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

Parameters = Sequence[Any] | Mapping[str, Any]

_sessions_set_up: WeakSet[psycopg.Connection[Any]] = WeakSet()


def rows(sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    return execute(psycopg.Cursor, sql, parameters).fetchall()


def run(sql: str, parameters: Parameters = ()) -> int:
    """How many rows it touched."""
    return execute(psycopg.Cursor, sql, parameters).rowcount


def execute(kind: type[psycopg.Cursor[Any]], sql: str, parameters: Parameters) -> psycopg.Cursor[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    if database.connection is None or not database.health_check_done:
        database.close_if_health_check_failed()
        database.ensure_connection()
    session = database.connection
    with database.wrap_database_errors:
        cursor = kind(session)
        if settings.PREPARE_STATEMENTS and session not in _sessions_set_up and not database.needs_rollback:
            # Left to choose, PostgreSQL plans a statement that takes an array anew each time.
            session.execute("SET plan_cache_mode = force_generic_plan")
            _sessions_set_up.add(session)
    cursor.format = psycopg.pq.Format.BINARY
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    # Only for this statement: psycopg would otherwise remember the text of the ORM's, which has the content in it.
    session.prepare_threshold = 0 if settings.PREPARE_STATEMENTS else None
    try:
        wrap(cursor).execute(sql, parameters)  # type: ignore[arg-type]
    finally:
        session.prepare_threshold = None
    return cursor
