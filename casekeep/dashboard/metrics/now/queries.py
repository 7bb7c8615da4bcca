"""The present state of the cases that one manager may read, in a number of queries that does not depend on it."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, F, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import ExtractHour
from django.utils import timezone

from casekeep.dashboard.inbox import queue
from casekeep.dashboard.inbox.approvals import Approvals
from casekeep.dashboard.inbox.filters import Filters
from casekeep.dashboard.metrics.bars import Total
from casekeep.dashboard.metrics.now.backlog import Backlog, load_backlog
from casekeep.dashboard.metrics.observations import DECISIONS
from casekeep.dashboard.metrics.periods import midnight
from casekeep.dashboard.spot_checks import queries as spot_checks
from cases.models import Attempt, Case
from cases.models.handoffs import Absence
from cases.queries.ownership import active_reviewers, away
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind
from core.db import clock
from core.models import Actor, Event
from core.rules.roles import Role
from reconciliation.queries.workbench import with_status
from retention.queries.access import Reader, case_folders_open_to


@dataclass
class Person:
    """A reviewer's day."""

    name: str
    decisions: int = 0
    decided_at: datetime | None = None
    reviewing: list[queue.Entry] = field(default_factory=list)
    absence: Absence | None = None


class Now:
    def __init__(self, by: Actor, workflow: str = "") -> None:
        by.require(Role.MANAGER)
        self.by, self.workflow, self.at = by, workflow, clock.now()
        self.cases = Case.objects.filter(case_folders_open_to(by), Q(workflow=workflow) if workflow else Q())

    def items(self, **filters: Any) -> queue.Queue:
        """What waits in anybody's inbox."""
        asked = {name: value for name, value in {"workflow": self.workflow, **filters}.items() if value}
        return queue.Queue(Reader(self.by, self.at), Filters(**asked), everyone=True)

    @cached_property
    def backlog(self) -> Backlog:
        return load_backlog(Reader(self.by, self.at), self.workflow)

    @property
    def longest_wait(self) -> timedelta | None:
        return self.at - self.backlog.oldest[0].since if self.backlog.oldest else None

    @property
    def awaiting_approval(self) -> dict[str, Total]:
        """By currency."""
        approvals = (each for each in self.backlog.groups if each.kind == Approvals.kind)
        return {each.currency: Total(each.waiting, each.amount) for each in approvals if each.amount}

    def unknown_writes(self) -> QuerySet[Attempt]:
        """Unlike the inbox, this includes those that a connector is still looking for, and no imported history."""
        # The list of statuses is redundant, but PostgreSQL needs it to use the partial index.
        return Attempt.objects.filter(
            with_status(AttemptStatus.UNKNOWN, self.at) | Q(status=AttemptStatus.DISPUTED),
            status__in=[AttemptStatus.DISPUTED, AttemptStatus.IN_FLIGHT, AttemptStatus.UNKNOWN],
            kind=Kind.WRITE,
            imported=False,
        ).filter(
            case_folders_open_to(self.by, "case__folder"), Q(case__workflow=self.workflow) if self.workflow else Q()
        )

    @cached_property
    def unknown(self) -> dict[str, Total]:
        """By currency."""
        rows = self.unknown_writes().exclude(amount=None).values_list("currency").annotate(Count("pk"), Sum("amount"))
        return {currency: Total(count, amount) for currency, count, amount in rows.order_by("currency")}

    def unstaffed_checks(self) -> dict[str, Any]:
        """The `count` of spot checks that no reviewer may do, and when the `first` was drawn."""
        checks = spot_checks.open_to_nobody(spot_checks.waiting().filter(case__in=self.cases))
        return checks.aggregate(count=Count("*"), first=Min("drawn_at"))

    @property
    def day_began(self) -> datetime:
        return midnight(timezone.localdate(self.at))

    def decisions(self) -> QuerySet[Any]:
        """The events of today's decisions by people, each with its `hour`."""
        verified = Q(type="attempt.verified", data__basis="person")
        events = Event.objects.filter(Q(type__in=DECISIONS) | verified, at__gte=self.day_began, actor__is_agent=False)
        return events.filter(stream__in=self.cases.values("pk")).annotate(hour=ExtractHour("at"))

    @cached_property
    def decisions_by_hour(self) -> list[dict[str, Any]]:
        """A row for each person and hour."""
        return list(self.decisions().values("hour", name=F("actor__name")).annotate(count=Count("*"), last=Max("at")))

    def people(self) -> list[Person]:
        """Those who are reviewing an item, then those who have decided something today, then those who are away."""
        people: dict[str, Person] = {}

        def person(name: str) -> Person:
            return people.setdefault(name, Person(name))

        for row in sorted(self.decisions_by_hour, key=lambda row: row["last"]):
            person(row["name"]).decisions += row["count"]
            person(row["name"]).decided_at = row["last"]
        for entry, claim in queue.claims_on(self._claimed(), self.at).items():
            person(claim.person.name).reviewing.append(entry)
        for absence in away(self.at).filter(person__in=self._reviewers()).select_related("person", "cover"):
            person(absence.person.name).absence = absence
        return sorted(people.values(), key=lambda each: (not each.reviewing, -each.decisions, each.name))

    def held_by_agents(self) -> QuerySet[Case]:
        holder = Q(lease_holder__is_agent=True, lease_holder__is_active=True)
        return self.cases.filter(holder, status=CaseStatus.OPEN, lease_expires_at__gt=self.at)

    def agents(self) -> dict[str, int]:
        """How many cases each is working on."""
        rows = self.held_by_agents().values_list("lease_holder__name").annotate(held=Count("*"))
        return dict(rows.order_by("-held", "lease_holder__name"))

    def cases_by_id(self, ids: list[UUID]) -> dict[UUID, Case]:
        return {case.pk: case for case in self.cases.filter(pk__any=ids).select_related("owner")}

    def _claimed(self) -> list[queue.Entry]:
        claims = queue.live_claims(self.at).values_list("kind").annotate(items=ArrayAgg("item", distinct=True))
        entries = [entry for kind, ids in claims for entry in self.items(kind=kind).with_ids(ids)]
        return sorted(entries, key=lambda each: (each.since, each.pk))

    def _reviewers(self) -> QuerySet[Actor]:
        workflows = [self.workflow] if self.workflow else self.by.workflows
        return active_reviewers().filter(Q(workflows=[]) | Q(workflows__overlap=workflows) if workflows else Q())
