"""Telling which of a process's waiting followers may have news. While the journal stands still, that is one statement.

It only ends the wait. The follower then asks again, and gets what its token may read at that time.
"""

from collections import defaultdict
from dataclasses import dataclass
from uuid import UUID

from django.db import close_old_connections
from django.db.models import Q
from django.http import HttpRequest

from casekeep.integrations.feed import marks
from casekeep.integrations.feed.marks import Mark
from casekeep.operations import held_replies
from core import journal
from core.models import Actor, Event


@dataclass(eq=False)
class Watch:
    # With none, any event may be news.
    case: UUID | None
    # The follower's actor and token. A change to either ends the wait, so that one who lost access watches no more.
    credentials: set[UUID | None]
    # There was no news up to here.
    mark: Mark


def hold_reply(request: HttpRequest, seconds: float, *, by: Actor, case: UUID | None, after: Mark) -> None:
    held_replies.hold(request.META, seconds, Watch(case, {by.pk, by.token_id}, after), with_news)


def with_news(watches: list[Watch]) -> list[Watch]:
    # As at the start of a request: a connection that has died is replaced.
    close_old_connections()
    present, behind = marks.now(), defaultdict(list)
    for watch in watches:
        if watch.mark != present:
            # Those that were here at the last call share one mark.
            behind[watch.mark.transaction, *watch.mark.running].append(watch)
    found = [watch for group in behind.values() for watch in _with_news_after(group[0].mark, group)]
    for watch in watches:
        watch.mark = present
    return found


def _with_news_after(mark: Mark, watches: list[Watch]) -> list[Watch]:
    cases = [watch.case for watch in watches if watch.case]
    events = Event.objects.filter(mark.after(), Q(stream__any=cases) | Q(stream=journal.ADMINISTRATION))
    changed = {
        about if stream == journal.ADMINISTRATION else stream
        for stream, about in events.values_list("stream", "about").distinct()
    } - {None}
    return [watch for watch in watches if watch.case is None or changed & {watch.case, *watch.credentials}]
