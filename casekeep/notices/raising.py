"""Finding what each person has not been told, and queueing it. Nothing here touches the network."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from django.conf import settings

from casekeep.notices import wording
from casekeep.notices.kinds import Kind
from casekeep.notices.models import Notice, Preference
from casekeep.notices.topics import ROLES, TOPICS, Topic
from core import clock, outbox
from core.models import Actor, Webhook
from core.transactions import action, try_lock_name

BATCH = 100
LINKS_IN_CHAT = 10


def preference_of(person: Actor) -> Preference:
    saved = Preference.objects.select_related("person", "webhook").filter(person=person).first()
    return saved or Preference(person=person)


def by_email(preference: Preference, kind: Kind) -> bool:
    return bool(settings.EMAIL_HOST and preference.person.email) and kind not in preference.not_by_email


def by_webhook(preference: Preference, kind: Kind) -> Webhook | None:
    webhook = preference.webhook
    return webhook if webhook and not webhook.gone and kind not in preference.not_by_webhook else None


def backlog(now: datetime) -> int:
    return sum(topic.untold(preference.person, now).count() for preference, topic in _wanted())


def raise_batch() -> int:
    now = clock.now()
    return sum(_raise(each.person, topic) for each, topic in _wanted() if topic.untold(each.person, now).exists())


def queue(preference: Preference, kind: Kind, notices: Sequence[Notice], now: datetime) -> None:
    for notice in notices:
        notice.mail_due_at = now if by_email(preference, kind) else None
    Notice.objects.bulk_create(notices)
    if notices and (webhook := by_webhook(preference, kind)):
        data = {"links": [wording.link(notice.path) for notice in notices]}
        outbox.queue(webhook, f"notice.{kind}", now=now, data=data, text=wording.lines(notices, most=LINKS_IN_CHAT))


def _wanted() -> Iterator[tuple[Preference, Topic]]:
    saved = {each.person_id: each for each in Preference.objects.select_related("person", "webhook")}
    for person in Actor.objects.filter(is_active=True, is_agent=False, roles__overlap=list(ROLES)):
        preference = saved.get(person.pk) or Preference(person=person)
        for topic in TOPICS:
            if person.has(topic.role) and (by_email(preference, topic.kind) or by_webhook(preference, topic.kind)):
                yield preference, topic


@action
def _raise(person: Actor, topic: Topic) -> int:
    if not try_lock_name(f"notices:{person.pk}"):
        return 0
    now = clock.now()
    notices = [topic.notice(row, person, now) for row in topic.untold(person, now)[:BATCH]]
    queue(preference_of(person), topic.kind, notices, now)
    return len(notices)
