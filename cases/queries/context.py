"""What a case knows: its checkpoints, sources, findings and conflicts."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from cases.models import Checkpoint, Conflict, Finding
from cases.queries.attempts import name_of
from cases.queries.findings import findings_of
from cases.queries.schemas import CheckpointView, ConflictView, FindingView, SourceView
from cases.queries.sources import Citation, sources_of
from cases.rules.vocabulary import FindingStatus
from core.rules.periods import format_duration
from retention.queries.access import Reader, Readings
from retention.rules.vocabulary import CHECKPOINT_EXCERPT, GRAPH_KINDS

CITED_SOURCES = "cited_sources"
# The kinds of record in which Casekeep keeps the content of its own rows.
OWN_KINDS = frozenset(
    {"task", "outcome", "result", "checkpoint", "finding", "conflict", "proposal", "reason", "ending", "verification"}
).union(GRAPH_KINDS, [CITED_SOURCES, CHECKPOINT_EXCERPT])
_WON = (FindingStatus.ACCEPTED, FindingStatus.STALE, FindingStatus.REVISED)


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
    return SourceView(
        uri=cited.uri,
        version=cited.version,
        observed_at=citation.observed_at,
        classification=cited.classification,
        max_age=None if cited.max_age is None else format_duration(cited.max_age),
        is_target=facts.is_target,
        freshness=citation.freshness(now),
        checked_at=citation.current.confirmed_at if citation.current else None,
        outcomes=cited.outcomes,
    )


def view_findings(findings: Sequence[Finding], records: Readings, citations: Sequence[Citation]) -> list[FindingView]:
    """`records` holds each finding's `record` and `citing`. `citations` are those that stand now."""
    versions = {id: _versions_in(records.fields(id)) for id in {each.citing_id for each in findings}}
    present = {each.cited.uri: each for each in citations}
    return [_view_finding(each, records, versions[each.citing_id], present) for each in findings]


def _versions_in(citing: dict[str, Any]) -> dict[str, str]:
    sources = citing.get("sources")
    cited = [each for each in sources if isinstance(each, dict)] if isinstance(sources, list) else []
    return {str(each["uri"]): str(each["version"]) for each in cited if "uri" in each and "version" in each}


def _has_changed(version: str, citation: Citation) -> bool:
    """Whether a source has moved on from `version`: by the case's own later reading, or by its feeder's word."""
    return citation.cited.version != version or citation.facts.changed


def _view_finding(
    finding: Finding, records: Readings, cited: dict[str, str], present: dict[str, Citation]
) -> FindingView:
    sources = records.texts(finding.record_id, "sources")
    versions = {uri: cited[uri] for uri in sources if uri in cited}
    return FindingView(
        id=finding.pk,
        key=records.text(finding.record_id, "key"),
        text=records.text(finding.record_id, "text"),
        sources=sources,
        source_versions=versions,
        changed_sources=[uri for uri in versions if uri in present and _has_changed(versions[uri], present[uri])],
        record=finding.record_id,
        conflict=finding.conflict_id,
        status=finding.current_status,
        by=name_of(finding.record.author),
        at=finding.at,
    )


def view_conflict(conflict: Conflict, findings: Sequence[FindingView], records: Readings) -> ConflictView:
    readings = [finding for finding in findings if finding.conflict == conflict.pk]
    if conflict.decided_at and not any(reading.status in _WON for reading in readings):
        readings += _winner_since_disputed(conflict, conflict.decided_at, findings, records)
    return ConflictView(
        id=conflict.pk,
        status="decided" if conflict.decided_at else "open",
        key=records.text(conflict.record_id, "key"),
        text=records.text(conflict.record_id, "text"),
        readings=readings,
        outcomes=conflict.outcomes,
        raised_at=conflict.raised_at,
        decision=records.text(conflict.decision_id, "decision"),
        reason=records.text(conflict.decision_id, "reason"),
        decided_by=name_of(conflict.decided_by),
        decided_at=conflict.decided_at,
    )


def _winner_since_disputed(
    conflict: Conflict, decided_at: datetime, findings: Sequence[FindingView], records: Readings
) -> list[FindingView]:
    """The reading that won this conflict, if it has since moved to a later conflict over the same key."""
    won = records.text(conflict.record_id, "key"), records.text(conflict.decision_id, "decision")
    moved = (each for each in findings if each.at <= decided_at and each.conflict != conflict.pk)
    accepted = {"status": FindingStatus.ACCEPTED}
    return [view.model_copy(update=accepted) for view in moved if all(won) and (view.key, view.text) == won][-1:]


def read_conflict(conflict: Conflict, reader: Reader) -> ConflictView:
    findings = findings_of(conflict.case).rows
    records = reader.read_many([conflict.record_id, conflict.decision_id, *(each.record_id for each in findings)])
    records.update(reader.read_many(each.citing_id for each in findings))
    return view_conflict(conflict, view_findings(findings, records, sources_of(conflict.case).citations), records)
