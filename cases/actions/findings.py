"""Findings, and conflicts between them. Both readings are kept, and the newest never wins by default."""

from typing import Any
from uuid import UUID

from cases.actions.locking import LockedCase, lock_case
from cases.models import Conflict, Finding
from cases.queries.cases import case_id_of
from cases.queries.ownership import looks_after
from cases.queries.sources import fields_of
from cases.rules.inputs import NewCheckpoint, Reading, StatedConflict, StatedFinding
from cases.rules.vocabulary import FindingStatus
from core import errors
from core.db.transactions import action
from core.models import Actor
from core.rules.names import normal_form
from core.rules.roles import Role
from retention.actions.store import Lineage
from retention.models import Record
from retention.queries.lineage import latest_ids
from retention.rules.vocabulary import Lifetime, Status

MAX_FINDINGS = 1000
_LIVE = (FindingStatus.ACCEPTED, FindingStatus.CHALLENGED, FindingStatus.CONTESTED)


def state_findings(locked: LockedCase, stated: NewCheckpoint, checkpoint: Record) -> None:
    if stated.findings or stated.conflicts:
        findings = _Findings(locked, checkpoint)
        for finding in stated.findings:
            findings.state(finding)
        for conflict in stated.conflicts:
            findings.dispute(conflict)
        if findings.restated:
            locked.case.findings.filter(pk__in=findings.restated).update(citing=locked.case.citing_id)


def records_of_findings(locked: LockedCase, keys: list[str]) -> list[UUID]:
    """The records of the findings that stand under these keys."""
    live = locked.case.findings.filter(status__in=_LIVE).select_related("record").defer("record__search")
    named = [each.record for each in live if fields_of(each.record).get("key") in keys]
    known = [fields_of(record)["key"] for record in named]
    if unknown := [at for at, key in enumerate(keys) if key not in known]:
        raise errors.Invalid({f"findings.{unknown[0]}": "No finding stands under this key. State it in a checkpoint."})
    return latest_ids(named)


@action
def decide_conflict(*, conflict_id: UUID, decision: str, reason: str, by: Actor, own_reading: bool = False) -> Conflict:
    """`decision` is `earlier`, `later`, a reading's identifier or text, or a new reading that overrules them all.

    With `own_reading` it is only ever text.
    """
    by.require(Role.REVIEWER)
    with lock_case(case_id_of(Conflict, conflict_id), by) as locked:
        owner = locked.case.owner
        if owner and not looks_after(by, locked.case):
            raise errors.Forbidden(f"{owner.name} owns this case and decides its conflicts. Ask them, or their cover.")
        conflict = Conflict.objects.select_related("record", "decided_by").get(pk=conflict_id)
        if conflict.decided_by:
            raise errors.Conflict(f"{conflict.decided_by.name} has already decided this.", code="already_decided")
        readings = list(conflict.readings.select_related("record").order_by("at", "status"))
        chosen = _with_text(readings, decision) if own_reading else _chosen(readings, decision)
        text = fields_of(chosen.record).get("text", decision) if chosen else decision
        basis = [conflict.record, *(reading.record for reading in readings)]
        lineage = Lineage(parents=locked.store.lock_available([record.pk for record in basis]))
        record = locked.store.write("decision", {"decision": text, "reason": reason}, lineage=lineage)
        conflict.readings.update(status=FindingStatus.OVERRULED)
        key = fields_of(conflict.record).get("key")
        if chosen:
            conflict.readings.filter(pk=chosen.pk).update(status=FindingStatus.ACCEPTED)
        elif key and readings:
            _add_finding(
                locked, {"key": key, "text": decision, "sources": []}, record, FindingStatus.ACCEPTED, conflict
            )
        conflict.decided_at, conflict.decided_by, conflict.decision = locked.now, by, record
        conflict.save()
        locked.note("conflict.decided", about=conflict.pk, record=record)
        return conflict


class _Findings:
    """A case's findings, while one checkpoint adds to them."""

    def __init__(self, locked: LockedCase, checkpoint: Record) -> None:
        self.locked, self.checkpoint = locked, checkpoint
        known = locked.case.findings.exclude(status=FindingStatus.REVISED).filter(
            record__status__in=[Status.CURRENT, Status.STALE]
        )
        self.all = list(known.select_related("record", "conflict").defer("record__search"))
        # Those that are said again, of sources that may have been read again.
        self.restated: list[UUID] = []
        # Conflicts that this checkpoint raised, and whose outcomes it has yet to give.
        self.unscoped: set[UUID] = set()

    def state(self, stated: StatedFinding) -> None:
        if stale := [finding for finding in self._about(stated.key) if finding.current_status == FindingStatus.STALE]:
            self._revise(stale)
        if self._knows(stated.key, stated.text):
            same = _with_text(self._live(stated.key), stated.text)
            sources = fields_of(same.record).get("sources") if same else None
            if same and sources and sources == stated.sources and same.citing_id != self.locked.case.citing_id:
                self.restated.append(same.pk)
            return
        live = self._live(stated.key)
        if live and stated.revises and all(finding.conflict_id is None for finding in live):
            self._revise(live)
        elif live:
            self._add(stated.key, stated, FindingStatus.CONTESTED, self._conflict_over(stated.key, {}))
            return
        self._add(stated.key, stated, FindingStatus.ACCEPTED, None)

    def dispute(self, stated: StatedConflict) -> None:
        for raised in self.locked.case.conflicts.select_related("record"):
            said = fields_of(raised.record)
            if said.get("key") == stated.key and _same(said.get("text", ""), stated.text):
                if raised.decided_at is None and "outcomes" in stated.model_fields_set:
                    self._bear_on(raised, stated.outcomes)
                return
        conflict = self._conflict_over(stated.key, {"text": stated.text, "sources": stated.sources})
        self._bear_on(conflict, stated.outcomes)
        for reading in stated.readings:
            if not self._knows(stated.key, reading.text):
                self._add(stated.key, reading, FindingStatus.CONTESTED, conflict)

    def _bear_on(self, conflict: Conflict, outcomes: list[str]) -> None:
        """Only the checkpoint that raises a conflict can narrow it. A later one can widen it."""
        if conflict.pk in self.unscoped:
            self.unscoped.remove(conflict.pk)
        else:
            conflict.refresh_from_db(fields=["outcomes"])
            outcomes = [*conflict.outcomes, *outcomes] if conflict.outcomes and outcomes else []
        if (outcomes := list(dict.fromkeys(outcomes))) != conflict.outcomes:
            conflict.outcomes = outcomes
            conflict.save(update_fields=["outcomes"])

    def _revise(self, findings: list[Finding]) -> None:
        for finding in findings:
            finding.revised_at = self.locked.now
            self._mark([finding], FindingStatus.REVISED, finding.conflict)
            self.all.remove(finding)
        self.locked.note("finding.revised", about=findings[0].pk)

    def _about(self, key: str | None) -> list[Finding]:
        return [finding for finding in self.all if key and fields_of(finding.record).get("key") == key]

    def _live(self, key: str | None) -> list[Finding]:
        return [finding for finding in self._about(key) if finding.status in _LIVE]

    def _knows(self, key: str | None, text: str) -> bool:
        """Whether this reading is already recorded. Repeating an overruled one does not reopen the question."""
        known = [
            each
            for each in self._about(key)
            if each.status != FindingStatus.OVERRULED or each.record.status != Status.STALE
        ]
        return _with_text(known, text) is not None

    def _conflict_over(self, key: str | None, described: dict[str, Any]) -> Conflict:
        live = self._live(key)
        for finding in live:
            if finding.conflict and finding.conflict.decided_at is None:
                return finding.conflict
        record = self.locked.store.write(
            "conflict", {"key": key, **described}, lineage=Lineage(parents=[self.checkpoint])
        )
        conflict = Conflict.objects.create(case=self.locked.case, record=record, raised_at=self.locked.now)
        self.unscoped.add(conflict.pk)
        self._mark(live, FindingStatus.CHALLENGED, conflict)
        self.locked.note("conflict.raised", about=conflict.pk, record=record)
        return conflict

    def _mark(self, findings: list[Finding], status: FindingStatus, conflict: Conflict | None) -> None:
        for finding in findings:
            finding.status, finding.conflict = status, conflict
            finding.save(update_fields=["status", "conflict", "revised_at"])

    def _add(self, key: str | None, reading: Reading, status: FindingStatus, conflict: Conflict | None) -> None:
        if len(self.all) >= MAX_FINDINGS:
            raise errors.Invalid({"findings": f"A case holds at most {MAX_FINDINGS} findings. Revise earlier ones."})
        content = {"key": key, "text": reading.text, "sources": reading.sources}
        self.all.append(_add_finding(self.locked, content, self.checkpoint, status, conflict))


def _add_finding(
    locked: LockedCase, content: dict[str, Any], parent: Record, status: FindingStatus, conflict: Conflict | None
) -> Finding:
    record = locked.store.write("finding", content, lifetime=Lifetime.WORKFLOW, lineage=Lineage(parents=[parent]))
    citing = locked.case.citing_id if content["sources"] else None
    return Finding.objects.create(
        case=locked.case, record=record, status=status, conflict=conflict, citing_id=citing, at=locked.now
    )


def _chosen(readings: list[Finding], decision: str) -> Finding | None:
    if readings and decision in ("earlier", "later"):
        return readings[0 if decision == "earlier" else -1]
    return next((each for each in readings if decision == str(each.pk)), None) or _with_text(readings, decision)


def _with_text(readings: list[Finding], text: str) -> Finding | None:
    return next((each for each in readings if _same(fields_of(each.record).get("text", ""), text)), None)


def _same(one: str, other: str) -> bool:
    return normal_form(one) == normal_form(other)
