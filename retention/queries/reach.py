"""What a change to one record would reach."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from core.models import Actor
from retention.models import Folder, Record
from retention.queries.access import folders_open_to
from retention.rules.vocabulary import REASON

CASES_NAMED = 20


@dataclass(frozen=True)
class Reach:
    records: int
    # How many open cases would have to refresh, and the first of those that this reader is entitled to.
    open_cases: int
    named: list[UUID]

    @property
    def unnamed(self) -> int:
        return self.open_cases - len(self.named)


def reach(record: Record, others: QuerySet[Record], by: Actor) -> Reach:
    others = others.filter(destroyed_at=None).exclude(kind=REASON).exclude(pk=record.pk)
    cases = Folder.objects.filter(Q(pk__in=others.values("folder")) | Q(pk=record.folder_id))
    cases = cases.filter(kind="case", closed_at=None)
    entitled = Record.objects.filter(folders_open_to(by), folder__in=cases).values_list("folder", flat=True)
    return Reach(others.count(), cases.count(), list(entitled.order_by("folder").distinct()[:CASES_NAMED]))
