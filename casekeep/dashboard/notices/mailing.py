"""Sending mail. A person's pending notices go in one message, and stay queued until the server accepts it."""

import smtplib
import ssl
import time
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import F, QuerySet

from casekeep.dashboard.notices import wording
from casekeep.dashboard.notices.models import Notice
from casekeep.dashboard.notices.topics import TOPICS_BY_KIND
from cases.actions import todos
from core import jobs
from core.db import clock
from core.db.transactions import action
from core.rules.backoff import backoff

BATCH = 10_000
# If the executor dies while it sends, another tries after this.
CLAIMED_FOR = timedelta(minutes=3)
FIRST_WAIT, MAX_WAIT = timedelta(seconds=30), timedelta(hours=1)

TROUBLES = {
    "unreachable": "The mail server did not answer.",
    "insecure": "No secure connection could be made to the mail server.",
    "sign_in": "The mail server refused Casekeep's user or password.",
    "recipient": "The mail server refused your address.",
    "refused": "The mail server refused the message.",
    "address": "Your address, or the sender's, is not valid.",
}


def due(now: datetime) -> QuerySet[Notice]:
    if not settings.EMAIL_HOST:
        return Notice.objects.none()
    return Notice.objects.filter(mail_due_at__lte=now, person__is_active=True).exclude(person__email="")


def mail_batch() -> int:
    done, until = 0, time.monotonic() + jobs.TIME_SLICE_SECONDS
    while time.monotonic() < until and (tried := _mail_one()):
        done += tried
    return done


def _mail_one() -> int:
    claimed = _claim()
    if notices := _drop_outdated(claimed):
        _deliver(notices)
    return len(claimed)


def _drop_outdated(notices: list[Notice]) -> list[Notice]:
    """Delete the notices of what no longer waits for the person, as after an outage, and return the rest."""
    if not notices:
        return []
    todos.catch_up()
    person, now, outdated = notices[0].person, clock.now(), set[int]()
    for kind in TOPICS_BY_KIND.keys() & {notice.kind for notice in notices}:
        untrue = {notice.occasion: notice.pk for notice in notices if notice.kind == kind}
        for topic in TOPICS_BY_KIND[kind]:
            if untrue and person.has(*topic.roles) and topic.any_waiting(now):
                waiting = topic.rows(person, now).filter(occasion__any=list(untrue))
                for occasion in waiting.values_list("occasion", flat=True):
                    untrue.pop(occasion, None)
        outdated.update(untrue.values())
    Notice.objects.filter(pk__in=outdated).delete()
    return [notice for notice in notices if notice.pk not in outdated]


def _deliver(notices: list[Notice]) -> None:
    trouble, now = _send(notices), clock.now()
    claimed = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
    if not trouble:
        claimed.update(mail_due_at=None, mailed_at=now, trouble="")
        return
    retry_at = now + backoff(notices[0].failures, first=FIRST_WAIT, longest=MAX_WAIT)
    claimed.exclude(mail_due_at=None).update(mail_due_at=retry_at, failures=F("failures") + 1, trouble=trouble)
    if trouble == "unreachable":
        # Otherwise a worker would wait out the time-out once for each person.
        due(now).update(mail_due_at=retry_at, trouble=trouble)


@action
def _claim() -> list[Notice]:
    now = clock.now()
    unclaimed = due(now).select_for_update(of=["self"], skip_locked=True).select_related("person")
    first = unclaimed.order_by("mail_due_at", "pk").first()
    notices = list(unclaimed.filter(person=first.person).order_by("pk")[:BATCH]) if first else []
    Notice.objects.filter(pk__in=[notice.pk for notice in notices]).update(mail_due_at=now + CLAIMED_FOR)
    return notices


def _send(notices: list[Notice]) -> str:
    """Mail the notices. Return "" on success, or else a key of `TROUBLES`."""
    to, headers = [notices[0].person.email], {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(wording.subject(notices), wording.body(notices), to=to, headers=headers).send()
    except smtplib.SMTPAuthenticationError:
        return "sign_in"
    except smtplib.SMTPRecipientsRefused:
        return "recipient"
    except smtplib.SMTPResponseException:
        return "refused"
    except (ssl.SSLError, smtplib.SMTPNotSupportedError):
        return "insecure"
    except OSError:
        return "unreachable"
    except ValueError:
        return "address"
    return ""
