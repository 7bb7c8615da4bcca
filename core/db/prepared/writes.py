"""Saving rows, for models whose defaults are all Python's. Like `send`, these do not wait for the server."""

import functools
from collections.abc import Iterable
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, JSONField, Model
from django.db.models.base import ModelState

from core.db.prepared.statements import send

Row = TypeVar("Row", bound=Model)
Fields = list["Field[Any, Any]"]

# Only a JSON field does anything to such a value before the driver gets it.
_PLAIN = frozenset({str, int, bool, bytes, UUID, datetime})


def new(model: type[Row], **given: Any) -> Row:
    """Like `model(**given)`, which is slow for a wide model: it works out every default each time."""
    constants, functions = _defaults(model)
    row = object.__new__(model)
    row._state = ModelState()
    vars(row).update(constants, **{name: make() for name, make in functions.items() if name not in given})
    for name, value in given.items():
        # This refuses a name that is no field's.
        model._meta.get_field(name)
        setattr(row, name, value)
    return row


def insert(row: Row) -> Row:
    """Like `save(force_insert=True)`, except that a key which the database hands out is not read back."""
    sql, fields = _insertion(type(row))
    send(sql, _values(row, fields))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: Model, names: Iterable[str]) -> None:
    """Like `save(update_fields=names)`."""
    sql, fields = _change(type(row), frozenset(names))
    send(sql, _values(row, fields))


@functools.cache
def _defaults(model: type[Model]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fields' defaults: those that are constant, and those that a function makes."""
    fields = model._meta.concrete_fields
    functions = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    return {field.attname: field.get_default() for field in fields if field.attname not in functions}, functions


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
        value
        if (value := values[field.attname]) is None or (type(value) in _PLAIN and not isinstance(field, JSONField))
        else field.get_db_prep_save(value, database)
        for field in fields
    ]
