"""Following lineage: down to all that was derived from a record, and across to its other versions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.db.models import Q, QuerySet
from django.db.models.expressions import RawSQL

from core.db import prepared
from core.models import Actor
from retention.models import Folder, Record
from retention.queries.access import folders_open_to
from retention.rules.vocabulary import NEVER_STALE, REASON, Status

IMPACT_LIMIT = 10_000
CASES_NAMED = 20

# Each step is a lateral join, so that it goes by index whatever the planner guesses about the size of the walk.
_LINKS = """
WITH RECURSIVE links(id, child_id, parent_id, covers) AS (
    SELECT id, child_id, parent_id, covers FROM retention_edge WHERE child_id = ANY(%s::uuid[])
    UNION ALL
    SELECT step.id, links.child_id, step.parent_id, step.covers FROM links,
    LATERAL (SELECT * FROM retention_edge WHERE child_id = links.parent_id OFFSET 0) step
    WHERE links.covers
)
"""
_PARENTS = f"{_LINKS} SELECT parent_id FROM links"
_PARENT_IDS = f"{_LINKS} SELECT child_id, parent_id FROM links ORDER BY id"
_PARENT_IDS_AMONG = f"{_LINKS} SELECT child_id, parent_id FROM links WHERE parent_id = ANY(%s::uuid[]) ORDER BY id"
_FIRST_EXPIRIES = f"""{_LINKS}
SELECT child_id, min((SELECT expires_at FROM retention_record WHERE id = parent_id)) FROM links GROUP BY child_id
"""
_CHILDREN = """
WITH RECURSIVE reached(id) AS (
    SELECT child_id FROM retention_edge WHERE parent_id = ANY(%s::uuid[])
    UNION
    SELECT child_id FROM reached,
    LATERAL (SELECT child_id FROM retention_edge WHERE parent_id = reached.id AND covers OFFSET 0) step
)
SELECT id FROM reached
"""
_DESCENDANTS = """
WITH RECURSIVE reached(id) AS (
    SELECT child_id FROM retention_edge WHERE parent_id = ANY(%s::uuid[])
    UNION
    SELECT child_id FROM reached,
    LATERAL (SELECT child_id FROM retention_edge WHERE parent_id = reached.id OFFSET 0) step
)
SELECT id FROM reached
"""
_KIN = """
WITH RECURSIVE reached(id) AS (
    SELECT id FROM retention_record WHERE id = ANY(%s::uuid[]) OR folder_id = ANY(%s::uuid[])
    UNION
    SELECT step.id FROM reached, LATERAL (
        SELECT child_id AS id FROM retention_edge WHERE parent_id = reached.id
        UNION ALL SELECT series FROM retention_record WHERE id = reached.id AND series IS NOT NULL
        UNION ALL SELECT id FROM retention_record WHERE series = reached.id
    ) step
)
SELECT id FROM reached
"""


def parents_of(ids: Sequence[UUID]) -> QuerySet[Record]:
    return Record.objects.filter(pk__in=RawSQL(_PARENTS, [list(ids)]))


def parent_ids(ids: Sequence[UUID], *, among: Sequence[UUID] | None = None) -> dict[UUID, list[UUID]]:
    """For each of these records, its parents in the order in which they were linked."""
    if among is None:
        links = prepared.rows(_PARENT_IDS, [list(ids)])
    else:
        links = prepared.rows(_PARENT_IDS_AMONG, [list(ids), list(among)])
    parents = defaultdict(list)
    for child, parent in links:
        parents[child].append(parent)
    return parents


def first_parent_expiries(ids: Sequence[UUID]) -> dict[UUID, datetime | None]:
    """For each of these records that has parents, when the first of them expires."""
    return dict(prepared.rows(_FIRST_EXPIRIES, [list(ids)])) if ids else {}


def children_of(ids: Sequence[UUID]) -> QuerySet[Record]:
    return Record.objects.filter(pk__in=RawSQL(_CHILDREN, [list(ids)]))


def descendants(ids: Sequence[UUID]) -> QuerySet[Record]:
    return Record.objects.filter(pk__in=RawSQL(_DESCENDANTS, [list(ids)]))


def kin(*, records: Sequence[UUID] = (), folders: Sequence[UUID] = ()) -> QuerySet[Record]:
    """All that an erasure of these reaches: themselves, their other versions and their descendants, to any depth."""
    return Record.objects.filter(pk__in=RawSQL(_KIN, [list(records), list(folders)]))


def versions(record: Record) -> QuerySet[Record]:
    first = record.series or record.pk
    return Record.objects.filter(Q(pk=first) | Q(series=first)).order_by("version")


def latest_ids(records: Sequence[Record]) -> list[UUID]:
    """The latest version of each."""
    replaced = (Status.CORRECTED, Status.SUPERSEDED)
    kept = [record.pk for record in records if record.status not in replaced]
    series = [record.series or record.pk for record in records if record.status in replaced]
    return [*kept, *Record.objects.filter(series__in=series, replaced_at=None).values_list("pk", flat=True)]


def any_outdated(records: Sequence[Record]) -> bool:
    """Whether any is corrected or stale. A superseded record's status does not say, so its parents are asked."""
    records = [record for record in records if record.kind not in NEVER_STALE or record.status == Status.CORRECTED]
    if any(record.status in (Status.STALE, Status.CORRECTED) for record in records):
        return True
    if not (superseded := [record.pk for record in records if record.status == Status.SUPERSEDED]):
        return False
    return any_outdated(list(parents_of(superseded).only("kind", "status")))


@dataclass(frozen=True)
class Impact:
    records: list[UUID]
    # The open cases that would have to refresh.
    cases: list[UUID]
    # How many more records there are: past the limit, or in workflows that this reader is not entitled to.
    unlisted: int


def impact(record: Record, by: Actor) -> Impact:
    affected = descendants([record.pk]).filter(destroyed_at=None).exclude(kind__in=NEVER_STALE)
    visible = affected.filter(folders_open_to(by))
    listed = list(visible.order_by("created_at").values_list("pk", flat=True)[:IMPACT_LIMIT])
    in_open_cases = visible.filter(folder__kind="case", folder__closed_at=None).values_list("folder", flat=True)
    own = [record.folder_id] if record.folder.kind == "case" and not record.folder.closed_at else []
    cases = list(dict.fromkeys([*own, *in_open_cases.distinct()[:IMPACT_LIMIT]]))
    return Impact(listed, cases, affected.count() - len(listed))


@dataclass(frozen=True)
class Reach:
    """What a change to one record would reach."""

    records: int
    # How many open cases would have to refresh, and the first of those that this reader is entitled to.
    open_cases: int
    named: list[UUID]

    @property
    def unnamed(self) -> int:
        return self.open_cases - len(self.named)


def reach(record: Record, others: QuerySet[Record], by: Actor) -> Reach:
    others = others.filter(destroyed_at=None).exclude(kind=REASON).exclude(pk=record.pk)
    folders = list({record.folder_id, *others.values_list("folder", flat=True).distinct()})
    cases = Folder.objects.filter(pk__any=folders, kind="case", closed_at=None)
    entitled = Record.objects.filter(folders_open_to(by), folder__in=cases).values_list("folder", flat=True)
    return Reach(others.count(), cases.count(), list(entitled.order_by("folder").distinct()[:CASES_NAMED]))
