"""Finding audits, and who may do them."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField
from django.db.models.fields.json import KT
from django.db.models.functions import Cast

from casekeep.dashboard.audits.models import Audit
from cases.queries.cases import NO_SUCH_CASE
from core.errors import NotFound
from core.models import Actor, Event
from core.rules.roles import Role
from retention.queries.access import folders_open_to

# After this, another reviewer may take over an audit that was started and left.
CLAIM_LASTS = timedelta(days=2)


def waiting() -> QuerySet[Audit]:
    return Audit.objects.filter(finished_at=None, withdrawn_at=None)


def visible_to(person: Actor) -> QuerySet[Audit]:
    return Audit.objects.filter(folders_open_to(person, "case__folder"))


def load(audit_id: UUID, by: Actor) -> Audit:
    audit = visible_to(by).select_related("case__folder", "reviewer").filter(pk=audit_id).first()
    if audit is None:
        raise NotFound(NO_SUCH_CASE)
    return audit


def independent(person: Actor) -> QuerySet[Audit]:
    """The waiting audits of cases that this person may read and had no part in."""
    readable = waiting().filter(folders_open_to(person, "case__folder"))
    return readable.filter(~_had_a_part(person.pk, person.name)).exclude(case__owner=person)


def _had_a_part(person: UUID | OuterRef, name: str | OuterRef) -> Exists:
    """Whether the person once owned the audit's case, or they or an agent of theirs acted on it."""
    events = Event.objects.annotate(former_owner=Cast(KT("data__former_owner"), TextField())).filter(
        stream=OuterRef("case")
    )
    acted = (Q(actor=person) | Q(actor__operator=person)) & ~Q(type__startswith="audit.")
    return Exists(events.filter(acted | Q(former_owner=name)))


def open_to(person: Actor, now: datetime) -> QuerySet[Audit]:
    free = Q(reviewer=None) | Q(reviewer__is_active=False) | Q(started_at__lte=now - CLAIM_LASTS)
    # Whoever has had a part in the case since they started its audit can no longer finish it.
    free |= Q(case__owner=F("reviewer")) | Q(_had_a_part(OuterRef("reviewer"), OuterRef("reviewer__name")))
    return independent(person).filter(free | Q(reviewer=person))


def with_a_possible_reviewer(sample_id: UUID) -> set[UUID]:
    reviewers = Actor.objects.filter(is_active=True, roles__contains=[Role.REVIEWER])
    return {id for each in reviewers for id in independent(each).filter(sample=sample_id).values_list("pk", flat=True)}
