"""One method of one route: check the role, read the request, call the action, show the result."""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from types import UnionType
from typing import Any, Generic, TypeVar

from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from gunicorn.http.errors import ParseException
from pydantic import BaseModel

from core.api import idempotency
from core.db.transactions import action, without_savepoints
from core.errors import Forbidden, Invalid, Problem, TooLarge
from core.models import Actor
from core.rules import jsontext
from core.rules.roles import Role
from core.rules.types import Request, validate
from core.web import rate_limits

MAX_BODY = 1024 * 1024

Row = TypeVar("Row")
Show = Callable[[Any, Actor], BaseModel]


@dataclass(frozen=True)
class Known(Generic[Row]):
    """Returned by a handler whose row already existed, so that the reply is 200, not 201."""

    row: Row


@dataclass(frozen=True)
class Endpoint:
    """`handler` names what it needs from `by`, `body`, `query`, `request` and the path's parameters.

    With no `show`, it returns the reply, and must be safe to repeat. Otherwise it returns a row, which `show` turns
    into the reply; a request repeated with its Idempotency-Key gets that row again, through `replay` if there is one.
    A handler that returns a `Problem` instead of raising it keeps what it wrote.
    """

    method: str
    path: str
    tag: str
    roles: tuple[Role, ...]
    handler: Callable[..., Any]
    show: Show | None = None
    replay: Show | None = None
    status: int = 200
    # Whether a token for a single case may call it. Its action must then check the case.
    scoped: bool = False
    # It waits on the network and is safe to repeat, so no Idempotency-Key puts it in a transaction.
    calls_out: bool = False
    # It says what became of an effect, so no rate limit turns it away.
    evidence: bool = False
    # The shape of a reply that the handler streams, since it may be too large to hold.
    streams: type[BaseModel] | None = None

    @cached_property
    def needs(self) -> dict[str, Any]:
        hints = typing.get_type_hints(self.handler)
        return {name: hints[name] for name in inspect.signature(self.handler).parameters}

    @cached_property
    def reply(self) -> Any:
        """Where the reply depends on the caller's role, this is the first. The handler's docstring gives the others."""
        reply = self.streams or typing.get_type_hints(self.show or self.handler)["return"]
        return typing.get_args(reply)[0] if isinstance(reply, UnionType) else reply

    def answer(self, request: HttpRequest, by: Actor, parameters: dict[str, Any]) -> HttpResponseBase:
        if not self.evidence:
            rate_limits.count_call(request, by)
        by.require(*self.roles)
        if by.scope and not self.scoped:
            raise Forbidden("This token reaches one case only. Use the actor's own token.")
        sent = None if self.method == "GET" else _read_body(request)
        available = {"by": by, "request": request, **parameters}
        if "query" in self.needs:
            available["query"] = validate(self.needs["query"], request.GET.dict())
        if sent is not None:
            available["body"] = validate(self.needs.get("body", Request), sent)
        arguments = {name: available[name] for name in self.needs}
        if self.show is None:
            return _respond(self.handler(**arguments), 200)

        header = request.headers.get("Idempotency-Key") if self.method == "POST" and not self.calls_out else None
        if header is None:
            (result, status), replayed = self._call(arguments), False
        else:
            claim = idempotency.claim(header, by=by, path=request.path, body=sent)
            result, status, replayed = self._call_once(claim, arguments)
        if isinstance(result, Problem):
            raise result
        show = self.replay if replayed and self.replay else self.show
        return _respond(show(result, by), status, replayed=replayed)

    def _call(self, arguments: dict[str, Any]) -> tuple[Any, int]:
        result = self.handler(**arguments)
        return (result.row, 200) if isinstance(result, Known) else (result, self.status)

    @action
    def _call_once(self, claim: idempotency.Claim, arguments: dict[str, Any]) -> tuple[Any, int, bool]:
        if earlier := claim.earlier():
            return *earlier, True
        with without_savepoints():
            result, status = self._call(arguments)
        # A result that is not a row may have a `remembered` attribute: the row to answer a repeat with.
        row = getattr(result, "remembered", result)
        if isinstance(row, Model):
            claim.remember(row, status)
        return result, status, False


def read_limited(request: HttpRequest, limit: int = MAX_BODY) -> bytes:
    declared = request.META.get("CONTENT_LENGTH") or "0"
    # Django reads nothing of a chunked body, which has no length; the server has already put its chunks together.
    chunked = "chunked" in request.headers.get("Transfer-Encoding", "").lower()
    if not declared.isdecimal() or int(declared) <= limit:
        try:
            body: bytes = (request.META["wsgi.input"] if chunked else request).read(limit + 1)
        except (OSError, ParseException):
            raise Invalid({"body": "It was cut short, or a chunk of it is malformed. Send it again."}) from None
        if len(body) <= limit:
            return body
    raise TooLarge(f"The body is over {limit // 1024 // 1024} MiB. Cite large evidence as a source instead.")


def _read_body(request: HttpRequest) -> dict[str, Any]:
    body = read_limited(request)
    sent = jsontext.parse(body) if body.strip() else {}
    if not isinstance(sent, dict):
        raise Invalid({"body": "Send a JSON object."})
    return sent


def _respond(reply: BaseModel | HttpResponseBase, status: int, *, replayed: bool = False) -> HttpResponseBase:
    if isinstance(reply, HttpResponseBase):
        return reply
    response = HttpResponse(jsontext.dumps(reply.model_dump()), status=status, content_type="application/json")
    if replayed:
        response["Idempotent-Replayed"] = "true"
    return response
