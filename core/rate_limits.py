"""Rate limits. Each web process counts in its own memory, so they cost no round trip and need no Redis."""

import ipaddress
import math
import time
from collections.abc import Hashable
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest

from core.errors import Problem, RateLimited
from core.models import Actor
from core.rules.allowance import Allowances

MOST_CALLERS = 10_000
_COUNTED = "casekeep.counted"

# Apart, so that strangers cannot push the callers who have a token out of memory.
_calls, _failures = Allowances(MOST_CALLERS), Allowances(MOST_CALLERS)


def count_call(request: HttpRequest, by: Actor) -> None:
    """An MCP call becomes a request to an endpoint, and counts once."""
    if _COUNTED not in request.META:
        request.META[_COUNTED] = True
        _count((by.pk, by.scope))


def count_callback(destination: str) -> None:
    """Call it once the signature is checked, so that no stranger can spend a destination's allowance."""
    _count(destination)


def count_failure(request: HttpRequest, failure: Problem) -> Problem:
    """What to answer to a bad token or signature. A good one from the same address is never refused for these."""
    if wait := _wait(_failures, _network_of(request), settings.AUTH_FAILURE_LIMIT):
        return RateLimited(
            f"Too many requests from this address had no valid credential. {failure.detail}", retry_after=wait
        )
    return failure


def _count(caller: Hashable) -> None:
    if wait := _wait(_calls, caller, settings.RATE_LIMIT):
        detail = f"This is over the limit of {settings.RATE_LIMIT:,} requests a minute. Send it again in {wait} s."
        raise RateLimited(detail, retry_after=wait)


def _wait(allowances: Allowances, caller: Hashable, per_minute: int) -> int:
    return math.ceil(allowances.take(caller, per_minute=per_minute, now=time.monotonic())) if per_minute > 0 else 0


def _network_of(request: HttpRequest) -> Hashable:
    hops = [*request.headers.get("X-Forwarded-For", "").split(","), request.META.get("REMOTE_ADDR", "")]
    with suppress(ValueError, IndexError):
        address = ipaddress.ip_address(hops[-1 - settings.ALLAUTH_TRUSTED_PROXY_COUNT].strip())
        if isinstance(address, ipaddress.IPv4Address):
            return address
        # One machine is commonly given a whole /64.
        return address.ipv4_mapped or address.packed[:8]
    return None
