"""Objections to particular purposes. One that names none is a restriction."""

from django.db.models import Q, QuerySet

from core.models import Actor
from retention.models import Copy, PrivacyRequest, Record, RetentionClass
from retention.queries.requests import about, in_force
from retention.rules.vocabulary import RequestKind


def objections_in_force() -> QuerySet[PrivacyRequest]:
    return in_force().filter(kind=RequestKind.OBJECTION).exclude(purposes=[])


def holders_not_told(request: PrivacyRequest, records: QuerySet[Record]) -> list[str]:
    """Those with a copy of one of these records that keeps some other purpose, and so gets no notice."""
    still_used = records.filter(Q(purposes=[]) | ~Q(purposes__contained_by=request.purposes))
    copies = Copy.objects.filter(record__in=still_used.values("pk"))
    return list(copies.order_by("holder").values_list("holder", flat=True).distinct())


def unused_purposes(request: PrivacyRequest) -> list[str]:
    """Those of an objection that no reader, no class and none of the person's records has. They may be misspelt."""
    holders = (Actor.objects.all(), RetentionClass.objects.all(), about(request.subjects))
    return [
        purpose
        for purpose in request.purposes
        if not any(rows.filter(purposes__contains=[purpose]).exists() for rows in holders)
    ]
