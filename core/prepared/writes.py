"""Saving rows, for models whose defaults are all Python's."""

import functools
from collections.abc import Iterable
from typing import Any, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model

from core.prepared.statements import run

Row = TypeVar("Row", bound=Model)
Fields = list["Field[Any, Any]"]


def insert(row: Row) -> Row:
    """Like `save(force_insert=True)`, except that a key which the database hands out is not read back."""
    sql, fields = _insertion(type(row))
    run(sql, _values(row, fields))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, names: Iterable[str]) -> None:
    """Like `save(update_fields=names)`."""
    sql, fields = _change(type(row), frozenset(names))
    run(sql, _values(row, fields))


@functools.cache
def _insertion(model: type[Model]) -> tuple[str, Fields]:
    fields = [field for field in model._meta.concrete_fields if field is not model._meta.auto_field]
    columns, values = ", ".join(f'"{field.column}"' for field in fields), ", ".join(["%s"] * len(fields))
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ({values})', fields


@functools.cache
def _change(model: type[Model], names: frozenset[str]) -> tuple[str, Fields]:
    fields: list[Any] = [model._meta.get_field(name) for name in sorted(names)]
    changes, key = ", ".join(f'"{field.column}" = %s' for field in fields), model._meta.pk
    return f'UPDATE "{model._meta.db_table}" SET {changes} WHERE "{key.column}" = %s', [*fields, key]


def _values(row: Model, fields: Fields) -> list[Any]:
    database, values = connections[DEFAULT_DB_ALIAS], row.__dict__
    return [
        None if (value := values[field.attname]) is None else field.get_db_prep_save(value, database)
        for field in fields
    ]
