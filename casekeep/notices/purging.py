"""Forgetting that people were told. Whatever still waits by then is told again."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from casekeep.notices.models import Notice
from core import clock

KEPT_FOR = timedelta(days=90)
BATCH = 500


def old(now: datetime) -> QuerySet[Notice]:
    return Notice.objects.filter(raised_at__lte=now - KEPT_FOR)


def purge_batch() -> int:
    return Notice.objects.filter(pk__in=old(clock.now()).values("pk")[:BATCH]).delete()[0]
