"""Writes that a person must look into."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.urls import reverse

from casekeep.inbox.owners import falls_to
from casekeep.inbox.section import Item, Section
from cases.models import Attempt
from cases.rules.vocabulary import AttemptStatus, Kind
from core.display.values import label
from core.models import Actor
from reconciliation.queries.workbench import READ_BACK, overdue, with_looks, with_status
from reconciliation.views import looks
from retention.queries.access import Readings, folders_open_to

UNVERIFIED_AFTER = timedelta(hours=1)


class _Attempts(Section[Attempt]):
    verb, route = "Reconcile", "reconcile"

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Attempt]:
        return (
            with_looks(self.waiting(now))
            .filter(folders_open_to(person, "case__folder"), ~READ_BACK | falls_to(person))
            .select_related("case", "revision")
        )

    def tiers(self, rows: QuerySet[Attempt]) -> list[QuerySet[Attempt]]:
        """Live work before imported history, and a dispute before a silence."""
        if not self.minds_deadlines:
            return super().tiers(rows)
        live, disputed, order = rows.filter(imported=False), Q(status=AttemptStatus.DISPUTED), (*self.queue, "pk")
        return [
            live.filter(disputed).order_by("case__deadline", *order),
            *super().tiers(live.filter(~disputed)),
            rows.filter(imported=True).order_by(*order),
        ]

    def records(self, row: Attempt) -> list[UUID]:
        return [row.revision.record_id]

    def status(self, row: Attempt) -> str:
        return self.flag

    def item(self, row: Attempt, readings: Readings, now: datetime) -> Item:
        revision = row.revision
        return Item(
            id=row.pk,
            case=row.case,
            what=label(revision.action),
            about=readings.text(revision.record_id, "subject"),
            amount=revision.amount,
            currency=revision.currency,
            status=self.status(row),
            tone=self.tone,
            notes=list(_notes(row, now)),
            since=row.dispatched_at,
            verb=self.verb,
            url=reverse(self.route, args=[row.pk]),
        )


class UnknownEffects(_Attempts):
    key, title, flag, tone = "unknown", "Unknown effects", "Needs reconciling", "bad"
    advice = "Each may or may not have happened. Look at the destination, and say what is there."
    queue = ("status", "send_by")

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        unknown = with_status(AttemptStatus.UNKNOWN, now) & (~READ_BACK | overdue(now))
        # Said again, as the index needs it.
        statuses = [AttemptStatus.DISPUTED, AttemptStatus.IN_FLIGHT, AttemptStatus.UNKNOWN]
        return Attempt.objects.filter(unknown | Q(status=AttemptStatus.DISPUTED), status__in=statuses, kind=Kind.WRITE)

    def status(self, row: Attempt) -> str:
        return "Disputed" if row.status == AttemptStatus.DISPUTED else "Outcome unknown"


class UnverifiedEffects(_Attempts):
    key, title, flag, tone = "unverified", "Unverified effects", "Unverified", "warn"
    advice = "The destination accepted these some time ago, and nobody has seen that they happened."
    verb = "Verify"
    queue = ("changed_at",)

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        neglected = Q(changed_at__lte=now - UNVERIFIED_AFTER) | Q(overdue_at__isnull=False)
        due = (READ_BACK & overdue(now)) | (~READ_BACK & neglected)
        return Attempt.objects.filter(due, status=AttemptStatus.ACKNOWLEDGED, imported=False)


class PossibleDuplicates(_Attempts):
    key, title, flag, tone = "duplicates", "Possible duplicates", "Possible duplicate", "warn"
    advice = "Each repeats a write that may already have happened."
    verb, route = "Check", "dismiss-duplicate"
    queue = ("dispatched_at",)

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        return Attempt.objects.filter(possible_duplicate=True)


class UnapprovedEffects(_Attempts):
    key, title, flag, tone = "unapproved", "Unapproved effects", "Done without approval", "bad"
    advice = "Someone else did each by hand, and no approval covered it."
    verb, route = "Look into it", "check-unapproved"
    queue = ("dispatched_at",)
    minds_deadlines = False

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        return Attempt.objects.filter(unapproved=True, unapproved_checked_at=None)

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Attempt]:
        rows = self.waiting(now).filter(folders_open_to(person, "case__folder")).exclude(sender=person)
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
        yield looks.tried(attempt)
        if trouble := looks.trouble(attempt, now):
            yield trouble
