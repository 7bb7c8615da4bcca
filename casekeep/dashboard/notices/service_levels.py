"""The topics of service levels: one warning before an item is due, and one escalation after."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import F, Q, QuerySet, Value

from casekeep.dashboard.inbox.section import AnySection
from casekeep.dashboard.inbox.sections import SECTIONS
from casekeep.dashboard.notices.kinds import Kind
from casekeep.dashboard.notices.topic import DIGEST_EVERY, Topic, with_occasion
from casekeep.dashboard.team import queries
from casekeep.dashboard.team.kinds import KINDS
from casekeep.dashboard.team.models import ServiceLevel
from cases.queries.ownership import away
from core.models import Actor
from core.rules.roles import Role
from retention.queries.access import folders_open_to


def level_topics() -> Iterator[Topic]:
    for section in SECTIONS:
        if section.key in KINDS:
            topic = partial(
                Topic,
                route="case",
                argument="case_id" if section.to_case else "pk",
                any_waiting=partial(_any_warned, section),
            )
            yield topic(
                Kind.DUE_SOON, (Role.REVIEWER,), partial(_due_soon, section), pressing=lambda now: Q(warn_at__lte=now)
            )
            yield topic(Kind.LATE, (Role.REVIEWER, Role.MANAGER), partial(_late, section))


def _any_warned(section: AnySection, now: datetime) -> bool:
    has_level = ServiceLevel.objects.filter(kind=section.key).exists()
    return has_level and _timed(section, section.waiting(now)).filter(warn_at__lte=now).exists()


def _due_soon(section: AnySection, person: Actor, now: datetime) -> QuerySet[Any]:
    """For those who can do the work. A warning that would fall before the next digest goes early, in this one."""
    return _timed(section, section.for_person(person, now)).filter(
        warn_at__lte=now + DIGEST_EVERY, level_due_at__gt=now
    )


def _late(section: AnySection, person: Actor, now: datetime) -> QuerySet[Any]:
    """For the case's managers, and for whoever the level names or covers for them."""
    rows = section.waiting(now).filter(folders_open_to(person, f"{section.to_case}folder"))
    if not person.has(Role.MANAGER):
        named = rows.alias(named=queries.escalates_to(section.key, f"{section.to_case}workflow"))
        rows = named.filter(Q(named=person.pk) | Q(named__in=away(now).filter(cover=person).values("person")))
    return _timed(section, rows.select_related("case") if section.to_case else rows).filter(level_due_at__lte=now)


def _timed(section: AnySection, rows: QuerySet[Any]) -> QuerySet[Any]:
    """The occasion leaves out the due time, so that changing a level tells nobody twice."""
    paths = section.key, section.since_field, f"{section.to_case}workflow"
    timed = rows.alias(warn_at=queries.warn_at(*paths), level_due_at=queries.due_at(*paths))
    return with_occasion(timed.order_by(section.since_field), Value(section.key), F(section.since_field))
