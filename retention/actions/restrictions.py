"""Restricting subjects, erasing them, and ending restrictions. A request and a restore's replay both do it here."""

from collections.abc import Sequence
from datetime import datetime

from core.db.transactions import lock_names
from retention.actions import destruction
from retention.actions.notices import notify_unrestricted
from retention.models import Record, Subject
from retention.queries.requests import restrictions_in_force
from retention.queries.subjects import with_similar
from retention.rules.vocabulary import Obstacle


def restrict(rows: Sequence[int], *, erasing: bool, at: datetime, now: datetime) -> None:
    """One write stops every record about them from being served. An erasure also ends their own restrictions."""
    living = Subject.objects.filter(pk__in=rows if erasing else with_similar(rows), erased_at=None)
    living.filter(restricted_at=None).update(restricted_at=at)
    if erasing:
        living.update(erased_at=at)
        release(rows, now=now)


def release(rows: Sequence[int], *, now: datetime) -> None:
    """Serve these subjects and similar ones again, except those that a restriction still covers."""
    family = with_similar(rows)
    others = restrictions_in_force().filter(subjects__overlap=family).values_list("subjects", flat=True)
    covered = with_similar([row for subjects in others for row in subjects])
    restricted = Subject.objects.filter(pk__in=family, erased_at=None).exclude(restricted_at=None)
    if freed := list(restricted.exclude(pk__in=covered).values_list("pk", flat=True)):
        lock_names([destruction.HOLD_LOCK])
        Subject.objects.filter(pk__in=freed, erased_at=None).update(restricted_at=None)
        destruction.end_obstacle(Obstacle.RESTRICTION)
        notify_unrestricted(Record.objects.filter(subjects__overlap=freed), now=now)
