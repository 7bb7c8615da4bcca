"""Amending, cancelling and closing a case."""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db.models import Max, Q

from cases.actions.decisions import withdraw
from cases.actions.handoffs import end_offers
from cases.actions.leases import end_lease
from cases.actions.opening import owner_named, rewrite_task
from cases.actions.outcomes import set_outcomes
from cases.actions.turns import Turn, turn_on
from cases.models import Case
from cases.queries.resting import was_closed_as_idle
from cases.queries.sources import fields_of
from cases.queries.standing import Standing
from cases.rules import gate
from cases.rules.blockers import Code
from cases.rules.inputs import Amendment
from cases.rules.vocabulary import CaseStatus, OutcomeStatus
from core.actions import tokens
from core.errors import Blocked, Forbidden, StaleRevision
from core.models import Actor, Token
from core.rules.roles import WORKERS, Role
from core.transactions import action
from retention.actions.folders import set_closed

REFUSALS_OUTLIVE_CASE = timedelta(days=30)


@action
def amend(*, case_id: UUID, asked: Amendment, by: Actor) -> Case:
    """Correct the task, or change its limits. This is the only way to widen them."""
    by.require(Role.REVIEWER)
    with turn_on(case_id, by) as turn:
        case = turn.case
        turn.require_open()
        if asked.revision != case.revision:
            raise StaleRevision("case", seen=asked.revision, current=case.revision)
        reason = turn.store.write("reason", {"reason": asked.reason})
        limits = {name: value for name, value in _limits(case, asked).items() if getattr(case, name) != value}
        turn.revise(**limits)
        if "owner" in limits:
            end_offers(turn)
        changed = sorted(limits.keys() - {"currency"})
        if asked.objective not in (None, fields_of(case.task).get("objective")):
            rewrite_task(turn, objective=asked.objective)
            turn.note("case.objective_changed", record=case.task)
            changed.append("objective")
        if asked.outcomes is not None:
            set_outcomes(turn, asked.outcomes)
        if asked.retries is not None:
            for outcome in case.outcomes.filter(status=OutcomeStatus.OPEN).annotate(last=Max("attempts__number")):
                outcome.last_attempt_allowed = (outcome.last or 0) + asked.retries
                outcome.save(update_fields=["last_attempt_allowed"])
            changed.append("retries")
        turn.note("case.amended", record=reason, changed=changed, revision=case.revision)
        return case


@action
def cancel(*, case_id: UUID, reason: str, by: Actor) -> Case:
    """Stop new work. It cannot recall a permission that a worker holds, and reconciliation goes on."""
    by.require(Role.REVIEWER)
    with turn_on(case_id, by) as turn:
        if turn.case.status != CaseStatus.CANCELLED:
            turn.require_open()
            end(turn, CaseStatus.CANCELLED, {"reason": reason})
        return turn.case


@action
def close(*, case_id: UUID, disposition: str, by: Actor) -> Case:
    by.require(*WORKERS)
    with turn_on(case_id, by) as turn:
        case = turn.case
        if case.status == CaseStatus.CLOSED and not was_closed_as_idle(case):
            return case
        standing = Standing(case, turn.now)
        in_the_way = [each for line in standing.lines.values() for each in gate.unsettled(standing.outcome_facts(line))]
        holder = case.leased_to(turn.now)
        if holder and holder != by and not by.has(Role.REVIEWER) and not turn.store.seal.restricted:
            in_the_way.append(Code.LEASE_HELD.blocker(f"{holder.name} is working on it."))
        if in_the_way:
            raise Blocked(in_the_way)
        end(turn, CaseStatus.CLOSED, {"disposition": disposition})
        return case


@action
def issue_case_token(*, case_id: UUID, expires_at: datetime, by: Actor) -> Token:
    by.require(*WORKERS)
    if by.scope:
        raise Forbidden("A token for one case cannot make another. Use the actor's own token.")
    with turn_on(case_id, by) as turn:
        turn.require_open()
        token = tokens.issue_scoped(actor=by, scope=case_id, expires_at=expires_at)
        turn.note("token.issued", about=token.pk)
        return token


def _limits(case: Case, asked: Amendment) -> dict[str, Any]:
    given = asked.model_fields_set
    limits = {name: getattr(asked, name) for name in given & {"deadline", "allowed_tools", "next_review_at"}}
    limits |= {name: getattr(asked, name) or [] for name in given & {"prohibited_actions", "next_transitions"}}
    if "budget" in given:
        limits["budget"] = asked.budget.exact("budget") if asked.budget else None
        limits["currency"] = asked.budget.currency if asked.budget else ""
    if asked.owner:
        limits["owner"] = owner_named(asked.owner, case.workflow_id)
    return limits


def end(turn: Turn, status: CaseStatus, why: dict[str, str], *, idle: bool = False) -> None:
    case = turn.case
    record = turn.store.keep_evidence("ending", why)
    end_lease(turn)
    end_offers(turn)
    withdraw(turn, case.proposals.all())
    turn.revise(status=status, ended_at=turn.now, ending=record)
    set_closed(case.folder, turn.now, now=turn.now)
    in_force = Q(expires_at=None) | Q(expires_at__gt=turn.now)
    case.refusals.filter(in_force, follows_case=True).update(expires_at=turn.now + REFUSALS_OUTLIVE_CASE)
    if status == CaseStatus.CLOSED:
        tokens.revoke_scoped(case.pk, now=turn.now)
    marks: dict[str, Any] = {"idle": True} if idle else {}
    turn.note(f"case.{status}", record=record, **marks)
