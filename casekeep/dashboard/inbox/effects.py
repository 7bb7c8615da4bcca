"""Writes that a person must look into."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Case, Expression, Q, QuerySet, When

from casekeep.dashboard.inbox.links import link
from casekeep.dashboard.inbox.section import Item, Section, Tier
from cases.models import Attempt
from cases.queries.ownership import falls_to
from cases.rules.vocabulary import AttemptStatus, Basis, Kind
from core.models import Actor
from core.web.display.values import label
from reconciliation.queries.workbench import READ_BACK, overdue, with_looks, with_status
from reconciliation.views import looks
from retention.queries.access import Readings, case_folders_open_to

UNVERIFIED_AFTER = timedelta(hours=1)
_UNATTENDED_BASES = [Basis.WORKER, Basis.CALLBACK]


class _AttemptSection(Section[Attempt]):
    button, route = "Reconcile", "reconcile"
    since_field, revision_field, to_money, state_fields = "dispatched_at", "revision", "", ("status",)
    kept = True

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Attempt]:
        rows = with_looks(super().for_person(person, now))
        return rows.filter(~READ_BACK | falls_to(person, now)).select_related("revision")

    def rank(self) -> Expression:
        return Case(When(imported=True, then=1), When(status=AttemptStatus.DISPUTED, then=-1), default=0)

    def tiers(self, horizon: datetime) -> list[Tier]:
        """Live attempts come before imported ones, and disputed attempts before the rest."""
        tiers = super().tiers(horizon)
        if not self.deadlines_first:
            return tiers
        live, disputed = Q(imported=False), Q(status=AttemptStatus.DISPUTED)
        return [
            Tier(live & disputed, ("case__deadline", *self.queue), indexed=False),
            *(each.narrowed(live & ~disputed) for each in tiers),
            Tier(~live, self.queue),
        ]

    def records(self, row: Attempt) -> list[UUID]:
        return [row.revision.record_id]

    def status(self, row: Attempt) -> str:
        return self.case_badge

    def item(self, row: Attempt, readings: Readings, now: datetime) -> Item:
        revision = row.revision
        return Item(
            id=row.pk,
            case=row.case,
            what=label(revision.action),
            about=readings.text(revision.record_id, "subject"),
            amount=row.amount,
            currency=row.currency,
            status=self.status(row),
            notes=list(_notes(row, now)),
            since=row.dispatched_at,
            button=self.button,
            url=link(self.route, row.pk),
        )


class UnknownEffects(_AttemptSection):
    key, title, case_badge, tone = "unknown", "Unknown outcomes", "Needs reconciling", "bad"
    kind = "unknown_effect"
    description = "Each may or may not have happened. Look at the destination, and say what is there."
    queue = ("status", "send_by")

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        unknown = with_status(AttemptStatus.UNKNOWN, now) & (~READ_BACK | overdue(now))
        # Redundant, but PostgreSQL needs this condition to use the partial index.
        statuses = [AttemptStatus.DISPUTED, AttemptStatus.IN_FLIGHT, AttemptStatus.UNKNOWN]
        return Attempt.objects.filter(unknown | Q(status=AttemptStatus.DISPUTED), status__in=statuses, kind=Kind.WRITE)

    def status(self, row: Attempt) -> str:
        return "Disputed" if row.status == AttemptStatus.DISPUTED else "Outcome unknown"


class UnverifiedEffects(_AttemptSection):
    key, title, case_badge, tone = "unverified", "Unverified effects", "Not verified", "warn"
    kind = "unverified_effect"
    description = "The destination accepted these, and nobody has seen that they happened."
    button = "Verify"
    queue = ("changed_at",)

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        accepts = "revision__destination__accepts"
        needs_a_person = Q(**{f"{accepts}__isnull": False}) & ~Q(**{f"{accepts}__overlap": _UNATTENDED_BASES})
        neglected = Q(changed_at__lte=now - UNVERIFIED_AFTER) | Q(overdue_at__isnull=False) | needs_a_person
        due = (READ_BACK & overdue(now)) | (~READ_BACK & neglected)
        return Attempt.objects.filter(due, status=AttemptStatus.ACKNOWLEDGED, imported=False)


class PossibleDuplicates(_AttemptSection):
    key, title, case_badge, tone = "duplicates", "Possible duplicates", "Possible duplicate", "warn"
    kind = "duplicate"
    description = "Each repeats a write that may already have happened."
    button, route = "Check", "dismiss-duplicate"
    queue = ("dispatched_at",)

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        return Attempt.objects.filter(possible_duplicate=True)


class UnapprovedEffects(_AttemptSection):
    key, title, case_badge, tone = "unapproved", "Unapproved effects", "Not authorised", "bad"
    kind = "unapproved_effect"
    description = "Someone else did each by hand, and no approval covered it."
    button, route = "Look into it", "check-unapproved"
    queue = ("dispatched_at",)
    deadlines_first = False

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        return Attempt.objects.filter(unapproved=True, unapproved_checked_at=None)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Attempt]:
        rows = self.waiting(now).filter(case_folders_open_to(person, "case__folder")).exclude(sender=person)
        return rows.select_related("case", "revision__destination")


def _notes(attempt: Attempt, now: datetime) -> Iterator[str]:
    destination = attempt.revision.destination
    if attempt.imported:
        yield "Imported history"
        return
    if attempt.manual:
        yield f"Done by hand in {destination.name}"
        return
    yield f"Sent to {destination.name}{' (simulated)' if destination.synthetic else ''}"
    if destination.reads_back:
        yield looks.looks_summary(attempt)
        if trouble := looks.connector_problem(attempt, now):
            yield trouble
