"""The records that workers kept in a case: those that the next worker is served, and a search of them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import BinaryField, Q, QuerySet, When
from django.db.models import Case as Choice

from cases.models import Case, PinnedRecord
from cases.queries.attempts import name_of
from cases.queries.context import OWN_KINDS
from cases.queries.findings import read_history
from cases.queries.schemas import ContextRecord
from cases.rules.summaries import FindingHistory, Standing
from core.db import prepared
from retention.models import Record
from retention.queries.access import Reader, with_facts
from retention.queries.dates import unexpired
from retention.queries.lineage import parent_ids
from retention.queries.lookups import having, terms_in
from retention.rules.inheritance import purposes_meet
from retention.rules.vocabulary import GRAPH_KINDS, Lifetime, Status, Withheld

MAX_RECORDS = 50
MAX_RECORD_BYTES = 16 * 1024
# For the content of all that a recovery record serves unpinned.
MAX_TOTAL_BYTES = 64 * 1024
_LIFETIMES = [Lifetime.WORKFLOW, Lifetime.COMPANY]
_NOT_CONTEXT = sorted({*OWN_KINDS, "embedding", "cache"})
# Workers may use the kinds of this evidence too, for records of another lifetime.
_CASEKEEPS_OWN = Q(kind__in=OWN_KINDS) | Q(
    lifetime=Lifetime.EVIDENCE,
    kind__in=["decision", "receipt", "observation", "callback", "audit", "wait", "wait_note", "question", "answer"],
)


@dataclass(frozen=True)
class Context:
    records: list[ContextRecord]
    # For their purposes.
    withheld: int
    # For their age.
    omitted: int


def is_context(record: Record) -> bool:
    return record.lifetime in _LIFETIMES and record.kind not in _NOT_CONTEXT and not record.people_only


def read_context(case: Case, reader: Reader, findings: FindingHistory, room: int = MAX_TOTAL_BYTES) -> Context:
    """The pinned records and the latest of the others, oldest first. Those others get `room` bytes of content."""
    pins = _pins(case.pk)
    pinned = _latest_versions(pins) if pins else []
    latest = _latest(case.pk, reader.now)
    others = [record for record in latest if record not in pinned]
    omitted = 0
    if len(latest) == MAX_RECORDS:
        unpinned = _current(case.pk, reader.now).exclude(pk__in=[record.pk for record in pinned])
        omitted = max(0, unpinned.count() - len(others))
    for record in pinned:
        _keep_body(record)
    for record in others:
        if record.size <= room and _keep_body(record):
            room -= record.size
    suited = [record for record in (*pinned, *others) if purposes_meet(record.purposes, case.folder.purposes)]
    readings = reader.read_found(sorted(suited, key=lambda record: record.created_at)).values()
    return Context(
        _views([each.record for each in readings if not each.withheld], pins, findings),
        withheld=len(pinned) + len(others) - sum(each.withheld != Withheld.PURPOSE for each in readings),
        omitted=omitted,
    )


def search_records(case: Case, reader: Reader, *, kind: str | None = None, q: str | None = None) -> QuerySet[Record]:
    """The latest version of each that `reader` may read, for `view_records`. Casekeep's own kinds must be named."""
    found = reader.readable().filter(folder=case.pk, replaced_at=None).exclude(kind__in=GRAPH_KINDS)
    found = found.filter(kind=kind) if kind else found.exclude(_CASEKEEPS_OWN | Q(people_only=True))
    terms = terms_in(q or "")
    if q and q.strip() and not terms:
        return found.none()
    return _with_small_bodies(found.filter(*(having(term, by_index=False) for term in terms)))


def view_records(case: Case, found: Sequence[Record], reader: Reader) -> list[ContextRecord]:
    for record in found:
        _keep_body(record)
    served = [each.record for each in reader.read_found(found).values() if not each.withheld]
    has_summary = any(record.kind == "summary" for record in served)
    return _views(served, _pins(case.pk), read_history(case, reader) if has_summary else FindingHistory([]))


def is_pinned(record: Record) -> bool:
    return (record.series or record.pk) in _pins(record.folder_id)


def _views(records: Sequence[Record], pins: Sequence[UUID], findings: FindingHistory) -> list[ContextRecord]:
    parents = _findings_named(records, findings)

    def view(record: Record) -> ContextRecord:
        is_stale, has_body = record.status == Status.STALE, "body" not in record.get_deferred_fields()
        standing, in_doubt = Standing.STALE if is_stale else Standing.CURRENT, list[str]()
        if record.kind == "summary":
            standing, in_doubt = findings.judge(
                record.created_at, is_stale=is_stale, parents=parents.get(record.pk, ())
            )
        return ContextRecord(
            id=record.pk,
            kind=record.kind,
            lifetime=record.lifetime,
            status=Status(record.status),
            author=name_of(record.author),
            created_at=record.created_at,
            content=record.content if has_body else None,
            content_omitted=not has_body,
            size=record.size,
            pinned=(record.series or record.pk) in pins,
            standing=standing,
            findings_in_doubt=in_doubt,
        )

    return [view(record) for record in records]


def _findings_named(records: Sequence[Record], findings: FindingHistory) -> dict[UUID, list[UUID]]:
    """The findings among each summary's parents. A later version only inherits its parents, so it names none."""
    summaries = [record.pk for record in records if record.kind == "summary" and record.series is None]
    if not (summaries and findings.has_doubts):
        return {}
    return parent_ids(summaries, among=[id for each in findings.findings for id in each.records])


def _keep_body(record: Record) -> bool:
    """A record whose body stays unloaded does not count as served."""
    if (body := vars(record).pop("small_body")) is not None:
        record.body = body
    return body is not None


def _with_small_bodies(records: QuerySet[Record]) -> QuerySet[Record]:
    small = Choice(When(size__lte=MAX_RECORD_BYTES, then="body"), output_field=BinaryField())
    return with_facts(records).select_related("author").defer("body").annotate(small_body=small)


def _current(case_id: UUID, now: datetime) -> QuerySet[Record]:
    kept = Record.objects.filter(unexpired(now), folder=case_id, lifetime__in=_LIFETIMES, status=Status.CURRENT)
    return kept.filter(destroyed_at=None, restricted_at=None, people_only=False).exclude(kind__in=_NOT_CONTEXT)


@prepared.Query
def _latest(case_id: UUID, now: datetime) -> QuerySet[Record]:
    newest = _current(case_id, now).order_by("-created_at").values("pk")[:MAX_RECORDS]
    return _with_small_bodies(Record.objects.filter(pk__any=ArraySubquery(newest))).order_by("-created_at")


@prepared.Query
def _pins(case_id: UUID) -> QuerySet[PinnedRecord, UUID]:
    return PinnedRecord.objects.filter(case=case_id).values_list("record", flat=True)


@prepared.Query
def _latest_versions(series: list[UUID]) -> QuerySet[Record]:
    versions = Record.objects.filter(Q(pk__any=series) | Q(series__any=series))
    return _with_small_bodies(versions.filter(replaced_at=None, destroyed_at=None))
