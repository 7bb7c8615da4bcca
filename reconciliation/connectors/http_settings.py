"""The generic HTTP connector's settings."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from core.rules.types import Flag, Line, Name, Names, Request
from reconciliation.connectors.base import Settings, Url
from reconciliation.rules import templates

PLACEHOLDERS = {
    "idempotency_key",
    "action",
    "subject",
    "amount",
    "amount_minor",
    "currency",
    "arguments",
    "environment",
}


def _header_safe(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value()
    if not (text.isascii() and text.isprintable() and text == text.strip()):
        raise ValueError("A header takes printable ASCII, with no space at either end.")
    return secret


def _require_known(template: Any, known: set[str]) -> None:
    if unknown := sorted(templates.placeholders(template) - known):
        raise ValueError(f"{{{unknown[0]}}} is not a placeholder. Choose from {', '.join(sorted(known))}.")


HeaderValue = Annotated[SecretStr, Field(max_length=8000), AfterValidator(_header_safe)]
HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]{1,100}$")]
# Any of them may be a credential, so all are masked.
Headers = Annotated[dict[HeaderName, HeaderValue], Field(max_length=50)]
Path = Annotated[str, Field(max_length=200)]


class Call(Request):
    url: Url
    headers: Headers = {}
    body: Any = None

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        _require_known(
            [self.url, self.body, *(each.get_secret_value() for each in self.headers.values())], PLACEHOLDERS
        )
        return self


class Send(Call):
    """With no `body`, it sends the five fields as a JSON object."""

    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    correlation_field: Path = "id"
    """Where in the answer the destination's own identifier is."""


class Search(Request):
    """The readback lists effects, and Casekeep goes through every page for this one."""

    items: Path = "results"
    """Where in the answer the list is. Empty if the answer is the list."""
    key_field: Path = "idempotency_key"
    """Where in an item the idempotency key is."""
    next_field: Path = "next"
    """Where in the answer the next page's URL or cursor is. A `Link` header with `rel="next"` works too."""
    cursor_parameter: Name | None = None
    """The query parameter that takes the cursor, if `next_field` is not a URL."""
    page_parameter: Name | None = None
    """The query parameter that takes a page number. Pages are read from 1 until one is empty."""


class Statuses(Request):
    """For a destination whose records have a status of their own. Any other value tells nothing."""

    field: Path = "status"
    succeeded: Names = ["succeeded"]
    pending: Names = ["pending"]
    failed: Names = ["failed"]


class Readback(Call):
    method: Literal["GET", "POST"] = "GET"
    fields: dict[Literal["action", "subject", "amount", "currency", "arguments"], Path] = {}
    """Where in the record each field is, if not under its own name."""
    minor_units: Flag = False
    """The record's amount is in minor units, such as cents."""
    status: Statuses | None = None
    search: Search | None = None

    @property
    def asks_for_one_effect(self) -> bool:
        asked = [self.url, self.body, *(each.get_secret_value() for each in self.headers.values())]
        return bool(templates.placeholders(asked))


class SourceVersions(Request):
    prefix: Name
    """How the URIs of this destination's sources begin, such as `crm://orders/`."""
    url: Url
    """It may hold `{id}`, which is the rest of the URI, or `{uri}`."""
    version_field: Path = "version"
    """Where in the answer the version is. If empty, the ETag is the version."""
    missing_version: Line = "missing"
    """The version of a source that answers 404 or 410."""

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        _require_known(self.url, {"id", "uri"})
        return self


class HttpSettings(Settings):
    send: Send | None = None
    readback: Readback | None = None
    source: SourceVersions | None = None
    token: HeaderValue | None = None
    """Sent with every call, as `Authorization: Bearer`."""
    headers: Headers = {}
    """Sent with every call."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.send or self.readback or self.source):
            raise ValueError("Give at least one of send, readback and source.")
        return self
