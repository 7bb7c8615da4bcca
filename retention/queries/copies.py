"""What outside holders have yet to acknowledge."""

from datetime import datetime

from django.db.models import Q, QuerySet

from core import outbox
from retention.models import Notice, PrivacyRequest


def waiting() -> QuerySet[Notice]:
    return Notice.objects.filter(acknowledged_at=None)


def unsent() -> QuerySet[Notice]:
    return waiting().filter(message=None, copy__holder__webhook__isnull=False)


def delivered() -> QuerySet[Notice]:
    return waiting().filter(message__delivered_at__isnull=False)


def waiting_for(request: PrivacyRequest) -> QuerySet[Notice]:
    return waiting().filter(copy__record__subjects__overlap=request.subjects)


def holders_awaited(request: PrivacyRequest) -> list[str]:
    return list(waiting_for(request).order_by("copy__holder").values_list("copy__holder", flat=True).distinct())


def is_being_told(request: PrivacyRequest, now: datetime) -> bool:
    """Whether the job has yet to make its first try, or to note how that went."""
    untried = Q(message__in=outbox.due(now).filter(tried_at=None))
    return waiting_for(request).filter(untried | Q(pk__in=unsent()) | Q(pk__in=delivered())).exists()
