from datetime import datetime, timedelta

from django.db.models import QuerySet

from casekeep.dashboard.notices import creation, mailing
from casekeep.dashboard.notices.models import Notice
from core import jobs

KEPT_FOR = timedelta(days=90)


def expired(now: datetime) -> QuerySet[Notice]:
    """Once a notice is deleted, the person is notified again if the matter still waits."""
    return Notice.objects.filter(raised_at__lte=now - KEPT_FOR)


jobs.register_purge("notices", expired)
jobs.register("notices", work=creation.raise_batch, due=creation.backlog, sweeps=True)
jobs.register("notices", work=mailing.mail_batch, due=mailing.due, threads=1)
