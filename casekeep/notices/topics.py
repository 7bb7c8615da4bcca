"""For each kind of notice, what waits and who can act on it."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import BooleanField, Exists, ExpressionWrapper, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Concat
from django.urls import reverse

from casekeep.inbox.approvals import Approvals
from casekeep.inbox.effects import UnknownEffects, UnverifiedEffects
from casekeep.inbox.section import AnySection
from casekeep.notices.kinds import Kind
from casekeep.notices.models import Notice
from cases.models import Escalation, Handoff
from cases.rules.vocabulary import AttemptStatus, CaseStatus, HandoffStatus
from core.models import Actor
from core.rules.roles import Role
from retention.models import PrivacyRequest
from retention.queries.access import folders_open_to
from retention.rules.vocabulary import RequestStatus

REQUEST_WARNING = timedelta(days=7)


@dataclass(frozen=True)
class Topic:
    kind: Kind
    role: Role
    # What waits for a person, each row with its `occasion`.
    rows: Callable[[Actor, datetime], QuerySet[Any]]
    route: str
    # The row's attribute that the route takes.
    argument: str = "pk"

    def untold(self, person: Actor, now: datetime) -> QuerySet[Any]:
        told = Notice.objects.filter(person=person, kind=self.kind, occasion=OuterRef("occasion"))
        return self.rows(person, now).filter(~Exists(told))

    def notice(self, row: Any, person: Actor, now: datetime) -> Notice:
        title, path = str(getattr(row, "case", row)), reverse(self.route, args=[getattr(row, self.argument)])
        return Notice(person=person, kind=self.kind, occasion=row.occasion, title=title, path=path, raised_at=now)


def _once_for_each(rows: QuerySet[Any], *parts: F | Q) -> QuerySet[Any]:
    """A row is news again when one of `parts` changes."""
    values = [ExpressionWrapper(part, BooleanField()) if isinstance(part, Q) else part for part in parts]
    pieces = [piece for value in values for piece in (Value("/"), Cast(value, TextField()))]
    own = Cast("pk", TextField())
    found: QuerySet[Any] = rows.annotate(occasion=Concat(own, *pieces, output_field=TextField()) if pieces else own)
    return found


def _approvals(person: Actor, now: datetime) -> QuerySet[Any]:
    return _once_for_each(Approvals().for_person(person, now).order_by("review_at"), F("current"), F("review_at"))


def _effects(section: AnySection) -> Callable[[Actor, datetime], QuerySet[Any]]:
    disputed = Q(status=AttemptStatus.DISPUTED)
    return lambda person, now: _once_for_each(
        section.for_person(person, now).filter(imported=False).order_by(*section.queue), disputed
    )


def _handoffs(person: Actor, now: datetime) -> QuerySet[Any]:
    offers = Handoff.objects.filter(status=HandoffStatus.OFFERED, to=person, case__status=CaseStatus.OPEN)
    return _once_for_each(offers.filter(folders_open_to(person, "case__folder")).select_related("case"))


def _escalations(person: Actor, now: datetime) -> QuerySet[Any]:
    standing = Escalation.objects.filter(ended_at=None, case__status=CaseStatus.OPEN)
    return _once_for_each(standing.filter(folders_open_to(person, "case__folder")).select_related("case"))


def _requests(person: Actor, now: datetime) -> QuerySet[Any]:
    """Once when its date draws near, and once when it has passed."""
    unfinished = PrivacyRequest.objects.exclude(status__in=[RequestStatus.DONE, RequestStatus.REJECTED])
    near = unfinished.filter(folders_open_to(person), due_at__lte=now + REQUEST_WARNING)
    return _once_for_each(near, F("due_at"), Q(due_at__lte=now))


TOPICS = [
    Topic(Kind.APPROVAL, Role.REVIEWER, _approvals, "review-proposal"),
    Topic(Kind.EFFECT, Role.REVIEWER, _effects(UnknownEffects()), "reconcile"),
    Topic(Kind.EFFECT, Role.REVIEWER, _effects(UnverifiedEffects()), "reconcile"),
    Topic(Kind.HANDOFF, Role.REVIEWER, _handoffs, "handoff"),
    Topic(Kind.ESCALATION, Role.REVIEWER, _escalations, "case", "case_id"),
    Topic(Kind.REQUEST, Role.PRIVACY, _requests, "privacy-request"),
]
ROLES = tuple(dict.fromkeys(topic.role for topic in TOPICS))


def kinds_for(person: Actor) -> list[Kind]:
    return list(dict.fromkeys(topic.kind for topic in TOPICS if person.has(topic.role)))
