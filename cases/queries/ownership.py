"""Who looks after a case, and to whom it could go."""

from dataclasses import dataclass

from django.db.models import QuerySet

from cases.models import Case, Escalation, Handoff
from cases.queries import cases
from cases.queries.standing import can_review
from cases.rules.vocabulary import CaseStatus, HandoffStatus
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import folders_open_to


@dataclass(frozen=True)
class Ownership:
    """As one person finds it."""

    offer: Handoff | None = None
    escalations: tuple[Escalation, ...] = ()
    may_offer: bool = False
    may_take_on: bool = False


def ownership_of(case: Case, by: Actor) -> Ownership:
    if case.status != CaseStatus.OPEN:
        return Ownership()
    offer = handoffs_open_to(by).filter(case=case, status=HandoffStatus.OFFERED).first()
    escalations = tuple(case.escalations.filter(ended_at=None).order_by("at"))
    reviews, unowned = can_review(by, case), not can_review(case.owner, case)
    return Ownership(
        offer=offer,
        escalations=escalations,
        may_offer=reviews and offer is None and (unowned or case.owner == by),
        may_take_on=reviews and (unowned or bool(escalations)),
    )


def handoffs_open_to(by: Actor) -> QuerySet[Handoff]:
    return Handoff.objects.filter(folders_open_to(by, "case__folder")).select_related("case", "offered_by", "to")


def offered_to(person: Actor) -> QuerySet[Handoff]:
    return handoffs_open_to(person).filter(to=person, status=HandoffStatus.OFFERED)


def offerable_by(owner: Actor) -> QuerySet[Case]:
    on_offer = Handoff.objects.filter(status=HandoffStatus.OFFERED).values("case")
    return cases.visible_to(owner).filter(owner=owner, status=CaseStatus.OPEN).exclude(pk__in=on_offer)


def colleagues_of(person: Actor) -> QuerySet[Actor]:
    reviewers = Actor.objects.filter(is_active=True, is_agent=False, roles__contains=[Role.REVIEWER])
    return reviewers.exclude(pk=person.pk).order_by("name")
