"""Reading the events that follow a cursor.

The events between two marks are a fixed set, which is read by identifier. A stream has one writer at a time,
so its events get their identifiers and commit in the order of their numbers.
"""

from dataclasses import dataclass
from uuid import UUID

from django.core import signing
from django.db.models import F, Min, QuerySet

from casekeep.integrations.feed import marks
from casekeep.integrations.feed.marks import Mark
from core import keys
from core.db import prepared
from core.errors import Conflict, Invalid
from core.models import Event

NOW = "now"
_SALT = "event feed"


@dataclass(frozen=True)
class Cursor:
    """A position in the feed. Events before `done` have been read, as have those before `until` up to the ID `last`."""

    done: Mark
    until: Mark | None = None
    last: int = 0

    def __str__(self) -> str:
        return keys.signer(_SALT).sign_object([self.done, self.until, self.last], compress=True)

    @property
    def has_more(self) -> bool:
        return self.until is not None


def cursor_at(after: str | None) -> Cursor:
    if after is None:
        return Cursor(marks.BEGINNING)
    if after == NOW:
        return Cursor(marks.now())
    try:
        done, until, last = keys.signer(_SALT).unsign_object(after)
    except signing.BadSignature:
        raise Invalid({"after": "Give the `cursor` of an earlier reply, unchanged, or `now`."}) from None
    cursor = Cursor(Mark(*done), Mark(*until) if until else None, last)
    if not (cursor.until or cursor.done).is_valid():
        raise Conflict(
            "The database was restored after this cursor was given. Start again, from the beginning or from `now`.",
            code="cursor_lost",
        )
    return cursor


def read_after(events: QuerySet[Event], cursor: Cursor, limit: int) -> tuple[list[Event], Cursor]:
    """Up to `limit` of `events`, and the cursor that follows them."""
    until = cursor.until or marks.now()
    last = cursor.last if cursor.until else _just_before(cursor.done)
    found = list(events.filter(cursor.done.after(), until.before(), id__gt=last).order_by("id")[: limit + 1])
    if len(found) > limit:
        return found[:limit], Cursor(cursor.done, until, found[limit].pk - 1)
    if not cursor.until:
        return found, Cursor(until)
    newer, following = read_after(events, Cursor(until), limit - len(found))
    return found + newer, following


def skip_if_quiet(stream: UUID, cursor: Cursor) -> Cursor | None:
    """The present position, if the stream has had no event since `cursor`. That is most of what waiters ask."""
    present, last = marks.now(), _last_transaction.first(stream)
    # A stream's events commit in order, so all are before a mark if its last one is.
    return Cursor(present) if last is not None and cursor.done.includes(last) else None


@prepared.Query
def _last_transaction(stream: UUID) -> QuerySet[Event, int]:
    return Event.objects.filter(stream=stream).order_by("-number").values_list("transaction", flat=True)[:1]


def _just_before(mark: Mark) -> int:
    """Where the events after `mark` begin. Without it, PostgreSQL may walk the whole journal to reach them."""
    if mark == marks.BEGINNING:
        return 0
    # Subtracting inside the aggregate keeps it, too, off the index of identifiers.
    found = Event.objects.filter(mark.after()).aggregate(id=Min(F("id") - 1, default=mark.event))
    return int(found["id"])
