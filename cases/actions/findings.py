"""Findings, and conflicts between them. Both readings are kept, and the newest never wins by default."""

from typing import Any
from uuid import UUID

from cases.actions.turns import Turn, turn_on
from cases.models import Conflict, Finding
from cases.queries.cases import case_id_of
from cases.queries.sources import fields_of
from cases.queries.standing import can_review
from cases.rules.inputs import NewCheckpoint, Reading, StatedConflict, StatedFinding
from cases.rules.vocabulary import FindingStatus
from core import errors
from core.models import Actor
from core.rules.names import normalise
from core.rules.roles import Role
from core.transactions import action
from retention.actions.store import Lineage
from retention.models import Record
from retention.rules.vocabulary import Lifetime, Status

MAX_FINDINGS = 1000
ACCEPTED, CHALLENGED, CONTESTED, OVERRULED, REVISED = FindingStatus


def state_findings(turn: Turn, stated: NewCheckpoint, checkpoint: Record) -> None:
    if stated.findings or stated.conflicts:
        findings = _Findings(turn, checkpoint)
        for finding in stated.findings:
            findings.state(finding)
        for conflict in stated.conflicts:
            findings.dispute(conflict)


@action
def decide_conflict(*, conflict_id: UUID, decision: str, reason: str, by: Actor) -> Conflict:
    """`decision` is `earlier`, `later`, a reading's identifier or text, or a new reading that overrules them all."""
    by.require(Role.REVIEWER)
    with turn_on(case_id_of(Conflict, conflict_id), by) as turn:
        owner = turn.case.owner
        if owner and owner != by and can_review(owner, turn.case):
            raise errors.Forbidden(f"{owner.name} owns this case and decides its conflicts. Ask them, or take it on.")
        conflict = Conflict.objects.select_related("record", "decided_by").get(pk=conflict_id)
        if conflict.decided_by:
            raise errors.Conflict(f"{conflict.decided_by.name} has already decided this.", code="already_decided")
        readings = list(conflict.readings.select_related("record").order_by("at", "status"))
        chosen = _chosen(readings, decision)
        text = fields_of(chosen.record).get("text", decision) if chosen else decision
        basis = [conflict.record, *(reading.record for reading in readings)]
        lineage = Lineage(parents=turn.store.lock_available([record.pk for record in basis]))
        record = turn.store.write("decision", {"decision": text, "reason": reason}, lineage=lineage)
        conflict.readings.update(status=OVERRULED)
        key = fields_of(conflict.record).get("key")
        if chosen:
            conflict.readings.filter(pk=chosen.pk).update(status=ACCEPTED)
        elif key and readings:
            _add_finding(turn, {"key": key, "text": decision, "sources": []}, record, ACCEPTED, conflict)
        conflict.decided_at, conflict.decided_by, conflict.decision = turn.now, by, record
        conflict.save()
        turn.note("conflict.decided", about=conflict.pk, record=record)
        return conflict


class _Findings:
    """A case's findings, while one checkpoint adds to them."""

    def __init__(self, turn: Turn, checkpoint: Record) -> None:
        self.turn, self.checkpoint = turn, checkpoint
        standing = turn.case.findings.exclude(status=REVISED).filter(record__status__in=[Status.CURRENT, Status.STALE])
        self.all = list(standing.select_related("record", "conflict").defer("record__search"))

    def state(self, stated: StatedFinding) -> None:
        if self._knows(stated.key, stated.text):
            return
        live = self._live(stated.key)
        if live and stated.revises and all(finding.conflict_id is None for finding in live):
            self._mark(live, REVISED, None)
            self.turn.note("finding.revised", about=live[0].pk)
        elif live:
            self._add(stated.key, stated, CONTESTED, self._conflict_over(stated.key, {}))
            return
        self._add(stated.key, stated, ACCEPTED, None)

    def dispute(self, stated: StatedConflict) -> None:
        raised = (fields_of(conflict.record) for conflict in self.turn.case.conflicts.select_related("record"))
        if any(each.get("key") == stated.key and _same(each.get("text", ""), stated.text) for each in raised):
            return
        conflict = self._conflict_over(stated.key, {"text": stated.text, "sources": stated.sources})
        for reading in stated.readings:
            if not self._knows(stated.key, reading.text):
                self._add(stated.key, reading, CONTESTED, conflict)

    def _about(self, key: str | None) -> list[Finding]:
        return [finding for finding in self.all if key and fields_of(finding.record).get("key") == key]

    def _live(self, key: str | None) -> list[Finding]:
        return [finding for finding in self._about(key) if finding.status in (ACCEPTED, CHALLENGED, CONTESTED)]

    def _knows(self, key: str | None, text: str) -> bool:
        """Saying again what a person overruled does not reopen the question."""
        return any(_same(fields_of(finding.record).get("text", ""), text) for finding in self._about(key))

    def _conflict_over(self, key: str | None, described: dict[str, Any]) -> Conflict:
        live = self._live(key)
        for finding in live:
            if finding.conflict and finding.conflict.decided_at is None:
                return finding.conflict
        record = self.turn.store.write(
            "conflict", {"key": key, **described}, lineage=Lineage(parents=[self.checkpoint])
        )
        conflict = Conflict.objects.create(case=self.turn.case, record=record, raised_at=self.turn.now)
        self._mark(live, CHALLENGED, conflict)
        self.turn.note("conflict.raised", about=conflict.pk, record=record)
        return conflict

    def _mark(self, findings: list[Finding], status: FindingStatus, conflict: Conflict | None) -> None:
        for finding in findings:
            finding.status, finding.conflict = status, conflict
            finding.save(update_fields=["status", "conflict"])

    def _add(self, key: str | None, reading: Reading, status: FindingStatus, conflict: Conflict | None) -> None:
        if len(self.all) >= MAX_FINDINGS:
            raise errors.Invalid({"findings": f"A case holds at most {MAX_FINDINGS} findings. Revise earlier ones."})
        content = {"key": key, "text": reading.text, "sources": reading.sources}
        self.all.append(_add_finding(self.turn, content, self.checkpoint, status, conflict))


def _add_finding(
    turn: Turn, content: dict[str, Any], parent: Record, status: FindingStatus, conflict: Conflict | None
) -> Finding:
    record = turn.store.write("finding", content, lifetime=Lifetime.WORKFLOW, lineage=Lineage(parents=[parent]))
    return Finding.objects.create(case=turn.case, record=record, status=status, conflict=conflict, at=turn.now)


def _chosen(readings: list[Finding], decision: str) -> Finding | None:
    if readings and decision in ("earlier", "later"):
        return readings[0 if decision == "earlier" else -1]
    named = (
        each for each in readings if decision == str(each.pk) or _same(fields_of(each.record).get("text", ""), decision)
    )
    return next(named, None)


def _same(one: str, other: str) -> bool:
    return normalise(one).split() == normalise(other).split()
