"""Locking and queueing rows without loading them."""

from typing import Any

from django.db import connection
from django.db.models import QuerySet


def lock_rows(rows: QuerySet[Any]) -> None:
    """Lock these rows until the transaction ends, in key order. Other rows can still be made to refer to them."""
    list(rows.order_by("pk").select_for_update(no_key=True).values("pk"))


def insert_for_each(statement: str, values: list[Any], rows: QuerySet[Any]) -> int:
    """Run an INSERT whose `{}` stands for the keys of `rows`, and count its rows. `values` fill its placeholders."""
    subquery, parameters = rows.values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(statement.format(subquery), [*values, *parameters])
        return int(cursor.rowcount)
