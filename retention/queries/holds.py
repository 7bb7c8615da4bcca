"""What placing or releasing a hold would do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet

from retention.models import Hold, PrivacyRequest, Record
from retention.queries.obstacles import covered_by
from retention.queries.subjects import covered_by_keys


@dataclass(frozen=True)
class HoldReach:
    records: int
    cases: int
    # How many are due to be destroyed and have no other hold on them. The hold's own reason can be one.
    due: int
    # How many unfinished erasure requests want some of those.
    erasures: int


def reach_of_new(*, case: UUID | None, subject_keys: Sequence[str], code: str | None, now: datetime) -> HoldReach:
    if case:
        covered = Q(folder=case)
    elif code:
        covered = Q(retention_class=code)
    else:
        covered = Q(subjects__overlap=covered_by_keys(subject_keys))
    return _reach(Record.objects.filter(covered), Hold.objects.all(), now)


def reach_of(hold: Hold, now: datetime) -> HoldReach:
    covered = Record.objects.filter(covered_by(Hold.objects.filter(pk=hold.pk)))
    return _reach(covered, Hold.objects.exclude(pk=hold.pk), now)


def _reach(covered: QuerySet[Record], others: QuerySet[Hold], now: datetime) -> HoldReach:
    kept = covered.filter(destroyed_at=None)
    to_destroy = kept.filter(Q(pending_disposal__isnull=False) | Q(expires_at__lte=now))
    due = to_destroy.exclude(covered_by(others.filter(released_at=None)))
    return HoldReach(
        records=kept.exclude(folder__kind="hold").count(),
        cases=kept.filter(folder__kind="case").values("folder").distinct().count(),
        due=due.count(),
        erasures=PrivacyRequest.objects.filter(pending_disposals__record__in=due).distinct().count(),
    )
