"""Striking out a mistaken record of work done by hand, and bringing back the proposal that it replaced."""

from uuid import UUID, uuid4

from cases.actions.approvals import end_approvals
from cases.actions.locking import LockedCase, lock_case
from cases.actions.settlement import Settlement
from cases.models import Approval, Attempt, Proposal, Revision
from cases.queries.outcome_history import slots_of
from cases.rules.vocabulary import AttemptStatus, Basis
from core.db.transactions import action
from core.errors import Conflict
from core.models import Actor
from core.rules.roles import Role
from retention.rules.vocabulary import Status


def may_correct(attempt: Attempt, by: Actor | None) -> bool:
    """Only its author may, while it rests on their word alone and nothing has followed it."""
    on_their_word = attempt.status in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.UNKNOWN) or (
        (attempt.status, attempt.basis) == (AttemptStatus.SUCCEEDED, Basis.RECEIPT)
    )
    return (
        attempt.manual
        and attempt.sender == by
        and on_their_word
        and not attempt.unapproved_checked_at
        and Proposal.objects.filter(current=attempt.revision_id).exists()
        and not attempt.outcome.attempts.filter(number__gt=attempt.number).exists()
    )


def correctable(locked: LockedCase, attempt_id: UUID, *, outcome: str) -> Attempt:
    attempt = locked.case.attempts.filter(pk=attempt_id, outcome__key=outcome).first()
    if attempt is None or not may_correct(attempt, locked.by):
        raise Conflict("Only its author can correct this, and only until someone checks it. Reconcile it instead.")
    return attempt


@action
def withdraw_manual_effect(*, case_id: UUID, outcome: str, attempt_id: UUID, reason: str, by: Actor) -> Attempt:
    """Say that what was recorded as done by hand was not done at all."""
    by.require(Role.REVIEWER)
    with lock_case(case_id, by) as locked:
        attempt = correctable(locked, attempt_id, outcome=outcome)
        locked.lock_slots(slots_of(attempt, locked.case))
        strike_out(locked, attempt, reason)
        return attempt


def strike_out(locked: LockedCase, attempt: Attempt, reason: str | None = None) -> None:
    """Its slot must be locked. The attempt stays in the history, as failed."""
    settlement, revision = Settlement(locked, attempt), attempt.revision
    attempt.unapproved = attempt.possible_duplicate = False
    settlement.move(AttemptStatus.FAILED, basis=Basis.PERSON)
    settlement.note("attempt.struck_out", locked.keep_reason(reason) if reason else None)
    if (revision.by_id, revision.at) != (attempt.sender_id, attempt.recorded_at):
        return
    # The record made this revision, and no worker must take it for a proposal.
    proposal = revision.proposal
    earlier = proposal.revisions.filter(number=revision.number - 1, record__status=Status.CURRENT).first()
    if earlier:
        _restore(locked, proposal, earlier, after=revision)
    else:
        revision.withdrawn_at = locked.now
        revision.save(update_fields=["withdrawn_at"])


def _restore(locked: LockedCase, proposal: Proposal, earlier: Revision, *, after: Revision) -> None:
    """Make a copy of a revision current, with its approvals and the times at which they end."""
    approvals, number = list(earlier.approvals.all()), earlier.number
    earlier.pk, earlier.number = uuid4(), after.number + 1
    earlier.save(force_insert=True)
    for approval in approvals:
        approval.pk, approval.revision = uuid4(), earlier
    Approval.objects.bulk_create(approvals)
    proposal.current = earlier
    proposal.save(update_fields=["current"])
    if after.revoked_at:
        end_approvals(locked, proposal, revoked=True)
    key = proposal.outcome.key
    locked.note("proposal.restored", about=proposal.pk, outcome=key, revision=earlier.number, restored=number)
