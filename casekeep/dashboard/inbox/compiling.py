"""Queries that are built once for everyone who has the same access.

The ORM takes longer to build a section's query than PostgreSQL takes to plan it, and both far longer than it takes to
run. Only the statement is kept: each call runs it afresh, for its own person and time.
"""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from django.core.exceptions import EmptyResultSet
from django.db import DEFAULT_DB_ALIAS
from django.db.models import DateTimeField, QuerySet, TextField, UUIDField
from django.db.models.functions import Cast

from core.db import prepared
from core.models import Actor
from retention.queries.access import Reader

P = ParamSpec("P")
Row = TypeVar("Row")

MAX_STATEMENTS = 500
# The fields of an actor that may shape a query, in the model's order. Reading any other but the name is an error.
_ACCESS_FIELDS = ("is_agent", "is_active", "roles", "workflows", "purposes", "groups", "provider")
_REQUEST_ATTRIBUTES = ("scope", "over_mcp")


class PerAccess(Generic[P, Row]):
    """Decorates a function that builds a queryset for a reader. Calling it fetches the rows.

    As in a `prepared.Query`, the function gets placeholders: for the reader's identity and time, and for its positional
    arguments. Keyword arguments are given as they are, and each set of them has a statement, so they must be few.
    """

    def __init__(self, build: Callable[Concatenate[Reader, P], QuerySet[Any, Row]]) -> None:
        self.build = build

    def __call__(self, reader: Reader, /, *values: P.args, **options: P.kwargs) -> list[Row]:
        return self.ask(reader, *values, **options)()

    def ask(self, reader: Reader, /, *values: P.args, **options: P.kwargs) -> prepared.Answer[list[Row]]:
        """Fetch the rows in the same round trip as the next statement."""
        by = reader.by
        access = (getattr(by, name) for name in (*_ACCESS_FIELDS, *_REQUEST_ATTRIBUTES))
        key = tuple(tuple(each) if isinstance(each, list) else each for each in access)
        shape: dict[str, Any] = dict(options)
        try:
            return _query(self.build, key, len(values), **shape).ask(by.pk, by.name, reader.now, *values)
        except EmptyResultSet:
            return list


@functools.lru_cache(MAX_STATEMENTS)
def _query(build: Any, access: tuple[Hashable, ...], count: int, /, **options: Any) -> prepared.Query[..., Any]:
    def for_anyone(pk: Any, name: Any, now: Any, *values: Any) -> Any:
        moment: Any = Cast(now, DateTimeField())
        person = _stand_in(access, Cast(pk, UUIDField()), Cast(name, TextField()))
        return build(Reader(person, moment), *values, **options)

    parameters = [inspect.Parameter(f"value_{n}", inspect.Parameter.POSITIONAL_ONLY) for n in range(3 + count)]
    vars(for_anyone)["__signature__"] = inspect.Signature(parameters)
    return prepared.Query(for_anyone)


def _stand_in(access: tuple[Hashable, ...], pk: Cast, name: Cast) -> Actor:
    """An actor with this access, which a lookup takes for the placeholder of its ID."""
    values = [list(each) if isinstance(each, tuple) else each for each in access]
    fields = len(_ACCESS_FIELDS)
    person = Actor.from_db(DEFAULT_DB_ALIAS, ["id", "name", *_ACCESS_FIELDS], [pk, name, *values[:fields]])
    vars(person).update(zip(_REQUEST_ATTRIBUTES, values[fields:], strict=True))
    vars(person)["resolve_expression"] = pk.resolve_expression
    return person
