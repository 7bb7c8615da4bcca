"""Errors as RFC 9457 problem details."""

from django.http import HttpResponse
from pydantic import Field

from core.errors import Problem, Unauthenticated
from core.rules import jsontext
from core.rules.types import Reply

MEDIA_TYPE = "application/problem+json"


class BlockerDetails(Reply, json_schema_serialization_defaults_required=False):
    code: str
    message: str
    remedy: str
    cleared_by: str
    """Who or what can clear it."""
    outcome: str | None = Field(None, exclude_if=lambda value: value is None)
    """The outcome that it stops. With none, it stops them all."""
    retry_after: int | None = Field(None, exclude_if=lambda value: value is None)
    sources: list[int] | None = Field(None, exclude_if=lambda value: value is None)
    """The sources that it is about, as indexes into the recovery record's `sources`, from 0."""
    uris: list[str] | None = Field(None, exclude_if=lambda value: value is None)
    """Their URIs. Only the recovery record gives them, to a reader who may see them."""
    wait: str | None = Field(None, exclude_if=lambda value: value is None)
    """The identifier of the wait that it is about."""


class ProblemDetails(Reply, json_schema_serialization_defaults_required=False):
    type: str
    title: str
    status: int
    code: str
    """Stable: branch on this."""
    detail: str
    errors: dict[str, list[str]] | None = None
    blockers: list[BlockerDetails] | None = None
    retry_after: int | None = None


def problem_response(problem: Problem) -> HttpResponse:
    body = jsontext.dumps(problem.as_json()).encode(errors="replace")
    response = HttpResponse(body, status=problem.status, content_type=MEDIA_TYPE)
    if isinstance(problem, Unauthenticated):
        response["WWW-Authenticate"] = "Bearer"
    if problem.retry_after is not None:
        response["Retry-After"] = str(problem.retry_after)
    return response
