"""Handing cases from one owner to the next. A case keeps its owner until someone else has accepted it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from uuid import UUID, uuid4

from cases.actions.turns import Turn, turn_on
from cases.models import Case, Handoff
from cases.queries.cases import case_id_of, load
from cases.queries.ownership import offered_to
from cases.queries.standing import can_review
from cases.rules.vocabulary import HandoffStatus
from core.errors import Conflict, Forbidden, Invalid
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action

TIME_TO_ANSWER = timedelta(hours=1)


@action
def offer(
    *, case_ids: Sequence[UUID], to: str, by: Actor, note: str | None = None, due_at: datetime | None = None
) -> list[Handoff]:
    """Offer them all, or none."""
    by.require(Role.REVIEWER)
    if not case_ids:
        raise Invalid({"cases": "Choose at least one case."})
    oncoming, shift = Actor.objects.filter(name__iexact=to, is_agent=False).first(), uuid4()
    if oncoming is None or oncoming == by:
        raise Invalid({"to": "Name another person."})
    return [_offer(case_id, shift, oncoming, by, note, due_at) for case_id in sorted(set(case_ids))]


@action
def accept(*, handoff_id: UUID, by: Actor) -> Handoff:
    """Their access is checked again, since it may have changed since the offer."""
    with _answering(handoff_id, by) as (turn, handoff):
        if handoff.to != by:
            raise Forbidden(f"This was offered to {handoff.to.name}, and only they can accept it.")
        _answer(turn, handoff, HandoffStatus.ACCEPTED)
        _give_to(turn, by)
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
    with _answering(handoff_id, by) as (turn, handoff):
        if handoff.to != by:
            raise Forbidden(f"This was offered to {handoff.to.name}, and only they can decline it.")
        _answer(turn, handoff, HandoffStatus.DECLINED, reason)
        return handoff


@action
def withdraw_offer(*, handoff_id: UUID, by: Actor) -> Handoff:
    with _answering(handoff_id, by) as (turn, handoff):
        if by not in (handoff.offered_by, turn.case.owner):
            raise Forbidden(f"Only {handoff.offered_by.name} or the case's owner can withdraw this.")
        _answer(turn, handoff, HandoffStatus.WITHDRAWN)
        return handoff


@action
def take_on(*, case_id: UUID, by: Actor) -> Case:
    """Become the owner of a case that has escalated, or has no owner who can review it."""
    by.require(Role.REVIEWER)
    with turn_on(case_id, by) as turn:
        turn.require_open()
        if not turn.case.escalations.filter(ended_at=None).exists():
            _require_owner(turn.case, by)
        end_offers(turn)
        _give_to(turn, by)
        turn.note("case.taken_on")
        return turn.case


def end_offers(turn: Turn) -> None:
    """For when the case ends, or changes hands in some other way."""
    for handoff in turn.case.handoffs.filter(status=HandoffStatus.OFFERED):
        _answer(turn, handoff, HandoffStatus.WITHDRAWN)
    turn.case.escalations.filter(ended_at=None).update(ended_at=turn.now)


def _offer(case_id: UUID, shift: UUID, to: Actor, by: Actor, note: str | None, due_at: datetime | None) -> Handoff:
    with turn_on(case_id, by) as turn:
        case = turn.case
        turn.require_open()
        _require_owner(case, by)
        if not can_review(to, case):
            needs = f"an active account, the reviewer role and access to {case.workflow_id}"
            raise Invalid(
                {"to": f"{to.name} cannot take case {case.number}, which needs {needs}. Choose someone else."}
            )
        if due_at and due_at <= turn.now:
            raise Invalid({"due_at": "Give a time in the future."})
        if case.handoffs.filter(status=HandoffStatus.OFFERED).exists():
            raise Conflict(f"Case {case.number} is already on offer. Withdraw that first.", code="already_offered")
        accepted = case.handoffs.filter(status=HandoffStatus.ACCEPTED).order_by("-answered_at")
        handoff = Handoff.objects.create(
            case=case,
            shift=shift,
            offered_by=by,
            to=to,
            note=turn.store.keep_evidence("reason", {"reason": note}) if note else None,
            offered_at=turn.now,
            due_at=due_at or turn.now + TIME_TO_ANSWER,
            since=accepted.values_list("answered_at", flat=True).first() or case.opened_at,
        )
        turn.note("handoff.offered", about=handoff.pk, record=handoff.note, to=to.name)
        return handoff


@contextmanager
def _answering(handoff_id: UUID, by: Actor) -> Iterator[tuple[Turn, Handoff]]:
    by.require(Role.REVIEWER)
    with turn_on(case_id_of(Handoff, handoff_id), by) as turn:
        handoff = Handoff.objects.select_related("to", "offered_by").get(pk=handoff_id)
        if handoff.status != HandoffStatus.OFFERED:
            raise Conflict(f"This handoff was already {handoff.status}.", code="already_decided")
        yield turn, handoff


def _answer(turn: Turn, handoff: Handoff, status: HandoffStatus, reason: str | None = None) -> None:
    handoff.status, handoff.answered_at = status, turn.now
    handoff.answer = turn.store.keep_evidence("reason", {"reason": reason}) if reason else None
    handoff.save()
    turn.note(f"handoff.{status}", about=handoff.pk, record=handoff.answer)


def _give_to(turn: Turn, owner: Actor) -> None:
    turn.revise(owner=owner)
    turn.case.escalations.filter(ended_at=None).update(ended_at=turn.now)


def _require_owner(case: Case, by: Actor) -> None:
    if case.owner and case.owner != by and can_review(case.owner, case):
        raise Forbidden(f"{case.owner.name} owns case {case.number}. Ask them to hand it off.", code="not_the_owner")
