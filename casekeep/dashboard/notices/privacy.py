"""The topics of notices for privacy staff."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, OuterRef, Q, QuerySet, Subquery, Value

from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.topic import Topic, with_occasion
from core.models import Actor
from core.rules.roles import Role
from retention.models import PrivacyRequest
from retention.queries import copies, integrity
from retention.queries.access import folders_open_to
from retention.queries.request_search import RECEIPT_OWED
from retention.rules.vocabulary import RequestStatus

DESK = (Role.PRIVACY,)
REQUEST_WARNING, RECEIPT_WARNING = timedelta(days=7), timedelta(days=4)


def _arrivals(person: Actor, now: datetime) -> QuerySet[Any]:
    """Requests from intake that nobody has taken up."""
    new = PrivacyRequest.objects.filter(folders_open_to(person), status=RequestStatus.OPEN, verified_at=None)
    return with_occasion(new.filter(opened_by__roles__contains=[Role.INTAKE]).exclude(opened_by=person))


def _requests(person: Actor, now: datetime) -> QuerySet[Any]:
    """A privacy request gives one notice as its deadline nears, and another once it has passed."""
    unfinished = PrivacyRequest.objects.exclude(status__in=[RequestStatus.DONE, RequestStatus.REJECTED])
    near = unfinished.filter(folders_open_to(person), due_at__lte=now + REQUEST_WARNING)
    return with_occasion(near, F("due_at"), Q(due_at__lte=now))


def _receipts(person: Actor, now: datetime) -> QuerySet[Any]:
    """Likewise for the day by which its receipt must be confirmed."""
    near = PrivacyRequest.objects.filter(
        RECEIPT_OWED, folders_open_to(person), acknowledge_by__lte=now + RECEIPT_WARNING
    )
    return with_occasion(near, Value("receipt"), Q(acknowledge_by__lte=now))


def _holders(person: Actor, now: datetime) -> QuerySet[Any]:
    """One notice each time that a holder falls behind."""
    oldest = copies.waiting().filter(copy__holder=OuterRef("pk")).order_by("pk").values("pk")[:1]
    stuck = copies.stuck_holders().annotate(oldest=Subquery(oldest))
    return with_occasion(stuck.none() if person.workflows else stuck, F("oldest"))


def _journal(person: Actor, now: datetime) -> QuerySet[Any]:
    failed = integrity.failed_check()
    return with_occasion(failed.none() if person.workflows else failed)


TOPICS = [
    Topic(Kind.REQUEST, DESK, _arrivals, "privacy-request", detail="It has come from intake."),
    Topic(Kind.REQUEST, DESK, _requests, "privacy-request"),
    Topic(Kind.REQUEST, DESK, _receipts, "request-replies", detail="Its receipt has yet to be confirmed."),
    Topic(Kind.HOLDER, DESK, _holders, "holders", None),
    Topic(Kind.JOURNAL, DESK, _journal, "journal-checks", None),
]
