"""Bringing a case in from a file. What happened comes with it, and what was allowed does not."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db import DataError, IntegrityError
from django.db.models import BigIntegerField
from django.db.models.expressions import RawSQL

from casekeep.casefile import checks, content, tables
from casekeep.casefile.format import CaseFile
from casekeep.graphs.indexing import index_folder
from cases.actions.settlement import Settlement, free_slot
from cases.actions.sources import queue_read
from cases.actions.turns import Turn, turn_on
from cases.actions.workflows import workflow_named
from cases.models import Approval, Attempt, Case, Destination
from cases.queries.lines import IDENTITY, REFUSAL, SLOT, effect_of
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, HandoffStatus, Kind, OutcomeStatus
from core import clock, jobs, keys
from core.errors import Conflict
from core.models import Actor, Event, Stream
from core.transactions import action, lock_names
from retention.actions.folders import pin

_STAND_IN = re.compile(r" \(imported [0-9a-f]+\)$")


@dataclass(frozen=True)
class Imported:
    case: Case
    # What whoever imported it needs to know.
    notes: list[str]


def import_case(file: CaseFile) -> Imported:
    """All of it, or nothing."""
    checks.require_sound(file)
    try:
        return _import(file)
    except (IntegrityError, DataError):
        raise Conflict("This file's rows clash with each other or with rows here. Export the case again.") from None


@action
def _import(file: CaseFile) -> Imported:
    lock_names([f"import {file.case.id}"])
    if known := Case.objects.filter(pk=file.case.id).first():
        raise Conflict(f"This case is already here, as case {known.number}.", code="already_here")
    now, workflow = clock.now(), workflow_named(file.case.workflow)
    _add_stand_ins(file)
    for name in sorted({revision.destination for revision in file.revisions}):
        Destination.objects.get_or_create(name=name)
    folder = content.admit_content(file, now=now)
    Case.objects.create(folder=folder, **tables.values_of(file.case, Case, without=("number",)))
    _add_rows(file)
    _add_chain(file)
    index_folder(folder)
    with turn_on(file.case.id, None) as turn:
        turn.note("case.imported", was=file.case.number, exported_at=file.exported_at.isoformat())
        notes = [*_hold_effects(turn), *_keep_refusals(turn), *_end_authority(turn), *content.notes_on(file)]
        queue_read(turn)
    if file.case.providers is not None and file.case.providers != workflow.policy.providers:
        notes.append(f"Its workflow was shared with other model providers than {workflow.name} is here. Check that.")
    jobs.wake("reconciliation")
    return Imported(turn.case, notes)


def _add_stand_ins(file: CaseFile) -> None:
    """They can do nothing, and their names can be neither mistaken for nor taken from anyone here."""
    known = set(Actor.objects.filter(pk__in=[actor.id for actor in file.actors]).values_list("pk", flat=True))
    for actor in (actor for actor in file.actors if actor.id not in known):
        stem = _STAND_IN.sub("", actor.name)[:100]
        name = f"{stem} (imported {actor.id.hex[:8]})"
        if Actor.objects.filter(name__iexact=name).exists():
            name = f"{stem} (imported {actor.id.hex})"
        stand_in = Actor(id=actor.id, name=name, is_agent=actor.is_agent, operator_id=actor.operator, is_active=False)
        stand_in.set_unusable_password()
        # Another import may be adding the same one.
        Actor.objects.bulk_create([stand_in], ignore_conflicts=True)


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


def _hold_effects(turn: Turn) -> Iterator[str]:
    """Give each attempt its slot, its identity and its pin, under this site's key."""
    case = turn.case
    live = case.attempts.filter(imported=False).select_related("outcome", "revision__record", "revision__destination")
    attempts = list(live.order_by("dispatched_at"))
    effects = {
        each.pk: effect_of(case, each.revision)
        for each in attempts
        if each.kind == Kind.WRITE and each.revision.record.body is not None
    }
    slots = {id: keys.pseudonyms(SLOT, *effect.slot) for id, effect in effects.items()}
    every_slot = sorted({slot for variants in slots.values() for slot in variants})
    turn.lock_slots(every_slot)
    free_slot(every_slot, now=turn.now)
    for attempt in attempts:
        key, clash, settlement = attempt.outcome.key, None, Settlement(turn, attempt)
        if effect := effects.get(attempt.pk):
            attempt.slot, attempt.identity = slots[attempt.pk][0], keys.pseudonym(IDENTITY, *effect.identity)
        if attempt.status not in UNSETTLED:
            attempt.save()
            continue
        if effect:
            rivals = Attempt.objects.filter(slot__in=slots[attempt.pk], status__in=UNSETTLED).exclude(case=case)
            clash = rivals.values_list("case__number", flat=True).first()
        _carry_over(settlement, clash=clash is not None)
        if clash is not None:
            yield f"“{key}” is disputed: case {clash} has an unsettled write for the same action and subject."
        elif attempt.kind == Kind.WRITE:
            yield f"“{key}” is {attempt.status}. Reconcile it, and do not send it again."
            if not effect:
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


def _keep_refusals(turn: Turn) -> Iterator[str]:
    for refusal in turn.case.refusals.select_related("revision__record"):
        if refusal.revision.record.body is not None:
            refusal.key = keys.pseudonym(REFUSAL, *effect_of(turn.case, refusal.revision).refusal)
            refusal.save(update_fields=["key"])
        elif not refusal.lifted_at and _is_ahead(refusal.expires_at, turn.now):
            yield f"The subject of a refused {refusal.revision.action} is not in the file, so it binds only this case."


def _end_authority(turn: Turn) -> Iterator[str]:
    case = turn.case
    case.handoffs.filter(status=HandoffStatus.OFFERED).update(status=HandoffStatus.WITHDRAWN, answered_at=turn.now)
    approvals = Approval.objects.filter(revision__proposal__case=case, ended_at=None)
    approved = set(approvals.values_list("revision", flat=True))
    approvals.update(ended_at=turn.now)
    for proposal in case.proposals.exclude(outcome__status=OutcomeStatus.DONE).select_related("current", "outcome"):
        # What needed an approval there needs one here, even under a laxer policy.
        proposal.needs_person |= proposal.current.rule.approvals > 0
        waiting = case.status == CaseStatus.OPEN and proposal.outcome.status == OutcomeStatus.OPEN
        if waiting and proposal.current_id in approved:
            proposal.review_at = turn.now
            yield f"The approval of “{proposal.outcome.key}” has ended. Any further send needs a new one."
        proposal.save(update_fields=["needs_person", "review_at"])


def _is_ahead(end: datetime | None, now: datetime) -> bool:
    return end is None or end > now
