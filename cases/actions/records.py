"""Records that a worker keeps in a case."""

from uuid import UUID

from cases.actions.findings import records_of_findings
from cases.actions.leases import use_lease
from cases.actions.locking import LockedCase, lock_case
from cases.actions.pins import add_pin
from cases.queries.context import OWN_KINDS
from cases.rules.inputs import NewRecord
from core.db.transactions import action
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS, Role
from retention.actions.folders import keep_working_records
from retention.actions.store import Lineage
from retention.models import Record
from retention.queries.access import Reader
from retention.rules.inheritance import purposes_meet
from retention.rules.vocabulary import DERIVED_KINDS, GRAPH_KINDS, Lifetime, Status


@action
def write_record(*, case_id: UUID, asked: NewRecord, by: Actor) -> Record:
    by.require(*WORKERS)
    if asked.kind in OWN_KINDS:
        raise Invalid({"kind": f"Casekeep writes {asked.kind} records itself. Use another kind, such as note."})
    if asked.lifetime == Lifetime.COMPANY and not by.has(Role.REVIEWER):
        raise Forbidden("Only a person makes a company record. Write a workflow record, which they can promote.")
    if asked.findings and asked.kind != "summary":
        raise Invalid({"findings": "Only a summary rests on findings. Use the kind summary, or leave this out."})
    with lock_case(case_id, by) as locked:
        locked.store.require_unrestricted()
        if asked.lease is not None:
            use_lease(locked, asked.lease)
        if asked.lifetime == Lifetime.WORKING:
            if asked.lease is None or locked.case.lease_expires_at is None:
                raise Invalid({"lease": "A working record ends with its lease. Send the lease's token."})
            keep_working_records(locked.case.folder, until=locked.case.lease_expires_at, now=locked.now)
        findings = records_of_findings(locked, asked.findings) if asked.findings else []
        lineage = Lineage(
            parents=locked.store.lock_parents([*(asked.parents or _implied_parents(locked, asked, by)), *findings]),
            is_rolling=not asked.parents,
            subjects=asked.subjects,
            purposes=asked.purposes,
            sensitivity=asked.sensitivity,
        )
        record = locked.store.write(
            asked.kind,
            asked.content,
            lifetime=asked.lifetime,
            lineage=lineage,
            retention_class=asked.retention_class,
            field="content",
        )
        locked.note("record.written", about=record.pk, record=record, kind=record.kind, lifetime=record.lifetime)
        if asked.pinned:
            add_pin(locked, record, by)
        return record


def _implied_parents(locked: LockedCase, asked: NewRecord, by: Actor) -> list[UUID]:
    """The parents of a derived record that names none: all that its writer could see in the case."""
    if asked.kind not in DERIVED_KINDS:
        return []
    folder = locked.case.folder
    records = Reader(by, locked.now).readable().filter(folder=folder, status=Status.CURRENT, people_only=False)
    if asked.findings:
        records = records.exclude(kind="finding")
    found = records.exclude(lifetime=Lifetime.WORKING).exclude(kind__in=GRAPH_KINDS).values_list("pk", "purposes")
    return [id for id, purposes in found if purposes_meet(purposes, folder.purposes)]
