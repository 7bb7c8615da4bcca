"""Reading the event feed, and waiting on it."""

import random
import time
from collections.abc import Callable
from contextlib import suppress

from casekeep_client.errors import Unavailable
from casekeep_client.shapes import Event, EventPage
from casekeep_client.steps import Steps, sleep
from casekeep_client.transport import Json, Transport

NOW = "now"
# The least time between requests, for when the server does not hold them.
FIRST_PAUSE, MAX_PAUSE = 0.1, 1.0
# Some proxies give up on a reply after 30 seconds. The times differ, so that waiters drift apart after an outage.
HOLD_SECONDS = (24.0, 28.0)


def read(transport: Transport, *, after: str | None, case: str | None, wait: float = 0) -> Steps[EventPage]:
    page = yield from _next_news(transport, {"after": after, "case": case}, time.monotonic() + wait)
    return EventPage(tuple(map(Event.read, page["results"])), page["cursor"])


def wait_while(transport: Transport, case: str, holds: Callable[[], Steps[bool]], *, until: float) -> Steps[bool]:
    """Wait while something holds of a case, and return whether it ended in time. An outage does not end the wait."""
    page = None
    while True:
        try:
            # The cursor and the stamp are taken before the case is read, so that no change falls between them.
            if page is None:
                page = yield from _request(transport, {"after": NOW, "case": case}, 0)
            else:
                query = {"after": page["cursor"], "case": case, "stamp": page["stamp"]}
                page = yield from _next_news(transport, query, until)
            if not (yield from holds()):
                return True
        except Unavailable:
            page = None
            yield from sleep(max(min(until - time.monotonic(), MAX_PAUSE), 0))
        if time.monotonic() >= until:
            return False


def _next_news(transport: Transport, query: Json, until: float) -> Steps[Json]:
    """The first page with events, or with another stamp than the query's. When the time is up, an empty one."""
    pause = FIRST_PAUSE
    while True:
        asked_at = time.monotonic()
        page = yield from _request(transport, query, min(until - asked_at, random.uniform(*HOLD_SECONDS)))
        query, now = query | {"after": page["cursor"]}, time.monotonic()
        if page["results"] or ("stamp" in query and query["stamp"] != page["stamp"]):
            return page
        if not page["next"]:
            if now >= until:
                return page
            yield from sleep(max(min(asked_at + pause, until) - now, 0))
            pause = min(pause * 2, MAX_PAUSE)


def _request(transport: Transport, query: Json, wait: float) -> Steps[Json]:
    """One page, which the server may hold for `wait` seconds. If that fails, it is asked for in the ordinary way."""
    # If a held reply were lost, `now` would be a later time when it was asked again.
    if wait > 0 and query["after"] != NOW and transport.holds.acquire(blocking=False):
        try:
            with suppress(Unavailable):
                return (yield from transport.request("GET", "/events", params=query | {"wait": wait}, held_for=wait))
        finally:
            transport.holds.release()
    return (yield from transport.request("GET", "/events", params=query))
