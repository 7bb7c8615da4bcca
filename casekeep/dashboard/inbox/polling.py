"""Telling cheaply that an open inbox would look the same if it were drawn again."""

from datetime import datetime
from typing import Any
from uuid import UUID

from django.core.cache.backends.locmem import LocMemCache
from django.db.models import QuerySet, Value

from casekeep.dashboard.inbox.models import Snooze
from casekeep.dashboard.inbox.queue import live_claims
from cases.actions import todos
from core import journal, keys
from core.db import prepared
from core.models import Event
from core.web.pages import PageRequest

# What changes with time alone, such as "3 minutes ago", is redrawn this often.
REDRAW_SECONDS = 60
# An event can commit after one with a higher ID, so the highest alone would not do.
RECENT_EVENTS = 200

# The version that was drawn under each stamp. Both are keyed hashes, and each process has its own.
drawn = LocMemCache("inbox versions", {"TIMEOUT": REDRAW_SECONDS, "OPTIONS": {"MAX_ENTRIES": 2000}})


def stamp(request: PageRequest, now: datetime) -> str | None:
    """A hash of all that the page depends on. None while to-dos are being recomputed. Take it before drawing."""
    found = _changing(request.user.pk, now)
    if any(kind == "unchecked" for kind, _ in found):
        return None
    period = now.timestamp() // REDRAW_SECONDS
    return keys.pseudonym("inbox", repr([request.user.pk, request.get_full_path(), period, sorted(found)]))


@prepared.Query
def _changing(person_id: UUID, now: datetime) -> QuerySet[Any, Any]:
    """The IDs of the latest events, of claims and of their snoozes, and a row if any case is yet to be checked."""
    snoozes = Snooze.objects.filter(person=person_id, until__gt=now, skipped=False)
    parts: list[QuerySet[Any, Any]] = [
        live_claims(now).values_list(Value("claim"), "pk"),
        snoozes.values_list(Value("snooze"), "pk"),
        Event.objects.order_by("-id").values_list(Value("event"), "pk")[:RECENT_EVENTS],
        journal.unprocessed_streams().values_list(Value("unchecked"), Value(0))[:1],
        todos.due(now).order_by("due_at").values_list(Value("unchecked"), Value(0))[:1],
    ]
    return parts[0].union(*parts[1:], all=True)
