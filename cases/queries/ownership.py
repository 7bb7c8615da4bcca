"""Who looks after a case, and to whom it could go."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Exists, Expression, F, OuterRef, Q, QuerySet

from cases.models import Case, Escalation, Handoff
from cases.models.handoffs import Absence
from cases.queries import cases
from cases.queries.case_state import can_review
from cases.rules.vocabulary import CaseStatus, HandoffStatus
from core.db import clock
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import case_folders_open_to


@dataclass(frozen=True)
class Ownership:
    """A case's open offer and escalations, and what one person may do about them."""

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
    return Handoff.objects.filter(case_folders_open_to(by, "case__folder")).select_related("case", "offered_by", "to")


def offered_to(person: Actor) -> QuerySet[Handoff]:
    return handoffs_open_to(person).filter(to=person, status=HandoffStatus.OFFERED)


def offerable_by(owner: Actor) -> QuerySet[Case]:
    on_offer = Handoff.objects.filter(status=HandoffStatus.OFFERED).values("case")
    return cases.visible_to(owner).filter(owner=owner, status=CaseStatus.OPEN).exclude(pk__in=on_offer)


def active_reviewers() -> QuerySet[Actor]:
    return Actor.objects.filter(is_active=True, is_agent=False, roles__contains=[Role.REVIEWER])


def limited_actors() -> QuerySet[Actor]:
    """All but those who can review every case."""
    return Actor.objects.exclude(is_active=True, roles__contains=[Role.REVIEWER], workflows=[], purposes=[])


def colleagues_of(person: Actor) -> QuerySet[Actor]:
    return active_reviewers().exclude(pk=person.pk).order_by("name")


def owner_can_review(case: str = "case") -> Exists:
    """`can_review` for the case's owner, as a filter. `case` is the path from the filtered row to its case."""
    return Exists(Case.objects.filter(_can_review("owner"), pk=OuterRef(case)))


def away(now: datetime | Expression) -> QuerySet[Absence]:
    return Absence.objects.filter(starts_at__lte=now, ends_at__gt=now)


def may_set_absence(person: Actor, by: Actor) -> bool:
    manages_all = not by.workflows or (bool(person.workflows) and set(person.workflows) <= set(by.workflows))
    return person == by or (by.has(Role.MANAGER) and manages_all)


def falls_to(person: Actor, now: datetime | Expression, case: str = "case") -> Q:
    """Matches the rows whose case this person looks after, if they may review it.

    That is its owner and, while the owner is away, their cover. With no owner or cover who can, it is every reviewer.
    A cover's own cover is never followed, so no chain or circle of absences can hide a case.
    """
    owner, absences = "owner" if case == "pk" else f"{case}__owner", away(now)
    others_here = Actor.objects.exclude(pk=person.pk).exclude(pk__in=absences.values("person"))
    covered_by_another = Case.objects.filter(
        _can_review("owner__absences__cover"),
        owner__absences__in=absences,
        owner__absences__cover__in=others_here,
        pk=OuterRef(case),
    )
    owner_is_away = Exists(absences.filter(person=OuterRef(owner)))
    return Q(**{owner: person}) | ~Q(owner_can_review(case)) | Q(owner_is_away, ~Exists(covered_by_another))


def looks_after(person: Actor, case: Case) -> bool:
    return case.owner == person or Case.objects.filter(falls_to(person, clock.in_query(), "pk"), pk=case.pk).exists()


def _can_review(person: str) -> Q:
    """`can_review` as a filter on cases. `person` is the path from the case to them."""

    def has(lookup: str, value: object) -> Q:
        return Q(**{f"{person}__{lookup}": value})

    any_purpose = has("purposes", []) | Q(folder__purposes=[]) | has("roles__contains", [Role.PRIVACY])
    return Q(
        has("workflows", []) | has("workflows__contains", [F("workflow_id")]),
        any_purpose | has("purposes__overlap", F("folder__purposes")),
        has("is_active", True),
        has("roles__contains", [Role.REVIEWER]),
    )
