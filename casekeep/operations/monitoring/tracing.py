"""OpenTelemetry: joining a caller's trace by its `traceparent`, and a span for each request. Neither holds content."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from uuid import UUID

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind, StatusCode, Tracer
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from core import traces


@cache
def exporting_tracer() -> Tracer:
    """Its provider is not the global one, so that no library sends spans of its own, which could quote content."""
    try:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError:
        raise ImproperlyConfigured("CASEKEEP_TRACING needs Casekeep's `tracing` extra. Install it.") from None
    resource = Resource.create({"service.name": "casekeep"}).merge(OTELResourceDetector().detect())
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider.get_tracer("casekeep")


@contextmanager
def request_span(traceparent: str) -> Iterator[Span]:
    """With tracing off, this is the caller's own span, which takes no attributes."""
    caller = TraceContextTextMapPropagator().extract({"traceparent": traceparent})
    tracer = exporting_tracer() if settings.TRACING else trace.NoOpTracer()
    span = tracer.start_span("request", caller, SpanKind.SERVER)
    context = span.get_span_context()
    # A trace that is not sampled is stored nowhere, so a link to it would lead to nothing.
    token = traces.current.set(UUID(int=context.trace_id) if context.trace_flags.sampled else None)
    try:
        yield span
    finally:
        traces.current.reset(token)
        span.end()


def describe(span: Span, *, method: str, route: str, status: int, identifiers: dict[str, str]) -> None:
    span.update_name(f"{method} {route}")
    span.set_attributes({"http.request.method": method, "http.route": route, "http.response.status_code": status})
    span.set_attributes({f"casekeep.{name}": value for name, value in identifiers.items()})
    if status >= 500:
        span.set_status(StatusCode.ERROR)
