"""Writes that a person must look into."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet
from django.urls import reverse

from casekeep.inbox.section import SOONEST_DEADLINE, Item, Section
from cases.models import Attempt
from cases.rules.vocabulary import AttemptStatus, Kind
from core.display.values import label
from core.models import Actor
from retention.queries.access import Readings, folders_open_to

UNVERIFIED_AFTER = timedelta(hours=1)


class _Attempts(Section[Attempt]):
    verb, route = "Reconcile", "reconcile"

    def for_person(self, person: Actor, now: datetime) -> QuerySet[Attempt]:
        """Live work before imported history, and a dispute before a silence."""
        return (
            self.waiting(now)
            .filter(folders_open_to(person, "case__folder"))
            .select_related("case", "revision")
            .alias(undisputed=~Q(status=AttemptStatus.DISPUTED))
            .order_by("imported", "undisputed", SOONEST_DEADLINE, "send_by", "pk")
        )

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
            notes=["Imported history" if row.imported else f"Sent to {revision.destination_id}"],
            since=row.dispatched_at,
            verb=self.verb,
            url=reverse(self.route, args=[row.pk]),
        )


class UnknownEffects(_Attempts):
    key, title, flag, tone = "unknown", "Unknown effects", "Needs reconciling", "bad"
    advice = "Each may or may not have happened. Look at the destination, and say what is there."

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        silent = Q(status=AttemptStatus.IN_FLIGHT, send_by__lte=now)
        in_doubt = Q(status__in=[AttemptStatus.UNKNOWN, AttemptStatus.DISPUTED])
        return Attempt.objects.filter(in_doubt | silent, kind=Kind.WRITE)

    def status(self, row: Attempt) -> str:
        return "Disputed" if row.status == AttemptStatus.DISPUTED else "Outcome unknown"


class UnverifiedEffects(_Attempts):
    key, title, flag, tone = "unverified", "Unverified effects", "Unverified", "warn"
    advice = "The destination accepted these over an hour ago, and nobody has seen that they happened."
    verb = "Verify"

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        long_ago = now - UNVERIFIED_AFTER
        return Attempt.objects.filter(status=AttemptStatus.ACKNOWLEDGED, imported=False, changed_at__lte=long_ago)


class PossibleDuplicates(_Attempts):
    key, title, flag, tone = "duplicates", "Possible duplicates", "Possible duplicate", "warn"
    advice = "Each repeats a write that may already have happened."
    verb, route = "Check", "dismiss-duplicate"

    def waiting(self, now: datetime) -> QuerySet[Attempt]:
        return Attempt.objects.filter(possible_duplicate=True)
