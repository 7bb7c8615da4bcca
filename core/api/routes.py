"""Declaring API routes, and serving them as DRF views."""

import logging
from collections.abc import Callable
from typing import Any, TypedDict, TypeVar, Unpack, cast

from django.core.exceptions import SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from django.views.decorators.csrf import csrf_exempt
from pydantic import BaseModel
from rest_framework import exceptions
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.views import APIView

from core.api import openapi
from core.api.authentication import BearerToken
from core.api.endpoint import Endpoint, Show
from core.api.problems import problem_response
from core.errors import Invalid, MethodNotAllowed, NotFound, Problem, Unavailable
from core.models import Actor
from core.rules.roles import Role
from core.web import rate_limits

Handler = TypeVar("Handler", bound=Callable[..., Any])
Roles = tuple[Role, ...]

logger = logging.getLogger(__name__)


class PostOptions(TypedDict, total=False):
    """See the fields of `Endpoint`."""

    status: int
    replay: Show | None
    calls_out: bool
    evidence: bool


class Routes:
    """A group of endpoints under one heading of the OpenAPI document. See `Endpoint` for what a handler is."""

    def __init__(self, tag: str, *, scoped: bool = False) -> None:
        self.tag, self.scoped = tag, scoped
        self.endpoints: list[Endpoint] = []

    def get(self, route: str, roles: Roles, *, streams: type[BaseModel] | None = None) -> Callable[[Handler], Handler]:
        return self._add("GET", route, roles, streams=streams)

    def post(
        self, route: str, roles: Roles, *, show: Show | None = None, **options: Unpack[PostOptions]
    ) -> Callable[[Handler], Handler]:
        return self._add("POST", route, roles, show=show, **options)

    def put(self, route: str, roles: Roles, *, show: Show) -> Callable[[Handler], Handler]:
        return self._add("PUT", route, roles, show=show)

    def delete(self, route: str, roles: Roles) -> Callable[[Handler], Handler]:
        return self._add("DELETE", route, roles)

    def _add(self, method: str, route: str, roles: Roles, **options: Any) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.endpoints.append(Endpoint(method, route, self.tag, roles, handler, scoped=self.scoped, **options))
            return handler

        return add


class EndpointView(APIView):
    authentication_classes = [BearerToken]
    permission_classes = []
    renderer_classes = [JSONRenderer]
    metadata_class = None

    def initialize_request(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Request:
        return Request(request, authenticators=self.get_authenticators())

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """An endpoint reads its own body, checks its own roles and limits, and always answers in JSON."""
        self.perform_authentication(request)

    def handle_exception(self, exc: Exception) -> Any:
        if isinstance(exc, Problem):
            return problem_response(rate_limits.count_failure(self.request, exc) if exc.status == 401 else exc)
        if isinstance(exc, exceptions.MethodNotAllowed):
            return problem_response(MethodNotAllowed("Use one of the methods in the Allow header."))
        if isinstance(exc, SuspiciousOperation):
            return problem_response(Invalid({"request": "This has too many parameters or a bad Host header."}))
        if isinstance(exc, OperationalError | InterfaceError):
            logger.error("The database did not answer: %s", type(exc.__cause__).__name__)
            detail = "The database did not answer. Repeat the request with the same Idempotency-Key."
            return problem_response(Unavailable(detail, retry_after=2))
        raise exc


def urlpatterns(*groups: Routes) -> list[URLPattern]:
    by_route: dict[str, dict[str, Any]] = {}
    for group in groups:
        for endpoint in group.endpoints:
            by_route.setdefault(endpoint.path, {})[endpoint.method.lower()] = _method(endpoint)
    return [
        path(route, cast(type[APIView], type("Route", (EndpointView,), methods)).as_view())
        for route, methods in by_route.items()
    ]


@csrf_exempt
def no_such_route(request: HttpRequest) -> HttpResponse:
    detail = "No such route. Identifiers are UUIDs, routes have no trailing slash, and /api/v1/schema lists them."
    return problem_response(NotFound(detail))


def _method(endpoint: Endpoint) -> Any:
    def method(view: APIView, request: Request, **parameters: Any) -> HttpResponseBase:
        return endpoint.answer(request._request, cast(Actor, request.user), parameters)

    return openapi.describe(endpoint)(method)
