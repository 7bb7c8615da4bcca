"""Unsettled effects, and what has been tried for each."""

from datetime import datetime
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from cases.models import Attempt, Verification
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core.models import Actor
from retention.queries.access import folders_open_to

# Casekeep looks for these itself, until their time to settle is up.
READ_BACK = Q(revision__destination__reads_back=True, imported=False, manual=False, settle_by__isnull=False)


def with_status(status: str, now: datetime) -> Q:
    """`Attempt.status_at`, for writes and unsettled statuses, as a filter."""
    if status == AttemptStatus.IN_FLIGHT:
        return Q(status=status, send_by__gt=now)
    if status == AttemptStatus.UNKNOWN:
        silent = Q(status=AttemptStatus.IN_FLIGHT, send_by__lte=now) & ~Q(brokered=True, send_marked_at=None)
        return Q(status=status) | silent
    return Q(status=status)


def overdue(now: datetime) -> Q:
    """It is true whether or not the job has run."""
    return Q(overdue_at__isnull=False) | Q(settle_by__lte=now)


def unsettled(by: Actor, now: datetime) -> QuerySet[Attempt]:
    """An imported write that was accepted is never verified, so it is history and not work."""
    still = Q()
    for status in UNSETTLED:
        still |= with_status(status, now)
    attempts = Attempt.objects.filter(still, folders_open_to(by, "case__folder"), status__in=UNSETTLED, kind=Kind.WRITE)
    return attempts.exclude(imported=True, status=AttemptStatus.ACKNOWLEDGED)


def totals(attempts: QuerySet[Attempt]) -> list[Any]:
    by_currency = attempts.filter(amount__isnull=False).order_by("currency").values("currency")
    return list(by_currency.annotate(total=Sum("amount"), count=Count("pk")))


def with_looks(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    """Adds `looks` and `last_sighting`, and loads the destination's connection."""
    looks = Verification.objects.filter(attempt=OuterRef("pk"))
    return attempts.select_related("revision__destination__connection").annotate(
        looks=Coalesce(Subquery(looks.order_by().values("attempt").annotate(n=Count("pk")).values("n")), 0),
        last_sighting=Subquery(looks.order_by("-at").values("sighting")[:1]),
    )
