"""The building blocks of requests and replies."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    Strict,
    ValidationError,
    WithJsonSchema,
)
from pydantic_core import ErrorDetails

from core.errors import Invalid
from core.rules import names, periods
from core.rules.documented import Documented


class Request(Documented):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Reply(Documented):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)

    @classmethod
    def from_row(cls, row: object, /, **given: Any) -> Self:
        """Take each field that is not given from the row's attribute of the same name."""
        return cls(**{name: getattr(row, name) for name in cls.model_fields.keys() - given.keys()}, **given)


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("This is blank. Give some text.")
    return text


def storable(text: str) -> str:
    """For text that goes in a column of its own. Content may hold a NUL, but PostgreSQL's text cannot."""
    if "\x00" in text:
        raise ValueError("Remove the NUL character.")
    return text


def _written_time(value: object) -> object:
    if isinstance(value, datetime) or (isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d[Tt ]", value)):
        return value
    raise ValueError("Give an RFC 3339 time with an offset, such as 2030-01-31T09:00:00Z.")


def _in_utc(moment: datetime) -> datetime:
    if not 1900 <= moment.year < 9000:
        raise ValueError("Give a year from 1900 to 8999.")
    return moment.astimezone(UTC)


def _duration(value: object) -> timedelta:
    return value if isinstance(value, timedelta) else periods.parse_duration(value)


Name = Annotated[str, Field(min_length=1, max_length=names.MAX_LENGTH), AfterValidator(names.check_name)]
Key = Annotated[str, Field(min_length=1, max_length=names.MAX_LENGTH), AfterValidator(names.check_key)]
Names = Annotated[list[Name], Field(max_length=200)]
ShortText = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_not_blank)]
Text = Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_not_blank)]
Count = Annotated[int, Strict(), Field(ge=0, le=2**31 - 1)]
Flag = Annotated[bool, Strict()]
Time = Annotated[AwareDatetime, BeforeValidator(_written_time), AfterValidator(_in_utc)]
Duration = Annotated[
    timedelta,
    BeforeValidator(_duration),
    PlainSerializer(periods.format_duration, return_type=str),
    WithJsonSchema({"type": "string", "format": "duration", "examples": ["PT24H"]}),
]


class Reason(Request):
    reason: Text


M = TypeVar("M", bound=BaseModel)

MAX_ERRORS = 10_000
_MESSAGES = {
    "missing": "This field is required.",
    "extra_forbidden": "There is no such field. Remove it, or check its spelling.",
    "model_type": "Give a JSON object.",
    "timezone_aware": "Add an offset to this time, such as Z or +01:00.",
}
# Filled in from the error's context.
_LIMITS = {
    "string_too_long": "Use at most {max_length:,} characters.",
    "too_long": "List at most {max_length:,}.",
    "too_short": "List at least {min_length:,}.",
}


def validate(model: type[M], value: Mapping[str, Any] | Any) -> M:
    """Build `model` from outside input, or raise `Invalid` with a message for each field."""
    try:
        return model.model_validate(value)
    except ValidationError as failure:
        # Pydantic lists all or none, and a megabyte of faults takes hundreds to list.
        if (count := failure.error_count()) > MAX_ERRORS:
            raise Invalid(
                {"body": f"This has {count:,} faults. Send a small part of it, to see what they are."}
            ) from None
        errors: dict[str, list[str]] = {}
        for error in failure.errors(include_url=False)[:50]:
            errors.setdefault(_field(error), []).append(_message(error))
        raise Invalid(errors) from None


def checked_key(name: str, *, field: str = "name") -> str:
    """For a name that came in a URL or on the command line."""
    return checked(name, names.check_key, field=field)


def checked(text: str, check: Callable[[str], str], *, field: str) -> str:
    try:
        return check(text)
    except ValueError as error:
        raise Invalid({field: str(error)}) from None


def _field(error: ErrorDetails) -> str:
    return ".".join(str(step)[:100] for step in error["loc"] if step != "[key]") or "body"


def _message(error: ErrorDetails) -> str:
    if limit := _LIMITS.get(error["type"]):
        return limit.format_map(error["ctx"])
    return _MESSAGES.get(error["type"]) or error["msg"].removeprefix("Value error, ").rstrip(".") + "."
