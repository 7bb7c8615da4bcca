"""Amending, cancelling and closing a case."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Max, Q

from cases.actions.approvals import withdraw
from cases.actions.handoffs import amend_owner, end_offers
from cases.actions.leases import end_lease
from cases.actions.locking import LockedCase, lock_case
from cases.actions.opening import rewrite_task
from cases.actions.outcomes import set_outcomes
from cases.actions.waits import end_waits
from cases.models import Case
from cases.queries.case_state import CaseState, reversible_effects
from cases.queries.idle import was_closed_as_idle
from cases.queries.outcomes import is_unsettled
from cases.queries.sources import fields_of
from cases.rules import outcome_blockers, undo
from cases.rules.blockers import Code
from cases.rules.inputs import Amendment
from cases.rules.vocabulary import CaseStatus, OutcomeStatus
from core.actions import tokens
from core.db.transactions import action
from core.errors import Blocked, Forbidden, StaleRevision
from core.models import Actor, Token
from core.rules.roles import WORKERS, Role
from retention.actions.folders import set_closed

REFUSALS_OUTLIVE_CASE = timedelta(days=30)


@action
def amend(*, case_id: UUID, asked: Amendment, by: Actor) -> Case:
    """Correct the task, or change its limits. This is the only way to widen them."""
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        case = locked.case
        locked.require_open()
        if asked.revision != case.revision:
            raise StaleRevision("case", seen=asked.revision, current=case.revision)
        reason = locked.store.write("reason", {"reason": asked.reason})
        limits = {name: value for name, value in _limits(case, asked).items() if getattr(case, name) != value}
        locked.revise(**limits)
        changed, owner = sorted(limits.keys() - {"currency"}), case.owner
        if asked.owner:
            amend_owner(locked, asked.owner, by)
        if case.owner != owner:
            changed.append("owner")
        if asked.objective not in (None, fields_of(case.task).get("objective")):
            rewrite_task(locked, objective=asked.objective)
            locked.note("case.objective_changed", record=case.task)
            changed.append("objective")
        if asked.outcomes is not None:
            set_outcomes(locked, asked.outcomes)
        if asked.retries is not None:
            for outcome in case.outcomes.filter(status=OutcomeStatus.OPEN).annotate(last=Max("attempts__number")):
                outcome.last_attempt_allowed = (outcome.last or 0) + asked.retries
                outcome.save(update_fields=["last_attempt_allowed"])
            changed.append("retries")
        locked.note("case.amended", record=reason, changed=changed, revision=case.revision)
        return case


@action
def cancel(*, case_id: UUID, reason: str, by: Actor) -> Case:
    """Stop new work. It cannot recall a permission that a worker holds, and reconciliation goes on."""
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        if locked.case.status != CaseStatus.CANCELLED:
            locked.require_open()
            end(locked, CaseStatus.CANCELLED, {"reason": reason})
        return locked.case


@action
def close(*, case_id: UUID, disposition: str, by: Actor, keep_effects: Sequence[str] = ()) -> Case:
    """Close a case. `keep_effects` names the outcomes whose reversible effects are meant to stay."""
    by.require(*WORKERS)
    with lock_case(case_id, by) as locked:
        case = locked.case
        if case.status == CaseStatus.CLOSED and not was_closed_as_idle(case):
            return case
        state = CaseState(case, locked.now, among=is_unsettled())
        blockers = [
            each
            for history in state.histories.values()
            for each in outcome_blockers.unsettled(state.outcome_facts(history))
        ]
        reversible = reversible_effects(case, locked.now)
        blockers += undo.closing_blockers(reversible, keep_effects)
        holder = case.leased_to(locked.now)
        if holder and holder != by and not by.has(Role.REVIEWER) and not locked.store.restriction.restricted:
            blockers.append(Code.LEASE_HELD.blocker(f"{holder.name} is working on it."))
        if blockers:
            raise Blocked(blockers)
        for kept in undo.not_undone(reversible):
            locked.note("effect.kept", outcome=kept.key)
        end(locked, CaseStatus.CLOSED, {"disposition": disposition})
        return case


@action
def issue_case_token(*, case_id: UUID, expires_at: datetime, by: Actor) -> Token:
    by.require(*WORKERS)
    if by.scope:
        raise Forbidden("A token for one case cannot make another. Use the actor's own token.")
    with lock_case(case_id, by) as locked:
        locked.require_open()
        token = tokens.issue_scoped(actor=by, scope=case_id, expires_at=expires_at)
        locked.note("token.issued", about=token.pk)
        return token


def _limits(case: Case, asked: Amendment) -> dict[str, Any]:
    given = asked.model_fields_set
    limits = {name: getattr(asked, name) for name in given & {"deadline", "allowed_tools", "next_review_at"}}
    limits |= {name: getattr(asked, name) or [] for name in given & {"prohibited_actions", "next_transitions"}}
    if "budget" in given:
        limits["budget"] = asked.budget.exact("budget") if asked.budget else None
        limits["currency"] = asked.budget.currency if asked.budget else ""
    return limits


def end(locked: LockedCase, status: CaseStatus, why: dict[str, str], *, idle: bool = False) -> None:
    case = locked.case
    record = locked.store.keep_evidence("ending", why)
    end_lease(locked)
    end_offers(locked)
    end_waits(locked)
    withdraw(locked, case.proposals.all())
    locked.revise(status=status, ended_at=locked.now, ending=record)
    set_closed(case.folder, locked.now, now=locked.now)
    in_force = Q(expires_at=None) | Q(expires_at__gt=locked.now)
    case.refusals.filter(in_force, follows_case=True).update(expires_at=locked.now + REFUSALS_OUTLIVE_CASE)
    if status == CaseStatus.CLOSED:
        tokens.revoke_scoped(case.pk, now=locked.now)
    marks: dict[str, Any] = {"idle": True} if idle else {}
    locked.note(f"case.{status}", record=record, **marks)
