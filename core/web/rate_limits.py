"""Rate limits. Each web process counts in its own memory, so they cost no round trip and need no Redis."""

import functools
import ipaddress
import math
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest
from throttled import MemoryStore, Throttled, per_min

from core.errors import Problem, RateLimited
from core.models import Actor

MAX_CALLERS = 10_000
_COUNTED = "casekeep.counted"


def count_call(request: HttpRequest, by: Actor) -> None:
    """Count an API request once, even if it came as an MCP call and is passed on to an endpoint."""
    if _COUNTED not in request.META:
        request.META[_COUNTED] = True
        _count(f"actor {by.pk} {by.scope}")


def count_callback(destination: str) -> None:
    """Count a callback. Check its signature first, so that no stranger can spend a destination's allowance."""
    _count(f"destination {destination}")


def count_failure(request: HttpRequest, failure: Problem) -> Problem:
    """Count a bad token or signature, and return the error to answer with. Good ones are never refused for these."""
    if wait := _seconds_to_wait("failures", _network_of(request), settings.AUTH_FAILURE_LIMIT):
        return RateLimited(
            f"Too many requests from this address had no valid credential. {failure.detail}", retry_after=wait
        )
    return failure


def _count(caller: str) -> None:
    if wait := _seconds_to_wait("calls", caller, settings.RATE_LIMIT):
        detail = f"This is over the limit of {settings.RATE_LIMIT:,} requests a minute. Send it again in {wait} s."
        raise RateLimited(detail, retry_after=wait)


def _seconds_to_wait(counter: str, caller: str, per_minute: int) -> int:
    """Count one request and return 0. Over the limit, count nothing and return the wait until one is allowed."""
    if per_minute <= 0:
        return 0
    result = _throttle(counter, per_minute).limit(caller)
    return max(math.ceil(result.state.retry_after), 1) if result.limited else 0


@functools.cache
def _throttle(counter: str, per_minute: int) -> Throttled:
    """Each counter has its own store, so that strangers cannot push the callers who have a token out of memory."""
    return Throttled(using="gcra", quota=per_min(per_minute), store=MemoryStore(options={"MAX_SIZE": MAX_CALLERS}))


def _network_of(request: HttpRequest) -> str:
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    with suppress(ValueError, IndexError):
        address = ipaddress.ip_address(hops[-1 - settings.ALLAUTH_TRUSTED_PROXY_COUNT].strip())
        if isinstance(address, ipaddress.IPv4Address):
            return str(address)
        # One machine is commonly given a whole /64.
        return str(address.ipv4_mapped or address.packed[:8].hex())
    return "unknown"
