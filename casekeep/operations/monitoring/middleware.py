"""Giving each request an ID, and logging, counting and tracing it. Paths can hold content, so routes are used."""

import logging
import os
import re
import time
from http import HTTPMethod
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.signals import request_finished
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponseBase

from casekeep.operations.monitoring.logs import working_on
from core.web.middleware import View

# A proxy's identifier is kept only in a form that cannot be a name or an address.
IDENTIFIER = re.compile(r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}")
METHODS = frozenset(HTTPMethod)
# These report on the process, and show no data.
PROBES = frozenset({"/healthz", "/readyz", "/metricsz"})

logger = logging.getLogger("casekeep.requests")


def observe(get_response: View) -> View:
    if is_counting := bool(settings.METRICS_TOKEN):
        # The library is slow to import, so only those who want metrics wait for it.
        from casekeep.operations.monitoring import traffic

    def middleware(request: HttpRequest) -> HttpResponseBase:
        began, given = time.perf_counter(), request.META.get("HTTP_X_REQUEST_ID", "")
        identifier = given if IDENTIFIER.fullmatch(given) else os.urandom(16).hex()
        working_on.set({"request_id": identifier})
        response = get_response(request)
        response["X-Request-ID"] = identifier
        seconds, status, route = time.perf_counter() - began, response.status_code, _route(request)
        if route in PROBES and status == 200:
            return response
        method = _method(request)
        if is_counting:
            traffic.count(route, method, status, seconds)
        if logger.isEnabledFor(logging.INFO):
            fields = {"method": method, "route": route, "status": status, "ms": round(seconds * 1000, 1)}
            logger.info("request", extra={"fields": fields | _identifiers(request)})
        return response

    return middleware


def join_trace(get_response: View) -> View:
    if settings.TRACING:
        from casekeep.operations.monitoring import tracing

        # A missing library then stops the server from starting.
        tracing.exporting_tracer()

    def middleware(request: HttpRequest) -> HttpResponseBase:
        traceparent = request.META.get("HTTP_TRACEPARENT", "")
        if not (traceparent or settings.TRACING) or request.path in PROBES:
            return get_response(request)
        from casekeep.operations.monitoring import tracing

        with tracing.request_span(traceparent) as span:
            response = get_response(request)
            route, identifiers = _route(request), _identifiers(request) | (working_on.get() or {})
            tracing.describe(
                span, method=_method(request), route=route, status=response.status_code, identifiers=identifiers
            )
            return response

    return middleware


@receiver(request_finished)
def _forget(**_: Any) -> None:
    """Clear the log context here, since Django logs failures and sends streams after the middleware has returned."""
    working_on.set(None)


def _method(request: HttpRequest) -> str:
    return request.method if request.method in METHODS else "other"


def _route(request: HttpRequest) -> str:
    if request.resolver_match:
        return f"/{request.resolver_match.route}"
    return "static" if request.path.startswith(settings.STATIC_URL) else "none"


def _identifiers(request: HttpRequest) -> dict[str, str]:
    parameters = request.resolver_match.kwargs if request.resolver_match else {}
    return {name: str(value) for name, value in parameters.items() if isinstance(value, UUID)}
