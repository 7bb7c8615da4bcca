"""Sending mail: all that one person is owed goes in one message, and stays queued until the server takes it."""

import smtplib
import ssl
import time
from datetime import datetime, timedelta

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import F, QuerySet

from casekeep.notices import wording
from casekeep.notices.models import Notice
from core import clock, jobs
from core.transactions import action

BATCH = 100
# If the executor dies while it sends, another tries after this.
CLAIM = timedelta(minutes=3)
FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=1)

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
    done, until = 0, time.monotonic() + jobs.TURN_SECONDS
    while time.monotonic() < until and (tried := _mail_one()):
        done += tried
    return done


def _mail_one() -> int:
    notices = _claim()
    if not notices:
        return 0
    trouble, now = _send(notices), clock.now()
    claimed = Notice.objects.filter(pk__in=[notice.pk for notice in notices])
    if not trouble:
        claimed.update(mail_due_at=None, mailed_at=now, trouble="")
        return len(notices)
    again = now + min(FIRST_WAIT * 2 ** min(notices[0].failures, 20), LONGEST_WAIT)
    claimed.exclude(mail_due_at=None).update(mail_due_at=again, failures=F("failures") + 1, trouble=trouble)
    if trouble == "unreachable":
        # Otherwise a worker would wait out the time-out once for each person.
        due(now).update(mail_due_at=again, trouble=trouble)
    return len(notices)


@action
def _claim() -> list[Notice]:
    now = clock.now()
    free = due(now).select_for_update(of=["self"], skip_locked=True).select_related("person")
    first = free.order_by("mail_due_at", "pk").first()
    notices = list(free.filter(person=first.person).order_by("pk")[:BATCH]) if first else []
    Notice.objects.filter(pk__in=[notice.pk for notice in notices]).update(mail_due_at=now + CLAIM)
    return notices


def _send(notices: list[Notice]) -> str:
    """What went wrong, as a key of `TROUBLES`, if anything did."""
    to, headers = [notices[0].person.email], {"Auto-Submitted": "auto-generated"}
    try:
        EmailMessage(wording.subject(notices), wording.letter(notices), to=to, headers=headers).send()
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
