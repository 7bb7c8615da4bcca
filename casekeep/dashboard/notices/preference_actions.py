"""The actions on a person's own notices: choosing kinds, setting a webhook and sending a test."""

from collections.abc import Collection
from uuid import uuid4

from django.conf import settings
from django.http.request import validate_host
from django.urls import reverse

from casekeep.dashboard.notices import creation
from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.models import Notice, Preference
from casekeep.dashboard.notices.topics import kinds_for
from core import jobs, journal, outbox
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict, Invalid
from core.models import Actor
from core.rules import addresses


@action
def choose(*, email: Collection[str], webhook: Collection[str], by: Actor) -> None:
    preference = _lock_preference(by)
    preference.not_by_email = [kind for kind in kinds_for(by) if kind not in email]
    preference.not_by_webhook = [kind for kind in kinds_for(by) if kind not in webhook]
    preference.save()
    Notice.objects.filter(person=by, kind__in=preference.not_by_email).exclude(mail_due_at=None).update(
        mail_due_at=None, trouble=""
    )


@action
def set_webhook(*, url: str, by: Actor, secret: str | None = None) -> str:
    """Set the person's webhook, and return its new signing secret."""
    if settings.WEBHOOK_HOSTS and not validate_host(addresses.origin(url)[1], settings.WEBHOOK_HOSTS):
        raise Invalid({"url": f"Give an address at {' or '.join(settings.WEBHOOK_HOSTS)}, or ask an administrator."})
    preference = _lock_preference(by)
    webhook, secret = outbox.set_webhook(preference.webhook, url=url, secret=secret)
    preference.webhook = webhook
    preference.save()
    journal.append(journal.ADMINISTRATION, "webhook.set", by=by, at=clock.now(), about=by.pk, host=webhook.host)
    return secret


@action
def remove_webhook(*, by: Actor) -> None:
    if webhook := _lock_preference(by).webhook:
        webhook.delete()
        journal.append(journal.ADMINISTRATION, "webhook.removed", by=by, at=clock.now(), about=by.pk)


@action
def send_test(*, by: Actor) -> None:
    """Queue a test notice like any other. Mail that is waiting after a failure is retried with it."""
    preference, now = _lock_preference(by), clock.now()
    if not (creation.by_email(preference, Kind.TEST) or creation.by_webhook(preference, Kind.TEST)):
        raise Conflict("There is nowhere to send it. Set up a webhook, or ask an administrator about email.")
    Notice.objects.filter(person=by, kind=Kind.TEST).delete()
    Notice.objects.filter(person=by).exclude(trouble="").exclude(mail_due_at=None).update(mail_due_at=now)
    test = Notice(
        person=by, kind=Kind.TEST, occasion=str(uuid4()), title="Your notices", path=reverse("notices"), raised_at=now
    )
    creation.queue(preference, Kind.TEST, [test], now)
    jobs.wake("notices")


def _lock_preference(person: Actor) -> Preference:
    lock_names([f"notices:{person.pk}"])
    return creation.preference_of(person)
