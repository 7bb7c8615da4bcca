"""Reading the event feed."""

import time

from casekeep_client.shapes import Event, EventPage
from casekeep_client.steps import Steps, sleep
from casekeep_client.transport import Transport

FIRST_PAUSE, LONGEST_PAUSE = 0.1, 1.0


def read(transport: Transport, *, after: str | None, case: str | None, wait: float = 0) -> Steps[EventPage]:
    until, pause = time.monotonic() + wait, FIRST_PAUSE
    while True:
        page = yield from transport.request("GET", "/events", params={"after": after, "case": case})
        after, left = page["cursor"], until - time.monotonic()
        if page["results"] or (left <= 0 and not page["next"]):
            return EventPage(tuple(map(Event.read, page["results"])), page["cursor"])
        if not page["next"]:
            yield from sleep(min(pause, left))
            pause = min(pause * 2, LONGEST_PAUSE)
