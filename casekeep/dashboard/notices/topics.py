"""For each kind of notice, what waits and who can act on it."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

from django.db.models import F, Q, QuerySet

from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.conflicts import Conflicts
from casekeep.dashboard.inbox.discussion import Questions
from casekeep.dashboard.inbox.effects import UnknownEffects, UnverifiedEffects
from casekeep.dashboard.inbox.reviews import OverdueReviews
from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.todos import BlockedCases
from casekeep.dashboard.notices import privacy
from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.service_levels import level_topics
from casekeep.dashboard.notices.topic import Topic, with_occasion
from cases.models import Escalation, Handoff
from cases.models.handoffs import Absence
from cases.queries import comments, questions
from cases.queries.ownership import falls_to
from cases.rules.vocabulary import AttemptStatus, CaseStatus, HandoffStatus
from core.models import Actor
from core.rules.roles import REVIEWERS, Role
from retention.queries.access import folders_open_to

ROLES = (Role.REVIEWER, Role.PRIVACY, Role.MANAGER)
ASSIGNMENT_IS_NEWS_FOR = timedelta(days=30)


def _any(section: AnySection) -> Callable[[datetime], bool]:
    return lambda now: section.waiting(now).exists()


def _approvals(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(
        Approvals().for_person(person, now).order_by("since").annotate(proposal=F("revision__proposal"))
    )


def _blocked_cases(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(BlockedCases().for_person(person, now).order_by("since"))


def _effects(section: AnySection) -> Callable[[Actor, datetime], QuerySet[Any]]:
    disputed = Q(status=AttemptStatus.DISPUTED)
    return lambda person, now: with_occasion(
        section.for_person(person, now).filter(imported=False).order_by(*section.queue), disputed
    )


def _conflicts(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(Conflicts().for_person(person, now).order_by("raised_at"))


def _reviews(person: Actor, now: datetime) -> QuerySet[Any]:
    """Every reviewer's inbox lists it, but only those who look after it are told. Each review date is told once."""
    overdue = OverdueReviews().for_person(person, now).filter(falls_to(person, now, "pk"))
    return with_occasion(overdue.order_by("next_review_at"), F("next_review_at"))


def _handoffs(person: Actor, now: datetime) -> QuerySet[Any]:
    offers = Handoff.objects.filter(status=HandoffStatus.OFFERED, to=person, case__status=CaseStatus.OPEN)
    return with_occasion(offers.filter(folders_open_to(person, "case__folder")).select_related("case"))


def _assignments(person: Actor, now: datetime) -> QuerySet[Any]:
    given = Handoff.objects.filter(
        status=HandoffStatus.ASSIGNED, to=person, offered_at__gt=now - ASSIGNMENT_IS_NEWS_FOR
    )
    still_theirs = given.filter(
        folders_open_to(person, "case__folder"), case__owner=person, case__status=CaseStatus.OPEN
    )
    return with_occasion(still_theirs.exclude(offered_by=person).select_related("case").order_by("case__number"))


def _covers(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(Absence.objects.filter(cover=person, ends_at__gt=now).select_related("person"))


def _questions(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(Questions().for_person(person, now))


def _answers(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(questions.lately_answered(person, now))


def _mentions(person: Actor, now: datetime) -> QuerySet[Any]:
    return with_occasion(comments.mentions_of(person, now))


def _escalations(person: Actor, now: datetime) -> QuerySet[Any]:
    active = Escalation.objects.filter(ended_at=None, case__status=CaseStatus.OPEN)
    return with_occasion(active.filter(folders_open_to(person, "case__folder")).select_related("case"))


TOPICS = [
    Topic(Kind.APPROVAL, REVIEWERS, _approvals, "review-proposal", "proposal"),
    Topic(Kind.EFFECT, REVIEWERS, _effects(UnknownEffects()), "reconcile", any_waiting=_any(UnknownEffects())),
    Topic(Kind.EFFECT, REVIEWERS, _effects(UnverifiedEffects()), "reconcile", any_waiting=_any(UnverifiedEffects())),
    Topic(Kind.CONFLICT, REVIEWERS, _conflicts, "decide-conflict", any_waiting=_any(Conflicts())),
    Topic(Kind.REVIEW, REVIEWERS, _reviews, "case", any_waiting=_any(OverdueReviews())),
    Topic(Kind.HANDOFF, REVIEWERS, _handoffs, "handoff"),
    Topic(Kind.ESCALATION, REVIEWERS, _escalations, "case", "case_id"),
    Topic(Kind.ESCALATION, REVIEWERS, _blocked_cases, "case", "case_id"),
    *privacy.TOPICS,
    Topic(Kind.QUESTION, REVIEWERS, _questions, "answer-question", any_waiting=_any(Questions())),
    Topic(Kind.ANSWER, REVIEWERS, _answers, "case-discussion", "case_id"),
    Topic(Kind.MENTION, ROLES, _mentions, "case-discussion", "case_id"),
    Topic(Kind.ASSIGNED, REVIEWERS, _assignments, "handoff"),
    Topic(Kind.COVER, REVIEWERS, _covers, "team", None),
    *level_topics(),
]
TOPICS_BY_KIND = {kind: found for kind in Kind if (found := [topic for topic in TOPICS if topic.kind == kind])}


def kinds_for(person: Actor) -> list[Kind]:
    kinds = list(dict.fromkeys(topic.kind for topic in TOPICS if person.has(*topic.roles)))
    return [*kinds, Kind.REPORT, Kind.ALERT] if person.has(Role.MANAGER) else kinds
