"""This server's requests. Under gunicorn each process counts in a file of its own, and a scrape adds them up."""

import functools
import os

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)

_own = CollectorRegistry()
_requests = Counter("casekeep_http_requests", "Requests answered.", ["route", "method", "status"], registry=_own)
_durations = Histogram(
    "casekeep_http_request_duration_seconds", "Time until a reply began.", ["route"], buckets=BUCKETS, registry=_own
)


def count(route: str, method: str, status: int, seconds: float) -> None:
    requests, durations = _series(route, method, status)
    requests.inc()
    durations.observe(seconds)


def collector() -> Collector:
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        return MultiProcessCollector(None)  # type: ignore[no-untyped-call]
    return _own


@functools.cache
def _series(route: str, method: str, status: int) -> tuple[Counter, Histogram]:
    return _requests.labels(route, method, status), _durations.labels(route)
