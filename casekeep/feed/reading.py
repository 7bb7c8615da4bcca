"""Reading on from a cursor.

The events between two marks are a fixed set, which is read by identifier. A stream's writers take turns, so its events
get their identifiers and commit in the order of their numbers.
"""

from dataclasses import dataclass

from django.core import signing
from django.db.models import F, Min, QuerySet

from casekeep.feed import marks
from casekeep.feed.marks import Mark
from core import keys
from core.errors import Conflict, Invalid
from core.models import Event

NOW = "now"
_SALT = "event feed"


@dataclass(frozen=True)
class Cursor:
    """All before `read` has been read. So has all before `reading`, up to the event `last`."""

    read: Mark
    reading: Mark | None = None
    last: int = 0

    def __str__(self) -> str:
        return keys.signer(_SALT).sign_object([self.read, self.reading, self.last], compress=True)

    @property
    def has_more(self) -> bool:
        return self.reading is not None


def cursor_at(after: str | None) -> Cursor:
    if after is None:
        return Cursor(marks.BEGINNING)
    if after == NOW:
        return Cursor(marks.now())
    try:
        read, reading, last = keys.signer(_SALT).unsign_object(after)
    except signing.BadSignature:
        raise Invalid({"after": "Give the `cursor` of an earlier reply, unchanged, or `now`."}) from None
    cursor = Cursor(Mark(*read), Mark(*reading) if reading else None, last)
    if not (cursor.reading or cursor.read).holds():
        raise Conflict(
            "The database was restored after this cursor was given. Start again, from the beginning or from `now`.",
            code="cursor_lost",
        )
    return cursor


def read_on(events: QuerySet[Event], cursor: Cursor, limit: int) -> tuple[list[Event], Cursor]:
    """Up to `limit` of `events`, and the cursor that follows them."""
    until = cursor.reading or marks.now()
    last = cursor.last if cursor.reading else _just_before(cursor.read)
    found = list(events.filter(cursor.read.after(), until.before(), id__gt=last).order_by("id")[: limit + 1])
    if len(found) > limit:
        return found[:limit], Cursor(cursor.read, until, found[limit].pk - 1)
    if not cursor.reading:
        return found, Cursor(until)
    newer, following = read_on(events, Cursor(until), limit - len(found))
    return found + newer, following


def _just_before(mark: Mark) -> int:
    """Where the events after `mark` begin. Without it, PostgreSQL may walk the whole journal to reach them."""
    if mark == marks.BEGINNING:
        return 0
    # Subtracting inside the aggregate keeps it, too, off the index of identifiers.
    found = Event.objects.filter(mark.after()).aggregate(id=Min(F("id") - 1, default=mark.event))
    return int(found["id"])
