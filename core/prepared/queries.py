"""Querysets that are compiled once. This leans on the ORM's compiler, so tests compare the two ways' results."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS
from django.db.models import Expression, Field, JSONField, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable

from core.prepared.statements import fetch

P = ParamSpec("P")
Row = TypeVar("Row")


class Query(Generic[P, Row]):
    """Decorates a function that builds a queryset, of models or of a `values_list`. Calling it fetches the rows.

    The function runs once, with placeholders for its arguments. So it may only hand them to lookups, with `__any` in
    place of `__in`, and they must be plain values: an identifier, not its row.
    """

    ending = ""

    def __init__(self, build: Callable[P, QuerySet[Any, Row]]) -> None:
        self.build, self._signature = build, inspect.signature(build)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[Row]:
        return self._compiled.fetch(self._signature.bind(*args, **kwargs).args if kwargs else args)

    def first(self, *args: P.args, **kwargs: P.kwargs) -> Row | None:
        return next(iter(self(*args, **kwargs)), None)

    @functools.cached_property
    def _compiled(self) -> "_Compiled":
        build: Callable[..., QuerySet[Any, Row]] = self.build
        return _Compiled(build(*map(_Placeholder, range(len(self._signature.parameters)))), self.ending)


class SharedLock(Query[P, Row]):
    """A query of one table whose rows nobody else may then change, until the transaction ends. The ORM has none."""

    ending = " FOR SHARE"


class _Placeholder(Expression):
    def __init__(self, position: int) -> None:
        super().__init__(output_field=Field())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", (self,)


class _Compiled:
    def __init__(self, queryset: Any, ending: str) -> None:
        compiler = queryset.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        self.positions = [each.position for each in parameters if isinstance(each, _Placeholder)]
        numbers = iter(range(1, len(parameters) + 1))
        # Constants go into the text, where the planner can match them with a partial index.
        literal = functools.partial(compiler.connection.ops.compose_sql, "%s")
        self.sql = (sql + ending) % tuple(
            f"${next(numbers)}" if isinstance(each, _Placeholder) else literal([each]) for each in parameters
        )
        columns = [column for column, _, _ in compiler.select]
        # psycopg decodes binary JSON itself.
        if any(not isinstance(column.field, JSONField) for _, column in compiler.get_converters(columns).values()):
            raise TypeError("A prepared query cannot select a column that the ORM converts.")
        self.make: Callable[[Sequence[Any]], Any] = tuple
        if queryset._iterable_class is ModelIterable:
            self.make = _Loader(compiler.klass_info, columns, compiler.annotation_col_map).load
        elif queryset._iterable_class is FlatValuesListIterable:
            self.make = lambda row: row[0]

    def fetch(self, arguments: Sequence[Any]) -> list[Any]:
        rows = fetch(psycopg.RawCursor, self.sql, [arguments[position] for position in self.positions])
        return list(map(self.make, rows))


class _Loader:
    """Makes one model, and those selected with it, from a row. It skips `__init__`, which only sets the fields."""

    def __init__(self, selected: dict[str, Any], columns: list[Any], annotations: dict[str, int]) -> None:
        positions = selected["select_fields"]
        self.selected, self.annotations = selected, annotations
        self.span = slice(positions[0], positions[-1] + 1)
        self.names = [column.target.attname for column in columns[self.span]]
        self.key = positions[self.names.index(selected["model"]._meta.pk.attname)]
        self.related = [_Loader(each, columns, {}) for each in selected.get("related_klass_infos", ())]

    def load(self, row: Sequence[Any]) -> Model | None:
        if row[self.key] is None:
            return None
        made: Model = object.__new__(self.selected["model"])
        made.__dict__.update(zip(self.names, row[self.span], strict=True))
        made._state = ModelState()
        made._state.adding, made._state.db = False, DEFAULT_DB_ALIAS
        for name, position in self.annotations.items():
            setattr(made, name, row[position])
        for loader in self.related:
            other = loader.load(row)
            loader.selected["local_setter"](made, other)
            if other is not None:
                loader.selected["remote_setter"](other, made)
        return made
