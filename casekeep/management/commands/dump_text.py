"""Every row of every table as text, so that an auditor can search for what was erased."""

import json
from collections.abc import Iterator
from typing import Any

from django.db import connection, transaction
from psycopg import sql

from core.management.base import ActionCommand

TABLES = """
    SELECT n.nspname, c.relname,
           array_agg(a.attname::text ORDER BY a.attnum),
           array_agg(a.atttypid = 'bytea'::regtype ORDER BY a.attnum)
    FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    WHERE c.relkind IN ('r', 'm') AND c.relispopulated AND n.nspname = ANY (current_schemas(false))
    GROUP BY 1, 2 ORDER BY 1, 2
"""
BATCH = 100  # Rows held at once. One can be a megabyte.
# Content must not be able to drive the auditor's terminal, or pass itself off as another row.
CONTROLS = {code: f"\\x{code:02x}" for code in [*range(32), *range(127, 160)]} | {
    ord("\n"): "\\n",
    ord("\t"): "\\t",
    0x2028: "\\u2028",
    0x2029: "\\u2029",
}


class Command(ActionCommand):
    help = "Print every row of every table as text, binary columns decoded, for an erasure audit."

    def handle(self, *args: Any, **options: Any) -> None:
        outermost = not connection.in_atomic_block
        with transaction.atomic(), connection.cursor() as cursor:
            if outermost:
                cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            cursor.execute(TABLES)
            for schema, table, names, binary in cursor.fetchall():
                self.stdout.write(f"# {table}")
                for row in _rows(schema, table, dict(zip(names, binary, strict=True))):
                    fields = (f"{name}={_text(v)}" for name, v in zip(names, row, strict=True))
                    self.stdout.write("\t".join([table, *fields]))


def _rows(schema: str, table: str, is_binary: dict[str, bool]) -> Iterator[tuple[Any, ...]]:
    columns = sql.SQL(", ").join(
        sql.SQL("{}" if binary else "{}::text").format(sql.Identifier(name)) for name, binary in is_binary.items()
    )
    query = sql.SQL("SELECT {} FROM ONLY {}").format(columns, sql.Identifier(schema, table))
    with connection.connection.cursor(name="dump_text") as cursor:
        cursor.itersize = BATCH
        yield from cursor.execute(query)


def _text(value: str | bytes | None) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        value = _unescaped(value.decode(errors="backslashreplace"))
    return value.translate(CONTROLS).encode(errors="backslashreplace").decode()


def _unescaped(text: str) -> str:
    r"""JSON may spell "é" as \u00e9, which a search for the name would miss. Show both."""
    if "\\u" not in text:
        return text
    try:
        return f"{text} {json.dumps(json.loads(text), ensure_ascii=False)}"
    except (ValueError, RecursionError):
        return text
