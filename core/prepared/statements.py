"""Running SQL that PostgreSQL parses and plans once for each connection."""

from collections.abc import Mapping, Sequence
from typing import Any

import psycopg
from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connections

Parameters = Sequence[Any] | Mapping[str, Any]


def rows(sql: str, parameters: Parameters = ()) -> list[tuple[Any, ...]]:
    return execute(psycopg.Cursor, sql, parameters).fetchall()


def run(sql: str, parameters: Parameters = ()) -> int:
    """How many rows it touched."""
    return execute(psycopg.Cursor, sql, parameters).rowcount


def execute(kind: type[psycopg.Cursor[Any]], sql: str, parameters: Parameters) -> psycopg.Cursor[Any]:
    database = connections[DEFAULT_DB_ALIAS]
    database.close_if_health_check_failed()
    database.ensure_connection()
    session = database.connection
    with database.wrap_database_errors:
        cursor = kind(session)
    wrap = database.make_debug_cursor if database.queries_logged else database.make_cursor
    # Only for this statement: psycopg would otherwise remember the text of the ORM's, which has the content in it.
    session.prepare_threshold = 0 if settings.PREPARE_STATEMENTS else None
    try:
        wrap(cursor).execute(sql, parameters)  # type: ignore[arg-type]
    finally:
        session.prepare_threshold = None
    return cursor
