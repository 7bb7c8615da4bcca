"""Handing cases from one owner to the next. A case keeps its owner until another accepts it, or is assigned it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from cases.actions.escalations import escalate
from cases.actions.locking import LockedCase, load_locked_case, lock_case, lock_case_row
from cases.models import Case, Handoff
from cases.queries.case_state import can_review
from cases.queries.cases import case_id_of, load
from cases.queries.ownership import away, offered_to
from cases.rules.vocabulary import CaseStatus, Concern, HandoffStatus
from core.db import clock
from core.db.transactions import action
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role

TIME_TO_ANSWER = timedelta(hours=1)
MAX_REASSIGNED = 200


@dataclass(frozen=True)
class Reassigned:
    moved: list[Case]
    # Those that had ended or changed hands, or that the new owner may not review.
    left: list[Case]


@action
def offer(
    *, case_ids: Sequence[UUID], to: str, by: Actor, note: str | None = None, due_at: datetime | None = None
) -> list[Handoff]:
    """Offer cases to another reviewer: all of them, or none."""
    by.require(Role.REVIEWER)
    if not case_ids:
        raise Invalid({"cases": "Choose at least one case."})
    recipient, shift = Actor.objects.filter(name__iexact=to, is_agent=False).first(), uuid4()
    if recipient is None or recipient == by:
        raise Invalid({"to": "Name another person."})
    _require_present(recipient, field="to")
    due_at = due_at or clock.now() + TIME_TO_ANSWER
    return [_offer(case_id, shift, recipient, by, note, due_at) for case_id in sorted(set(case_ids))]


@action
def accept(*, handoff_id: UUID, by: Actor) -> Handoff:
    """Accept a handoff. Access is checked again, since it may have changed since the offer."""
    with _answering(handoff_id, by) as (locked, handoff):
        if handoff.to != by:
            raise Forbidden(f"This was offered to {handoff.to.name}, and only they can accept it.")
        _answer(locked, handoff, HandoffStatus.ACCEPTED, former_owner=_owner_name(locked.case))
        _set_owner(locked, by)
        return handoff


@action
def accept_shift(*, handoff_id: UUID, by: Actor) -> list[Handoff]:
    """Accept all that was offered together with this, still waits, and is still within their access."""
    load(case_id_of(Handoff, handoff_id), by)
    waiting = offered_to(by).filter(shift=Handoff.objects.get(pk=handoff_id).shift).order_by("case_id")
    if not waiting:
        raise Conflict("Nothing in this shift is waiting for your answer.", code="already_decided")
    return [accept(handoff_id=handoff.pk, by=by) for handoff in waiting]


@action
def decline(*, handoff_id: UUID, reason: str, by: Actor) -> Handoff:
    with _answering(handoff_id, by) as (locked, handoff):
        if handoff.to != by:
            raise Forbidden(f"This was offered to {handoff.to.name}, and only they can decline it.")
        _answer(locked, handoff, HandoffStatus.DECLINED, reason)
        # Whoever offered it may have left for the day.
        escalate(locked, Concern.HANDOFF_DECLINED)
        return handoff


@action
def withdraw_offer(*, handoff_id: UUID, by: Actor) -> Handoff:
    with _answering(handoff_id, by) as (locked, handoff):
        if by not in (handoff.offered_by, locked.case.owner):
            raise Forbidden(f"Only {handoff.offered_by.name} or the case's owner can withdraw this.")
        _answer(locked, handoff, HandoffStatus.WITHDRAWN)
        return handoff


@action
def take_on(*, case_id: UUID, by: Actor) -> Case:
    """Become the owner of a case that has escalated, or has no owner who can review it."""
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        locked.require_open()
        if not locked.case.escalations.filter(ended_at=None).exists():
            _require_owner(locked.case, by)
        end_offers(locked)
        locked.note("case.taken_on", former_owner=_owner_name(locked.case))
        _set_owner(locked, by)
        return locked.case


@action
def reassign(*, case_ids: Sequence[UUID], owner: Actor | None, to: Actor, reason: str, by: Actor) -> Reassigned:
    """Give `to` those of the cases that are still open and still `owner`'s. A manager needs nobody's acceptance."""
    by.require(Role.MANAGER)
    if not 0 < len(ids := sorted(set(case_ids))) <= MAX_REASSIGNED:
        raise Invalid({"case_ids": f"Tick from 1 to {MAX_REASSIGNED} cases."})
    if to == owner or to.is_agent:
        raise Invalid({"to": "Choose another reviewer."})
    _require_present(to, field="to")
    for case_id in ids:
        lock_case_row(case_id)
    result, shift = Reassigned([], []), uuid4()
    for case_id in ids:
        with load_locked_case(case_id, by) as locked:
            case = locked.case
            if case.status == CaseStatus.OPEN and case.owner == owner and can_review(to, case):
                _assign(locked, to, by, shift, reason)
                result.moved.append(case)
            else:
                result.left.append(case)
    return result


def amend_owner(locked: LockedCase, name: str, by: Actor) -> None:
    """Name a new owner in an amendment. Only a manager can take a case from a colleague who is looking after it."""
    case, owner = locked.case, Actor.objects.filter(name__iexact=name, is_agent=False).first()
    if owner is not None and owner == case.owner:
        return
    if owner is None or not can_review(owner, case):
        raise Invalid({"owner": f"Name an active reviewer who has access to {case.workflow_id}."})
    if not (by.has(Role.MANAGER) or case.escalations.filter(ended_at=None).exists()):
        _require_owner(case, by)
    _require_present(owner, field="owner")
    _assign(locked, owner, by, uuid4())


def require_unanswered(status: str) -> None:
    if status != HandoffStatus.OFFERED:
        raise Conflict(f"This handoff was already {status}.", code="already_decided")


def end_offers(locked: LockedCase) -> None:
    """Withdraw the case's open offer and end its escalations, because it has ended or changed hands."""
    for handoff in locked.case.handoffs.filter(status=HandoffStatus.OFFERED):
        _answer(locked, handoff, HandoffStatus.WITHDRAWN)
    locked.case.escalations.filter(ended_at=None).update(ended_at=locked.now)


def _offer(case_id: UUID, shift: UUID, to: Actor, by: Actor, note: str | None, due_at: datetime) -> Handoff:
    with lock_case(case_id, by) as locked:
        case = locked.case
        locked.require_open()
        _require_owner(case, by)
        if not can_review(to, case):
            needs = f"an active account, the reviewer role and access to {case.workflow_id}"
            raise Invalid(
                {"to": f"{to.name} cannot take case {case.number}, which needs {needs}. Choose someone else."}
            )
        locked.require_future(due_at, field="due_at")
        if case.handoffs.filter(status=HandoffStatus.OFFERED).exists():
            raise Conflict(f"Case {case.number} is already on offer. Withdraw that first.", code="already_offered")
        handoff = Handoff.objects.create(
            case=case,
            shift=shift,
            offered_by=by,
            to=to,
            note=locked.keep_reason(note) if note else None,
            offered_at=locked.now,
            due_at=due_at,
            since=_last_changed_hands(case),
        )
        case.escalations.filter(concern=Concern.HANDOFF_DECLINED, ended_at=None).update(ended_at=locked.now)
        locked.note("handoff.offered", about=handoff.pk, record=handoff.note, to=to.name)
        return handoff


def _assign(locked: LockedCase, to: Actor, by: Actor, shift: UUID, reason: str | None = None) -> None:
    """Record it as a handoff that needs no answer, which gives the new owner a notice and a brief."""
    end_offers(locked)
    handoff = Handoff.objects.create(
        case=locked.case,
        shift=shift,
        offered_by=by,
        to=to,
        note=locked.keep_reason(reason) if reason else None,
        status=HandoffStatus.ASSIGNED,
        offered_at=locked.now,
        due_at=locked.now,
        answered_at=locked.now,
        since=_last_changed_hands(locked.case),
    )
    former = _owner_name(locked.case)
    locked.revise(owner=to)
    locked.note("handoff.assigned", about=handoff.pk, record=handoff.note, to=to.name, former_owner=former)


def _owner_name(case: Case) -> str | None:
    return case.owner.name if case.owner else None


def _last_changed_hands(case: Case) -> datetime:
    moves = case.handoffs.filter(status__in=[HandoffStatus.ACCEPTED, HandoffStatus.ASSIGNED]).order_by("-answered_at")
    return moves.values_list("answered_at", flat=True).first() or case.opened_at


def _require_present(person: Actor, *, field: str) -> None:
    if away(clock.now()).filter(person=person).exists():
        raise Invalid({field: f"{person.name} is away. Choose someone else."})


@contextmanager
def _answering(handoff_id: UUID, by: Actor) -> Iterator[tuple[LockedCase, Handoff]]:
    by.require(Role.REVIEWER)
    with lock_case(case_id_of(Handoff, handoff_id), by) as locked:
        handoff = Handoff.objects.select_related("to", "offered_by").get(pk=handoff_id)
        require_unanswered(handoff.status)
        yield locked, handoff


def _answer(
    locked: LockedCase, handoff: Handoff, status: HandoffStatus, reason: str | None = None, **data: str | None
) -> None:
    handoff.status, handoff.answered_at = status, locked.now
    handoff.answer = locked.keep_reason(reason) if reason else None
    handoff.save()
    locked.note(f"handoff.{status}", about=handoff.pk, record=handoff.answer, **data)


def _set_owner(locked: LockedCase, owner: Actor) -> None:
    locked.revise(owner=owner)
    locked.case.escalations.filter(ended_at=None).update(ended_at=locked.now)


def _require_owner(case: Case, by: Actor) -> None:
    if case.owner and case.owner != by and can_review(case.owner, case):
        raise Forbidden(f"{case.owner.name} owns case {case.number}. Ask them to hand it off.", code="not_the_owner")
