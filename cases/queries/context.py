"""What a case knows: its checkpoints, sources, findings, conflicts and the records that workers kept."""

from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from cases.models import Case, Checkpoint, Conflict, Finding
from cases.queries.attempts import name_of
from cases.queries.shapes import CheckpointView, ConflictView, ContextRecord, FindingView, SourceView
from cases.queries.sources import Citation
from core import prepared
from core.rules.periods import format_duration
from retention.models import Record
from retention.queries.access import Reader, Readings, with_facts
from retention.rules.inheritance import purposes_meet
from retention.rules.vocabulary import GRAPH_KINDS, Lifetime, Status, Withheld

# The kinds of record in which Casekeep keeps the content of its own rows.
OWN_KINDS = frozenset(
    {"task", "outcome", "result", "checkpoint", "finding", "conflict", "proposal", "reason", "ending", "verification"}
).union(GRAPH_KINDS)
CONTEXT_RECORDS = 50
CONTEXT_RECORD_BYTES = 16 * 1024


def view_checkpoint(checkpoint: Checkpoint, records: Readings) -> CheckpointView:
    own = {
        "id": checkpoint.pk,
        "number": checkpoint.number,
        "state": checkpoint.state,
        "record": checkpoint.record_id,
        "by": name_of(checkpoint.by),
        "at": checkpoint.at,
        "withheld": records[checkpoint.record_id].withheld,
    }
    return CheckpointView.model_validate(records.fields(checkpoint.record_id) | own)


def view_source(citation: Citation, now: datetime) -> SourceView:
    cited, facts = citation.cited, citation.facts
    known = "current" if citation.current else "unchecked"
    return SourceView(
        uri=cited.uri,
        version=cited.version,
        observed_at=citation.observed_at,
        classification=cited.classification,
        max_age=None if cited.max_age is None else format_duration(cited.max_age),
        is_target=facts.is_target,
        freshness="changed" if facts.changed else "stale" if facts.stale(now) else known,
        checked_at=citation.current.confirmed_at if citation.current else None,
    )


def findings_of(case: Case) -> list[Finding]:
    return _findings(case.pk)


@prepared.Query
def _findings(case_id: UUID) -> QuerySet[Finding]:
    findings = Finding.objects.filter(case=case_id).select_related("record__author")
    return findings.defer("record__body", "record__search").order_by("at", "status")


@prepared.Query
def _context(case_id: UUID) -> QuerySet[Record]:
    kept = Record.objects.filter(
        folder=case_id, lifetime__in=[Lifetime.WORKFLOW, Lifetime.COMPANY], status=Status.CURRENT, destroyed_at=None
    ).exclude(kind__in=sorted({*OWN_KINDS, "embedding", "cache"}))
    return with_facts(kept).select_related("author").order_by("-created_at")[:CONTEXT_RECORDS]


def view_finding(finding: Finding, records: Readings) -> FindingView:
    return FindingView(
        id=finding.pk,
        key=records.text(finding.record_id, "key"),
        text=records.text(finding.record_id, "text"),
        sources=records.texts(finding.record_id, "sources"),
        status=finding.status,
        by=name_of(finding.record.author),
        at=finding.at,
    )


def view_conflict(conflict: Conflict, findings: Sequence[Finding], records: Readings) -> ConflictView:
    return ConflictView(
        id=conflict.pk,
        status="decided" if conflict.decided_at else "open",
        key=records.text(conflict.record_id, "key"),
        text=records.text(conflict.record_id, "text"),
        readings=[view_finding(finding, records) for finding in findings if finding.conflict_id == conflict.pk],
        raised_at=conflict.raised_at,
        decision=records.text(conflict.decision_id, "decision"),
        reason=records.text(conflict.decision_id, "reason"),
        decided_by=name_of(conflict.decided_by),
        decided_at=conflict.decided_at,
    )


def read_conflict(conflict: Conflict, reader: Reader) -> ConflictView:
    findings = findings_of(conflict.case)
    records = reader.read_many([conflict.record_id, conflict.decision_id, *(each.record_id for each in findings)])
    return view_conflict(conflict, findings, records)


def read_context(case: Case, reader: Reader) -> tuple[list[ContextRecord], int]:
    """The records to work from, and how many were left out for their purposes. Evidence is never guidance."""
    readings = reader.read_found(_context(case.pk))
    context, withheld = [], 0
    for reading in reversed(readings.values()):
        record = reading.record
        if reading.withheld == Withheld.PURPOSE or not purposes_meet(record.purposes, case.folder.purposes):
            withheld += 1
        elif not reading.withheld:
            context.append(
                ContextRecord(
                    id=record.pk,
                    kind=record.kind,
                    lifetime=record.lifetime,
                    author=name_of(record.author),
                    created_at=record.created_at,
                    content=reading.content if record.size <= CONTEXT_RECORD_BYTES else None,
                )
            )
    return context, withheld
