"""Creating the notices that each person has not had yet, and queueing them. Nothing here uses the network."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cache
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from casekeep.dashboard.notices import wording
from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.models import Notice, Preference
from casekeep.dashboard.notices.topic import DIGEST_EVERY, DIGESTS, Topic
from casekeep.dashboard.notices.topics import ROLES, TOPICS_BY_KIND
from cases.actions import todos
from cases.queries.ownership import away
from core import outbox
from core.db import clock
from core.db.transactions import action, lock_names, try_lock_name
from core.models import Actor, Webhook
from core.rules.roles import REVIEWERS, Role

BATCH, DIGEST_BATCH = 100, 5000
LINKS_IN_CHAT = 10


def preference_of(person: Actor) -> Preference:
    saved = Preference.objects.select_related("person", "webhook").filter(person=person).first()
    return saved or Preference(person=person)


def by_email(preference: Preference, kind: Kind) -> bool:
    return bool(settings.EMAIL_HOST and preference.person.email) and kind not in preference.not_by_email


def by_webhook(preference: Preference, kind: Kind) -> Webhook | None:
    webhook = preference.webhook
    return webhook if webhook and not webhook.gone and kind not in preference.not_by_webhook else None


def backlog(now: datetime) -> Iterator[QuerySet[Any]]:
    return (topic.unnotified(person, now) for person, topics in _due(now) for topic in topics)


def raise_batch() -> int:
    todos.catch_up()
    return sum(_raise(person, topics) for person, topics in _due(clock.now()))


@action
def tell(person: Actor, kind: Kind, *, occasion: str, title: str, path: str, detail: str = "") -> bool:
    """Give a notice of a kind that has no topic. False if the person has already had it."""
    now = lock_names([f"notices:{person.pk}"])
    if Notice.objects.filter(person=person, kind=kind, occasion=occasion).exists():
        return False
    notice = Notice(person=person, kind=kind, occasion=occasion, title=title, path=path, detail=detail, raised_at=now)
    queue(preference_of(person), kind, [notice], now)
    return True


def queue(preference: Preference, kind: Kind, notices: Sequence[Notice], now: datetime) -> None:
    for notice in notices:
        notice.mail_due_at = now if by_email(preference, kind) else None
    Notice.objects.bulk_create(notices, batch_size=1000)
    if notices and (webhook := by_webhook(preference, kind)):
        data = {"links": [wording.link(notice.path) for notice in notices[:BATCH]]}
        outbox.queue(webhook, f"notice.{kind}", now=now, data=data, text=wording.lines(notices, limit=LINKS_IN_CHAT))


def _due(now: datetime) -> Iterator[tuple[Actor, list[Topic]]]:
    """Each person who is owed a message of some kind, with that kind's topics."""
    saved = {each.person_id: each for each in Preference.objects.select_related("person", "webhook")}
    any_waiting = cache(lambda topic: topic.any_waiting(now))
    absent = dict(away(now).values_list("person", "cover"))
    people = {
        each.pk: each for each in Actor.objects.filter(is_active=True, is_agent=False, roles__overlap=list(ROLES))
    }
    for person in people.values():
        preference = saved.get(person.pk) or Preference(person=person)
        cover = people.get(cover_id) if (cover_id := absent.get(person.pk)) else None
        # They hear on their return of what still waits. With no cover at work, they may be the only one to tell.
        is_covered = cover is not None and cover.has(Role.REVIEWER) and cover.pk not in absent
        for kind, topics in TOPICS_BY_KIND.items():
            if by_email(preference, kind) or by_webhook(preference, kind):
                theirs = [each for each in topics if person.has(*each.roles) and any_waiting(each)]
                theirs = [each for each in theirs if not (is_covered and each.roles == REVIEWERS)]
                if theirs and _is_due(person, theirs, now):
                    yield person, theirs


def _is_due(person: Actor, topics: list[Topic], now: datetime) -> bool:
    kind = topics[0].kind
    if kind in DIGESTS and Notice.objects.filter(person=person, kind=kind, raised_at__gt=now - DIGEST_EVERY).exists():
        return False
    return any(topic.unnotified(person, now).filter(topic.pressing(now)).exists() for topic in topics)


@action
def _raise(person: Actor, topics: list[Topic]) -> int:
    now, kind = clock.now(), topics[0].kind
    if not (try_lock_name(f"notices:{person.pk}") and _is_due(person, topics, now)):
        return 0
    limit = DIGEST_BATCH if kind in DIGESTS else BATCH
    notices = [topic.notice(row, person, now) for topic in topics for row in topic.unnotified(person, now)[:limit]]
    queue(preference_of(person), kind, notices, now)
    return len(notices)
