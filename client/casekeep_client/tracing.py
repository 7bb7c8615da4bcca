"""OpenTelemetry spans, for a program that has set it up. They hold identifiers and codes, and never content."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

try:
    from opentelemetry import trace
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
except ImportError:
    _tracer = None
else:
    _tracer = trace.get_tracer("casekeep_client")

# Further on, or after anything but an identifier, a path can hold a name that the caller chose.
_ROUTE = re.compile(r"/api/v1(/[a-z-]*)(?:/[0-9a-f-]{36}(/[a-z-]+)?)?")


@contextmanager
def span(name: str, attributes: Mapping[str, str], *, is_request: bool = False) -> Iterator[dict[str, str]]:
    """Gives the headers that carry it to Casekeep. Of an exception only the class is noted, not the message."""
    if _tracer is None:
        yield {}
        return
    kind = trace.SpanKind.CLIENT if is_request else trace.SpanKind.INTERNAL
    with _tracer.start_as_current_span(
        name, kind=kind, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        headers: dict[str, str] = {}
        TraceContextTextMapPropagator().inject(headers)
        headers.pop("tracestate", None)
        try:
            yield headers
        except Exception as error:
            current.set_attribute("error.type", type(error).__name__)
            raise


def route_of(path: str) -> str:
    """Such as `/cases/{id}/resume`."""
    found = _ROUTE.search(path)
    return re.sub(r"[0-9a-f-]{36}", "{id}", found[0].removeprefix("/api/v1")) if found else "/"
