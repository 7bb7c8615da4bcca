"""Records that a worker keeps in a case."""

from uuid import UUID

from cases.actions.leases import use_lease
from cases.actions.turns import Turn, turn_on
from cases.queries.context import OWN_KINDS
from cases.rules.inputs import NewRecord
from core.errors import Forbidden, Invalid
from core.models import Actor
from core.rules.roles import WORKERS, Role
from core.transactions import action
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
    with turn_on(case_id, by) as turn:
        turn.store.require_unsealed()
        if asked.lease is not None:
            use_lease(turn, asked.lease)
        if asked.lifetime == Lifetime.WORKING:
            if asked.lease is None or turn.case.lease_expires_at is None:
                raise Invalid({"lease": "A working record ends with its lease. Send the lease's token."})
            keep_working_records(turn.case.folder, until=turn.case.lease_expires_at, now=turn.now)
        lineage = Lineage(
            parents=turn.store.lock_parents(asked.parents or _implied_parents(turn, asked, by)),
            subjects=asked.subjects,
            purposes=asked.purposes,
            sensitivity=asked.sensitivity,
        )
        record = turn.store.write(
            asked.kind,
            asked.content,
            lifetime=asked.lifetime,
            lineage=lineage,
            retention_class=asked.retention_class,
            field="content",
        )
        turn.note("record.written", about=record.pk, record=record, kind=record.kind, lifetime=record.lifetime)
        return record


def _implied_parents(turn: Turn, asked: NewRecord, by: Actor) -> list[UUID]:
    """A summary that does not say where it came from may hold anything that its writer could see in the case."""
    if asked.kind not in DERIVED_KINDS:
        return []
    folder = turn.case.folder
    records = Reader(by, turn.now).readable().filter(folder=folder, status=Status.CURRENT)
    found = records.exclude(lifetime=Lifetime.WORKING).exclude(kind__in=GRAPH_KINDS).values_list("pk", "purposes")
    return [id for id, purposes in found if purposes_meet(purposes, folder.purposes)]
