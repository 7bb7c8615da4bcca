"""Column types that say what they hold, so that the inventory of content can be checked."""

from enum import StrEnum
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models


class NameField(models.TextField[str, str]):
    """An identifier or the value of an enum. Never content."""


class PseudonymField(models.TextField[str, str]):
    """A keyed hash from `core.keys`; empty once it has been deleted."""


@models.Field.register_lookup
@models.ForeignObject.register_lookup
class AnyOf(models.Lookup[Any]):
    """`__in` for an array: another column, or one parameter however long the list."""

    lookup_name, prepare_rhs = "any", False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        (value, first), (array, second) = self.process_lhs(compiler, connection), self.process_rhs(compiler, connection)
        return f"{value} = ANY({array})", (*first, *second)


def names(**options: Any) -> "ArrayField[list[str], list[str]]":
    return ArrayField(NameField(), default=list, blank=True, **options)


def choices(values: type[StrEnum]) -> list[tuple[str, str]]:
    return [(member.value, member.replace("_", " ").capitalize()) for member in values]
