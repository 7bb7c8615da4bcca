"""The generic HTTP connector's settings."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from cases.rules import money
from core.rules.types import Flag, Name, Names, Request, ShortText
from reconciliation.connectors.base import Settings, Url
from reconciliation.rules import templates
from reconciliation.rules.paging import STYLES, Step, Style, StyleName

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
Currency = Annotated[str, AfterValidator(money.check_currency)]
Exponent = Annotated[int, Field(ge=0, le=8)]


class Call(Request):
    url: Url
    headers: Headers = {}
    body: Any = None

    @model_validator(mode="after")
    def _placeholders_are_known(self) -> Self:
        _require_known(self.templates, PLACEHOLDERS)
        return self

    @property
    def templates(self) -> list[Any]:
        return [self.url, self.body, *(each.get_secret_value() for each in self.headers.values())]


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
    paging: StyleName | None = None
    """How the list is paged, or `none` if it never is. Until this is set, a search cannot show absence."""
    next_field: Path | None = None
    """Where the next page's URL or cursor is, if not where that kind of paging usually has it."""
    cursor_parameter: Name | None = None
    """The parameter that takes the cursor or the offset, if it has another name than usual."""
    page_parameter: Name | None = None
    """The parameter that takes the page number, if it is not `page`."""
    more_field: Path | None = None
    """Where in the answer a flag is true while there are more pages."""
    last_field: Path | None = None
    """Where in the answer a flag is true on the last page."""
    total_field: Path | None = None
    """Where in the answer the number of items in the whole list is."""
    paging_in_body: Flag = False
    """The parameter goes in the request's JSON body, and not in its URL."""

    def style(self, *, has_link_header: bool) -> Style:
        """The declared paging. With none, a guess, which can find an effect but never shows absence."""
        guess: StyleName = "page_number" if self.page_parameter else "link_header" if has_link_header else "next_url"
        style = STYLES[self.paging or guess]
        if self.more_field or self.last_field or self.total_field:
            style = replace(style, more_field="", last_field="")
        gives_urls = style.step in (Step.LINK_HEADER, Step.LINKS_ARRAY)
        return style.adjusted(
            next_field=self.next_field,
            parameter=None if gives_urls else self.page_parameter or self.cursor_parameter,
            more_field=self.more_field,
            last_field=self.last_field,
            total_field=self.total_field,
        )


class Statuses(Request):
    """For a destination whose records have a status of their own. Any other value tells nothing."""

    field: Path = "status"
    """Where in the record its status is. Empty if it has none, and only seems to."""
    succeeded: Names = ["succeeded"]
    pending: Names = ["pending"]
    failed: Names = ["failed"]


class Readback(Call):
    method: Literal["GET", "POST"] = "GET"
    fields: dict[Literal["action", "subject", "amount", "currency", "arguments"], Path] = {}
    """Where in the record each field is, if not under its own name."""
    minor_units: Flag = False
    """The record's amount is in minor units, such as cents."""
    negative_amounts: Flag = False
    """The destination books these effects as negative amounts, such as -51.90 for a refund of 51.90."""
    created_field: Path | None = None
    """For a destination that keeps no keys: where in the record the time is at which it was made."""
    status: Statuses | None = None
    search: Search | None = None

    @model_validator(mode="after")
    def _body_can_be_paged(self) -> Self:
        if self.search and self.search.paging_in_body and (self.method == "GET" or not isinstance(self.body, dict)):
            raise ValueError("search.paging_in_body needs the method POST, and an object as the body.")
        return self


class SourceVersions(Request):
    prefix: Name
    """How the URIs of this destination's sources begin, such as `crm://orders/`."""
    url: Url
    """It may hold `{id}`, which is the rest of the URI, or `{uri}`."""
    version_field: Path = "version"
    """Where in the answer the version is. If empty, the ETag is the version."""
    missing_version: ShortText = "missing"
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
    minor_unit_exponents: Annotated[dict[Currency, Exponent], Field(max_length=200)] = {}
    """How many decimals a minor unit stands for here, by currency, where that is not ISO 4217's or is disputed."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not (self.send or self.readback or self.source):
            raise ValueError("Give at least one of send, readback and source.")
        return self
