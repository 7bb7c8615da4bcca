"""Unsettled effects, and what has been tried for each."""

from datetime import datetime
from typing import Any

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce

from cases.models import Attempt, Verification
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind
from core.models import Actor
from retention.queries.access import case_folders_open_to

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
    """A filter for overdue attempts, whether or not the job has marked them yet."""
    return Q(overdue_at__isnull=False) | Q(settle_by__lte=now)


def unsettled(by: Actor, now: datetime) -> QuerySet[Attempt]:
    """The unsettled writes that `by` may see. An accepted imported write is never verified, so it is left out."""
    is_unsettled = Q()
    for status in UNSETTLED:
        is_unsettled |= with_status(status, now)
    attempts = Attempt.objects.filter(
        is_unsettled, case_folders_open_to(by, "case__folder"), status__in=UNSETTLED, kind=Kind.WRITE
    )
    return attempts.exclude(imported=True, status=AttemptStatus.ACKNOWLEDGED)


def totals(attempts: QuerySet[Attempt], now: datetime) -> list[Any]:
    """For each currency, and for "" if some have no amount."""
    figures = {"total": Sum("amount"), "count": Count("*"), "overdue": Count("status", filter=overdue(now))}
    return list(attempts.order_by("currency").values("currency").annotate(**figures))


def with_looks(attempts: QuerySet[Attempt]) -> QuerySet[Attempt]:
    """Adds `looks` and `last_sighting`, and loads the destination's connection."""
    looks = Verification.objects.filter(attempt=OuterRef("pk"))
    return attempts.select_related("revision__destination__connection").annotate(
        looks=Coalesce(Subquery(looks.order_by().values("attempt").annotate(n=Count("pk")).values("n")), 0),
        last_sighting=Subquery(looks.order_by("-at").values("sighting")[:1]),
    )
