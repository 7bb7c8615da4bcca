"""Giving permission to send. Nothing may be sent until this transaction has committed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import cast
from uuid import UUID

from django.db.models import QuerySet

from cases.actions import caps, dispatch_mark, freezes, planner, spot_checks
from cases.actions.leases import lease_blockers
from cases.actions.locking import LockedCase, load_locked_case
from cases.actions.settlement import free_slot
from cases.actions.sources import queue_read
from cases.models import Attempt, Case, Proposal, Revision
from cases.queries.approved_sends import approved_send, is_to_try
from cases.queries.caps import Counter, Spending, counters_for, spending_of
from cases.queries.case_state import CaseState
from cases.queries.cases import NO_SUCH_CASE
from cases.queries.hashes import Hashes, attempt_hashes, hashes_of
from cases.queries.outcome_history import OutcomeHistory
from cases.rules import authority
from cases.rules.blockers import DUPLICATE_CODES, Code, in_order
from cases.rules.case_blockers import against_sender
from cases.rules.facts import ProposalFacts
from cases.rules.vocabulary import AttemptStatus, Kind
from core import jobs
from core.db import prepared
from core.db.transactions import action, share_names
from core.errors import Blocked, Blocker, Erased, NotFound
from core.models import Actor
from retention.actions.folders import pin


@action
def dispatch(*, proposal_id: UUID, lease: str, by: Actor) -> Attempt | Blocked:
    """Run the gate and create an attempt. `Blocked` is returned, not raised, so that its event is committed."""
    with _lock_to_dispatch(proposal_id, by) as dispatching:
        lost = lease_blockers(dispatching.locked, lease)
        return dispatching.decide([*lost, *against_sender(dispatching.state.facts, by.purposes)])


@action
def dispatch_approved(proposal_id: UUID) -> Attempt | Blocked | None:
    """Dispatch, with no lease, what a person approved for a destination that sends on approval. None if it is not."""
    with _lock_to_dispatch(proposal_id, None) as dispatching:
        state = dispatching.state
        send = approved_send(state, state.ruling(), dispatching.history)
        return dispatching.decide(send.blockers) if send and is_to_try(send) else None


@dataclass(frozen=True)
class Held:
    """The slot and the caps that a dispatch has locked."""

    hashes: Hashes
    counters: list[Counter]


@dataclass(frozen=True)
class Dispatching:
    """A proposal whose case, slot and caps are locked."""

    locked: LockedCase
    held: Held
    state: CaseState
    history: OutcomeHistory
    proposal: Proposal

    def __post_init__(self) -> None:
        self.state.counters[self.proposal.current_id] = self.held.counters

    def decide(self, senders_blockers: list[Blocker], *, quiet_if_pending: bool = False) -> Attempt | Blocked:
        """With `quiet_if_pending`, a proposal that only awaits approval is not journalled as a blocked dispatch."""
        locked, history = self.locked, self.history
        ruling, key = self.state.ruling(), history.outcome.key
        own = ruling.against_dispatch(key)
        if quiet_if_pending and {blocker.code for blocker in own} == {Code.APPROVAL_PENDING}:
            return Blocked(own)
        if blockers := in_order([*own, *ruling.needs_fresh_read(key), *senders_blockers]):
            return _record_blocked(locked, history, self.proposal, blockers)
        if any(other.status == AttemptStatus.IN_FLIGHT for other in (*history.attempts, *history.neighbours)):
            free_slot(self.held.hashes.slots, now=locked.now)
        attempt = _permit(locked, history, self.proposal.current, cast(ProposalFacts, ruling.outcome(key).proposal))
        caps.spend(attempt, self.held.counters)
        return attempt


@contextmanager
def _lock_to_dispatch(proposal_id: UUID, by: Actor | None) -> Iterator[Dispatching]:
    if (found := _lock_case_of.first(proposal_id)) is None:
        raise NotFound(NO_SUCH_CASE)
    with load_to_dispatch(*found, by) as locked:
        # The locks are named from the revision. All that the gate weighs is read afresh once they are held.
        [revision] = _current_revision(proposal_id)
        held = lock_slot_and_caps(locked, hashes_of(locked.case, revision), spending_of(locked.case, revision))
        state = CaseState(locked.case, locked.now, locked.store.restriction, among=proposal_id)
        yield Dispatching(locked, held, state, *state.history_and_proposal(proposal_id))


def load_to_dispatch(case_id: UUID, workflow: str, by: Actor | None) -> AbstractContextManager[LockedCase]:
    """Load a case whose row the caller has locked, holding off freezes and changes to its workflow's caps."""
    # Before the policy is read, so that its caps cannot change until this has been charged to them.
    share_names([freezes.LOCK, caps.policy_lock(workflow)])
    return load_locked_case(case_id, by)


def lock_slot_and_caps(locked: LockedCase, hashes: Hashes, spending: Spending) -> Held:
    counters = counters_for(spending)
    locked.lock_slots([*hashes.locks, *caps.locks(counters)])
    return Held(hashes, counters)


@prepared.Query
def _lock_case_of(proposal_id: UUID) -> QuerySet[Case, tuple[UUID, str]]:
    found = Case.objects.filter(proposals=proposal_id).select_for_update(of=["self"], no_key=True)
    return found.values_list("pk", "workflow")


@prepared.Query
def _current_revision(proposal_id: UUID) -> QuerySet[Revision]:
    return Revision.objects.select_related("record").defer("record__search").filter(current_of=proposal_id)


def _permit(locked: LockedCase, history: OutcomeHistory, revision: Revision, facts: ProposalFacts) -> Attempt:
    destination, is_write = revision.destination, facts.rule.kind == Kind.WRITE
    limits = [
        locked.now + timedelta(seconds=destination.send_seconds),
        authority.approved_until(facts, locked.now),
        locked.case.deadline,
    ]
    send_by = min(limit for limit in limits if limit)
    attempt = prepared.new(
        Attempt,
        case=locked.case,
        outcome=history.outcome,
        revision=revision,
        number=len(history.attempts) + 1,
        kind=facts.rule.kind,
        sender=None if destination.brokered else locked.by,
        dispatched_at=locked.now,
        changed_at=locked.now,
        send_by=send_by,
        brokered=destination.brokered,
        settle_by=send_by + timedelta(seconds=(destination.settle_seconds or 0) + destination.overdue_seconds),
        settle_seconds=destination.settle_seconds,
        repeat_window=facts.rule.repeat_window,
        amount=revision.amount,
        currency=revision.currency,
        observed=facts.observing,
        would_block=authority.would_block(history.outcome.key, facts, locked.now),
        tier=facts.requirement.tier if facts.requirement else None,
        **(attempt_hashes(locked.case, revision) if is_write else {}),
    )
    prepared.insert(attempt)
    planner.notify(attempt)
    if not pin(revision.record_id, holder=attempt.pk):
        raise Erased("The fields of this proposal have just been erased. Propose it again.")
    locked.note(
        "attempt.dispatched",
        about=attempt.pk,
        outcome=history.outcome.key,
        revision=revision.number,
        attempt=attempt.number,
        destination=destination.name,
        brokered=attempt.brokered or None,
        on_approval=locked.by is None or None,
        would_block=attempt.would_block or None,
    )
    if attempt.brokered:
        jobs.wake("reconciliation")
    spot_checks.draw(attempt, facts)
    dispatch_mark.note(attempt)
    return attempt


def _record_blocked(
    locked: LockedCase, history: OutcomeHistory, proposal: Proposal, blockers: list[Blocker]
) -> Blocked:
    key = history.outcome.key
    own = {blocker.code for blocker in blockers if blocker.outcome == key}
    duplicate = not own.isdisjoint(DUPLICATE_CODES)
    if duplicate:
        locked.change(duplicates_prevented=locked.case.duplicates_prevented + 1)
    if Code.SOURCE_STALE in own:
        queue_read(locked)
        jobs.wake("reconciliation")
    codes = sorted({blocker.code for blocker in blockers})
    locked.note("dispatch.blocked", about=proposal.pk, outcome=key, blockers=codes, duplicate=duplicate or None)
    return Blocked(blockers)
