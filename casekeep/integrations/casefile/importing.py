"""Imports a case file. The history is kept, and approvals and offered handoffs end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import DataError, IntegrityError
from django.db.models import BigIntegerField
from django.db.models.expressions import RawSQL

from casekeep.integrations.casefile import checks, content, tables
from casekeep.integrations.casefile.format import CaseFile
from casekeep.integrations.casefile.holds import holds_in, keep_holds
from casekeep.integrations.graphs.indexing import index_folder
from cases.actions import planner
from cases.actions.caps import recount_case
from cases.actions.locking import LockedCase, lock_case
from cases.actions.names import destination_named
from cases.actions.settlement import Settlement, free_slot
from cases.actions.sources import queue_read
from cases.actions.statements import carry_over_stored
from cases.actions.workflows import workflow_named
from cases.models import Approval, Attempt, Case, Revision
from cases.queries.hashes import attempt_hashes, hashes_of
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, HandoffStatus, Kind, OutcomeStatus
from core import jobs
from core.db import clock
from core.db.transactions import action, lock_names
from core.errors import Conflict
from core.models import Actor, Event, Stream
from retention.actions.destruction import HOLD_LOCK
from retention.actions.folders import pin

UNCONFIRMED = "Nothing is sent until a reviewer confirms, from the inbox, that the other installation has stopped."
_IMPORTED_SUFFIX = re.compile(r" \(imported [0-9a-f]+\)$")


@dataclass(frozen=True)
class Imported:
    case: Case
    # What whoever imported it needs to know.
    notes: list[str]


def import_case(file: CaseFile) -> Imported:
    """Check the file, and import it in one transaction."""
    checks.require_consistent(file)
    try:
        return _import(file)
    except (IntegrityError, DataError):
        raise Conflict("This file's rows clash with each other or with rows here. Export the case again.") from None


@action
def _import(file: CaseFile) -> Imported:
    holds = holds_in(file)
    if holds:
        # It comes before every other lock.
        lock_names([HOLD_LOCK])
    lock_names([f"import {file.case.id}"])
    if known := Case.objects.filter(pk=file.case.id).first():
        raise Conflict(f"This case is already here, as case {known.number}.", code="already_here")
    now, workflow = clock.now(), workflow_named(file.case.workflow)
    # Here the names may be spelled otherwise, and it is the settings under that spelling that apply.
    destinations = {
        name: destination_named(name).name for name in sorted({each.destination for each in file.revisions})
    }
    revisions = [each.model_copy(update={"destination": destinations[each.destination]}) for each in file.revisions]
    case = file.case.model_copy(update={"workflow": workflow.name})
    file = file.model_copy(update={"case": case, "revisions": revisions})
    _add_placeholder_actors(file)
    folder = content.admit_content(file, now=now)
    Case.objects.create(folder=folder, move_unconfirmed=True, **tables.values_of(file.case, Case, without=("number",)))
    _add_rows(file)
    _add_chain(file)
    index_folder(folder)
    with lock_case(file.case.id, None) as locked:
        if "statements" not in file.model_fields_set:
            carry_over_stored(locked.case)
        locked.note("case.imported", was=file.case.number, exported_at=file.exported_at.isoformat(), holds=len(holds))
        notes = [*_restore_attempts(locked), *_keep_refusals(locked), *_end_authority(locked), *content.notes_on(file)]
        recount_case(locked.case)
        notes += keep_holds(file, holds)
        queue_read(locked)
    if (providers := file.case.providers) is not None:
        notes.append(f"The only model providers that may read it: {', '.join(providers) or 'none'}.")
    if locked.case.status == CaseStatus.OPEN:
        notes.append(UNCONFIRMED)
    jobs.wake("reconciliation")
    return Imported(locked.case, notes)


def _add_placeholder_actors(file: CaseFile) -> None:
    """Add the file's unknown actors as inactive ones, under names that cannot clash with anyone here."""
    known = set(Actor.objects.filter(pk__in=[actor.id for actor in file.actors]).values_list("pk", flat=True))
    for actor in (actor for actor in file.actors if actor.id not in known):
        stem = _IMPORTED_SUFFIX.sub("", actor.name)[:100]
        name = f"{stem} (imported {actor.id.hex[:8]})"
        if Actor.objects.filter(name__iexact=name).exists():
            name = f"{stem} (imported {actor.id.hex})"
        placeholder = Actor(
            id=actor.id, name=name, is_agent=actor.is_agent, operator_id=actor.operator, is_active=False
        )
        placeholder.set_unusable_password()
        # Another import may be adding the same one.
        Actor.objects.bulk_create([placeholder], ignore_conflicts=True)


def _add_rows(file: CaseFile) -> None:
    for table in tables.TABLES:
        owner = {"case_id": file.case.id} if table.path_to_case == "case" else {}
        rows = [table.model(**tables.values_of(entry, table.model), **owner) for entry in getattr(file, table.name)]
        table.model._default_manager.bulk_create(rows, batch_size=1000)


def _add_chain(file: CaseFile) -> None:
    Stream.objects.create(id=file.case.id, length=len(file.events), head=bytes.fromhex(file.events[-1].hash))
    events = (
        Event(
            stream=file.case.id,
            commitment=bytes.fromhex(event.commitment) if event.commitment else None,
            hash=bytes.fromhex(event.hash),
            transaction=RawSQL("pg_current_xact_id()::text::bigint", (), BigIntegerField()),
            **tables.values_of(event, Event, without=("commitment", "hash")),
        )
        for event in file.events
    )
    Event.objects.bulk_create(events, batch_size=1000)


def _restore_attempts(locked: LockedCase) -> Iterator[str]:
    """Give each attempt its slot, its identity and its pin, under this site's key."""
    case = locked.case
    live = case.attempts.filter(imported=False).select_related("outcome", "revision__record", "revision__destination")
    attempts = list(live.order_by("dispatched_at"))
    writes = (each for each in attempts if each.kind == Kind.WRITE and each.revision.record.body is not None)
    slots = {each.pk: hashes_of(case, each.revision).slots for each in writes}
    every_slot = sorted({slot for variants in slots.values() for slot in variants})
    locked.lock_slots(every_slot)
    free_slot(every_slot, now=locked.now)
    for attempt in attempts:
        key, clash, settlement = attempt.outcome.key, None, Settlement(locked, attempt)
        if has_fields := attempt.pk in slots:
            for name, value in attempt_hashes(case, attempt.revision).items():
                setattr(attempt, name, value)
        if attempt.status not in UNSETTLED:
            attempt.save()
            continue
        if has_fields:
            # Two of its own may have been sent under names that have since come to mean one slot.
            attempt.shares_slot = case.attempts.filter(slot=attempt.slot, status__in=UNSETTLED).exists()
            others = Attempt.objects.filter(slot__in=slots[attempt.pk], status__in=UNSETTLED).exclude(case=case)
            clash = others.values_list("case__number", flat=True).first()
        _carry_over(settlement, clash=clash is not None)
        if clash is not None:
            yield f"“{key}” is disputed: case {clash} has an unsettled write for the same action and subject."
        elif attempt.kind == Kind.WRITE:
            yield f"“{key}” is {attempt.status}. Reconcile it, and do not send it again."
            if not has_fields:
                yield f"The fields of “{key}” are not in the file, so other cases cannot be stopped from repeating it."


def _carry_over(settlement: Settlement, *, clash: bool) -> None:
    attempt = settlement.attempt
    was = status = AttemptStatus(attempt.status)
    if attempt.brokered:
        # The other site may have sent it since, so this one must neither send it nor call it unsent.
        attempt.send_marked_at = attempt.send_marked_at or attempt.dispatched_at
    if clash:
        # Both may have happened. A dispute is what can stand beside another write in a slot, and goes to a person.
        status, attempt.possible_duplicate = AttemptStatus.DISPUTED, True
    elif was == AttemptStatus.IN_FLIGHT:
        status = AttemptStatus.FAILED if attempt.kind == Kind.READ else AttemptStatus.UNKNOWN
    pin(attempt.revision.record_id, holder=attempt.pk)
    settlement.move(status)
    if status != was:
        settlement.note("attempt.carried_over", status=status, repeat=clash or None)
    else:
        planner.notify(attempt)


def _keep_refusals(locked: LockedCase) -> Iterator[str]:
    for revision in Revision.objects.filter(proposal__case=locked.case, record__destroyed_at=None):
        Revision.objects.filter(pk=revision.pk).update(refusal_key=hashes_of(locked.case, revision).refusals[0])
    for refusal in locked.case.refusals.select_related("revision"):
        if refusal.revision.refusal_key:
            refusal.key = refusal.revision.refusal_key
            refusal.save(update_fields=["key"])
        elif not refusal.lifted_at and _is_unexpired(refusal.expires_at, locked.now):
            yield f"The subject of a refused {refusal.revision.action} is not in the file, so it binds only this case."


def _end_authority(locked: LockedCase) -> Iterator[str]:
    case = locked.case
    case.handoffs.filter(status=HandoffStatus.OFFERED).update(status=HandoffStatus.WITHDRAWN, answered_at=locked.now)
    approvals = Approval.objects.filter(revision__proposal__case=case, ended_at=None)
    approved = set(approvals.values_list("revision", flat=True))
    approvals.update(ended_at=locked.now)
    for proposal in case.proposals.exclude(outcome__status=OutcomeStatus.DONE).select_related("current", "outcome"):
        # What needed an approval there needs one here, even under a laxer policy.
        proposal.needs_person |= proposal.current.awaited_approval
        waiting = case.status == CaseStatus.OPEN and proposal.outcome.status == OutcomeStatus.OPEN
        if waiting and proposal.current_id in approved:
            yield f"The approval of “{proposal.outcome.key}” has ended. Any further send needs a new one."
        proposal.save(update_fields=["needs_person"])


def _is_unexpired(end: datetime | None, now: datetime) -> bool:
    return end is None or end > now
