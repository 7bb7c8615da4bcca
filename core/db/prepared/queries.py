"""Querysets that are compiled once. This leans on the ORM's compiler, so tests compare the two ways' results."""

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, JSONField, Model, QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable

from core.db.prepared.statements import Answer, fetch, fetch_later

P = ParamSpec("P")
Row = TypeVar("Row")
M = TypeVar("M", bound=Model)


class Query(Generic[P, Row]):
    """Decorates a function that builds a queryset, of models or of a `values_list`. Calling it fetches the rows.

    The function runs once, with placeholders for its arguments. So it may only hand them to lookups, with `__any` in
    place of `__in`, and they must be plain values: an identifier, not its row.
    """

    ending = ""

    def __init__(self, build: Callable[P, QuerySet[Any, Row]]) -> None:
        self.build, self._signature = build, inspect.signature(build)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[Row]:
        return self.ask(*args, **kwargs)()

    def ask(self, *args: P.args, **kwargs: P.kwargs) -> Answer[list[Row]]:
        """Fetch the rows in the same round trip as the next statement."""
        return self._compiled.ask(self._signature.bind(*args, **kwargs).args if kwargs else args)

    def first(self, *args: P.args, **kwargs: P.kwargs) -> Row | None:
        return next(iter(self(*args, **kwargs)), None)

    @functools.cached_property
    def _compiled(self) -> "_Compiled":
        build: Callable[..., QuerySet[Any, Row]] = self.build
        return _Compiled(build(*map(_Placeholder, range(len(self._signature.parameters)))), self.ending)


class SharedLock(Query[P, Row]):
    """A query of one table with FOR SHARE, which the ORM lacks: its rows cannot change until the transaction ends."""

    ending = " FOR SHARE"


class WhichExist:
    """One statement that tells, for each of several querysets, whether it has any row."""

    def __init__(self, querysets: Iterable[QuerySet[Any, Any]]) -> None:
        compose = connections[DEFAULT_DB_ALIAS].ops.compose_sql  # type: ignore[attr-defined]
        tests = (f"EXISTS ({compose(*rows.query.exists(limit=False).sql_with_params())})" for rows in querysets)
        self.sql = f"SELECT {', '.join(tests)}"

    def __call__(self) -> tuple[bool, ...]:
        return fetch(psycopg.RawCursor, self.sql, ())[0]


def loaded(model: type[M], columns: dict[str, Any]) -> M:
    """A stored row, from columns that were already read. It skips `__init__`, which only sets the fields."""
    made = object.__new__(model)
    state = ModelState()
    state.adding, state.db, state.fields_cache = False, DEFAULT_DB_ALIAS, {}
    made.__dict__.update(columns, _state=state)
    return made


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
        converters = compiler.get_converters(columns).items()
        needed = {position: each for position, each in converters if not isinstance(each[1].field, JSONField)}
        self.convert = functools.partial(compiler.apply_converters, converters=needed) if needed else iter
        self.make: Callable[[Sequence[Any]], Any] = tuple
        if queryset._iterable_class is ModelIterable:
            self.make = _Loader(compiler.klass_info, columns, compiler.annotation_col_map).load
        elif queryset._iterable_class is FlatValuesListIterable:
            self.make = lambda row: row[0]

    def ask(self, arguments: Sequence[Any]) -> Answer[list[Any]]:
        rows = fetch_later(psycopg.RawCursor, self.sql, [arguments[position] for position in self.positions])
        return lambda: list(map(self.make, self.convert(rows())))


class _Loader:
    """Makes one model, and those selected with it, from a row."""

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
        made: Model = loaded(self.selected["model"], dict(zip(self.names, row[self.span], strict=True)))
        for name, position in self.annotations.items():
            setattr(made, name, row[position])
        for loader in self.related:
            other = loader.load(row)
            loader.selected["local_setter"](made, other)
            if other is not None:
                loader.selected["remote_setter"](other, made)
        return made
