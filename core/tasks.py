from datetime import datetime

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.db.models.functions import Now

from core import jobs, outbox
from core.api import idempotency
from core.web.binding import tokens as form_tokens


def expired_sessions(now: datetime) -> QuerySet[Session]:
    """Django dates a session by the real time, which no shift of the clock moves."""
    return Session.objects.filter(expire_date__lt=Now())


jobs.register_purge("expiry", expired_sessions)
jobs.register_purge("expiry", idempotency.expired)
jobs.register_purge("expiry", form_tokens.expired)
jobs.register("propagation", work=outbox.post_one, rows=outbox.due, threads=6)
jobs.register_purge("notices", outbox.expired)
