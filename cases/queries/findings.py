"""A case's findings: which of them are served, and what has become of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.models import Case, Finding
from cases.rules.summaries import FindingFacts, FindingHistory
from cases.rules.vocabulary import FindingStatus
from core.db import prepared
from retention.queries.access import Reader, Readings
from retention.rules.vocabulary import Status

MAX_REVISED = 50
_SET_ASIDE = Q(status=FindingStatus.REVISED, conflict=None)


@dataclass(frozen=True)
class Findings:
    """All that stand or were in a conflict, and the latest that were revised."""

    rows: Sequence[Finding]
    omitted: int

    def history(self, records: Readings) -> FindingHistory:
        revised = (each.revised_at for each in self.rows if each.revised_at and each.conflict_id is None)
        whole_from = min(revised, default=None) if self.omitted else None
        return FindingHistory([_facts(each, records) for each in self.rows], whole_from)


def findings_of(case: Case) -> Findings:
    rows = _findings(case.pk)
    shown = sum(each.status == FindingStatus.REVISED and each.conflict_id is None for each in rows)
    return Findings(rows, case.findings.filter(_SET_ASIDE).count() - shown if shown == MAX_REVISED else 0)


def read_history(case: Case, reader: Reader) -> FindingHistory:
    findings = findings_of(case)
    return findings.history(replace(reader, logged=False).read_many(each.record_id for each in findings.rows))


def _facts(finding: Finding, records: Readings) -> FindingFacts:
    ended_at = None
    if finding.status == FindingStatus.REVISED:
        # With no time, as from a case file that gives none, every later summary may rest on it.
        ended_at = finding.revised_at
    elif finding.status == FindingStatus.OVERRULED and finding.conflict:
        ended_at = finding.conflict.decided_at
    return FindingFacts(
        records=frozenset({finding.record_id, records[finding.record_id].record.pk}),
        key=records.text(finding.record_id, "key"),
        status=finding.current_status,
        at=finding.at,
        ended_at=ended_at,
        corrected_at=finding.record.replaced_at if finding.record.status == Status.CORRECTED else None,
    )


@prepared.Query
def _findings(case_id: UUID) -> QuerySet[Finding]:
    own = Finding.objects.filter(case=case_id)
    latest = own.filter(_SET_ASIDE).order_by(F("revised_at").desc(nulls_last=True), "-at").values("pk")[:MAX_REVISED]
    findings = own.filter(~_SET_ASIDE | Q(pk__in=latest)).select_related("record__author", "conflict")
    return findings.defer("record__body", "record__search").order_by("at", "status")
