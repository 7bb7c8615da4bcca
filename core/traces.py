"""The OpenTelemetry trace that this request belongs to. The journal notes it, so that a case can link to it."""

from contextvars import ContextVar
from uuid import UUID

from django.conf import settings

current: ContextVar[UUID | None] = ContextVar("trace", default=None)


def url_of(trace_id: str) -> str:
    """Its page in the installation's tracing tool, or "" if none is set."""
    return str(settings.TRACE_URL).replace("{trace_id}", trace_id)
