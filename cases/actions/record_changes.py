"""Acknowledging changes to a case's records. A checkpoint clears only those that its writer has been served."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from cases.actions.locking import LockedCase
from cases.models import Proposal
from cases.queries.history import events_of
from cases.queries.sources import fields_of
from cases.rules.vocabulary import OutcomeStatus
from core.models import Actor
from retention.models import Read, Record
from retention.queries import lineage
from retention.queries.access import Reader
from retention.queries.changes import ask_for_changes
from retention.rules.changes import ERASED, RecordChange, repeats_replaced
from retention.rules.vocabulary import Status

_INSTANT = timedelta(microseconds=1)


def acknowledge_changes(locked: LockedCase, by: Actor) -> None:
    case = locked.case
    if not (changes := ask_for_changes(case.folder, case.refreshed_at or case.opened_at)()):
        return
    unserved = _unserved(locked, by, changes)
    # Not the present time, which could be past a change that has yet to commit.
    until = unserved[0].at - _INSTANT if unserved else changes[-1].at
    locked.change(refreshed_at=until)
    for change in changes:
        if change.at <= until and change.record and change.successor and change.change != ERASED:
            _outdate_proposals(locked, change.record, change.successor, was_wrong=change.change == Status.CORRECTED)


def _unserved(locked: LockedCase, by: Actor, changes: Sequence[RecordChange]) -> list[RecordChange]:
    """The changes that `by` has not seen: they must have read the new version or, if there is none, the case."""
    successors = [change.successor for change in changes if change.successor]
    readable = set(Reader(by, locked.now).readable().filter(pk__in=successors).values_list("pk", flat=True))
    reads = Read.objects.filter(actor=by)
    read = {id for id in readable if reads.filter(records__contains=[id]).exists()}
    acknowledged = [change.record for change in changes if change.record and change.successor in read]
    explained = set(lineage.descendants(acknowledged).filter(status=Status.STALE).values_list("pk", flat=True))
    case_read_at = _case_read_at(locked, by)

    def was_served(change: RecordChange) -> bool:
        if change.successor in readable:
            return change.successor in read
        return change.at < case_read_at or (change.change == Status.STALE and change.record in explained)

    return [change for change in changes if not was_served(change)]


def _case_read_at(locked: LockedCase, by: Actor) -> datetime:
    resumed = events_of(locked.case.pk).filter(type="case.resumed", actor=by).order_by("-number")
    reads = Read.objects.filter(actor=by, records__contains=[locked.case.task_id]).order_by("-at")
    return max(
        [locked.case.opened_at, *resumed.values_list("at", flat=True)[:1], *reads.values_list("at", flat=True)[:1]]
    )


def _outdate_proposals(locked: LockedCase, old_id: UUID, new_id: UUID, *, was_wrong: bool) -> None:
    """Mark as stale the proposals that relied on a corrected record, or that repeat a replaced value."""
    old, new = Record.objects.get(pk=old_id), Record.objects.get(pk=new_id)
    citing = locked.case.checkpoints.filter(record__in=lineage.descendants([old_id] if was_wrong else []))
    cited_at = citing.order_by("number").values_list("at", flat=True).first()
    unsent = Proposal.objects.filter(case=locked.case, outcome__status=OutcomeStatus.OPEN)
    for proposal in unsent.filter(current__record__status=Status.CURRENT).select_related("current", "outcome"):
        revision = proposal.current
        said = [fields_of(revision.record).get("arguments"), fields_of(revision.record).get("subject"), revision.amount]
        relied_on_it = cited_at is not None and cited_at <= revision.at <= new.created_at
        if relied_on_it or repeats_replaced(said, old=old.content, new=new.content):
            Record.objects.filter(pk=revision.record_id).update(status=Status.STALE)
            locked.note("proposal.outdated", about=proposal.pk, outcome=proposal.outcome.key)
