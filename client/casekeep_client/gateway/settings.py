"""What the gateway is told about a server's tools. Without a word about a tool, it is a write with no known subject."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator, model_validator

from casekeep_client.amounts import check_scale

_Name = Annotated[str, Field(min_length=1)]
_Names = Annotated[list[_Name], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _has_fields(cls, given: Any) -> Any:
        if not isinstance(given, dict | None):
            raise ValueError(f"Give fields and their values. The fields are {', '.join(cls.model_fields)}.")
        return given or {}


class ToolSettings(_Section):
    subject: _Names = []
    """The arguments that say what it acts on."""
    amount: _Name | None = None
    currency: _Name | None = None
    """An ISO 4217 code, or the argument that has one."""
    scale: Any = 1
    data_subjects: dict[_Name, _Name] = {}
    """For each argument that identifies people, the kind of identifier, such as `email`."""
    rationale: _Name | None = None
    hidden: _Names = []
    shown: _Names = []
    rejects: _Names = []
    """Regular expressions for the errors that mean that the tool did nothing. `true` stands for all its errors."""

    @field_validator("rejects", mode="before")
    @classmethod
    def _all_or_none(cls, given: Any) -> Any:
        return ["^"] * given if isinstance(given, bool) else given

    @field_validator("rejects")
    @classmethod
    def _compiles(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}.") from None
        return patterns

    @field_validator("scale")
    @classmethod
    def _is_scale(cls, scale: Any) -> Any:
        check_scale(scale)
        return scale

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        if bool(self.amount) != bool(self.currency):
            raise ValueError("`amount` and `currency` go together. Give both, or neither.")
        if self.scale != 1 and not self.amount:
            raise ValueError("`scale` needs an `amount`.")
        if seen := {*self.subject, self.amount, self.currency, self.rationale}.intersection(self.hidden):
            raise ValueError(f"A reviewer must see `{seen.pop()}`. Take it out of `hidden`.")
        return self

    def is_rejection(self, error_text: str) -> bool:
        return any(re.search(pattern, error_text) for pattern in self.rejects)


class Settings(_Section):
    reads: _Names = []
    tools: dict[_Name, ToolSettings] = {}

    def is_read(self, tool: str) -> bool:
        """A tool with settings of its own is a write, whatever pattern it matches."""
        return tool not in self.tools and any(fnmatchcase(tool, pattern) for pattern in self.reads)

    def of(self, tool: str) -> ToolSettings:
        return self.tools.get(tool) or ToolSettings()

    def mismatches(self, schemas: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
        """What names a tool or an argument that is not among these input schemas, and so is likely misspelled."""
        for tool, settings in self.tools.items():
            if tool not in schemas:
                yield f"tools.{tool}: The server lists no such tool."
            elif isinstance(known := schemas[tool].get("properties"), dict):
                named = [*settings.subject, settings.amount, *settings.data_subjects, settings.rationale]
                for name in filter(None, [*named, *settings.hidden, *settings.shown]):
                    if name not in known:
                        yield f"tools.{tool}: It lists no argument `{name}`. It has {', '.join(known)}."


@dataclass(frozen=True)
class Options:
    workflow: str
    settings: Settings = field(default_factory=Settings)
    reference: str | None = None
    destination: str | None = None
    wait: float = 0


def read_settings(path: Path) -> Settings:
    """Raises ValueError, with a line for each field that is wrong."""
    try:
        with path.open("rb") as file:
            return Settings.model_validate(yaml.safe_load(file))
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}.") from None
    except yaml.YAMLError as error:
        raise ValueError(f"{path} is not YAML: {error}") from None
    except ValidationError as error:
        raise ValueError("\n".join(f"{path}: {_problem(each)}" for each in error.errors())) from None


def _problem(error: Any) -> str:
    place, message = ".".join(map(str, error["loc"])), error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        section = Settings if len(error["loc"]) == 1 else ToolSettings
        message = f"There is no such field. There are {', '.join(section.model_fields)}."
    return f"{place}: {message}" if place else message
