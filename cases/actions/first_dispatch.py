"""Adding an outcome, proposing its first effect and dispatching that, in one transaction."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from cases.actions.dispatch import Dispatching, Held, load_to_dispatch, lock_slot_and_caps
from cases.actions.leases import lease_blockers, use_lease
from cases.actions.locking import LockedCase
from cases.actions.outcomes import create_outcome
from cases.actions.proposals import effect_asked, propose_in
from cases.models import Attempt, Case, Destination, Outcome, Proposal
from cases.queries.caps import Spending
from cases.queries.case_state import CaseState
from cases.queries.cases import NO_SUCH_CASE
from cases.queries.hashes import Hashes
from cases.queries.outcomes import ask_for_count, next_position
from cases.queries.spellings import exact_destination, find_destination
from cases.rules.case_blockers import against_sender
from cases.rules.inputs import NewOutcome, NewProposal
from core.db import prepared
from core.db.transactions import action
from core.errors import Blocked, Blocker, NotFound
from core.models import Actor
from retention.actions.subjects import enrol
from retention.rules.vocabulary import Lifetime


@dataclass(frozen=True)
class BlockedProposal:
    """A proposal that was made, and what stopped its dispatch."""

    proposal: Proposal
    blockers: list[Blocker]

    @property
    def remembered(self) -> Proposal:
        return self.proposal


@dataclass(frozen=True)
class AlreadyProposed:
    """Nothing was done, so no Idempotency-Key remembers it, nor keeps a hash of fields that may have been erased."""

    outcome: Outcome


@action
def propose_and_dispatch(
    *, case_id: UUID, lease: str, asked: NewProposal, description: str, by: Actor
) -> Attempt | BlockedProposal | AlreadyProposed:
    """An outcome that already has a proposal is left untouched: only its worker can say whether to replace that."""
    if (workflow := _lock_case.first(case_id)) is None:
        raise NotFound(NO_SUCH_CASE)
    # These come in one round trip with the case.
    outcomes, count = _outcome.ask(case_id, asked.outcome), ask_for_count(case_id)
    destinations = exact_destination.ask(asked.destination)
    with load_to_dispatch(case_id, workflow, by) as locked:
        outcome = next(iter(outcomes()), None)
        if outcome and hasattr(outcome, "proposal"):
            return AlreadyProposed(outcome)
        use_lease(locked, lease)
        destination = next(iter(destinations()), None) or find_destination(asked.destination)
        locked.store.expect(Lifetime.EVIDENCE.value)
        # These come before the journal, which proposing writes to.
        held = _lock_ahead(locked, asked, destination, by)
        if outcome is None:
            position = next_position(locked.case, count(), field="outcome")
            locked.revise()
            new = NewOutcome(key=asked.outcome, description=description)
            outcome = create_outcome(locked, new, position=position, field="")
        state = CaseState(locked.case, locked.now, locked.store.restriction, among=outcome)
        proposal, _ = propose_in(locked, state, asked)
        dispatching = Dispatching(locked, held, state, state.narrow_to(outcome), proposal)
        own = [*lease_blockers(locked, lease), *against_sender(state.facts, by.purposes)]
        # Nobody could have approved it yet, so waiting for a reviewer is no refused send.
        decided = dispatching.decide(own, quiet_if_pending=True)
        return BlockedProposal(proposal, decided.blockers) if isinstance(decided, Blocked) else decided


def _lock_ahead(locked: LockedCase, asked: NewProposal, destination: Destination | None, by: Actor) -> Held:
    """Lock the slot and the caps of an effect that is about to be proposed."""
    effect = effect_asked(locked.case, asked)
    spending = Spending(locked.case, effect.action, effect.subject, enrol(asked.subjects), by.pk)
    return lock_slot_and_caps(locked, Hashes(effect, destination.name if destination else None), spending)


@prepared.Query
def _lock_case(case_id: UUID) -> QuerySet[Case, str]:
    return Case.objects.filter(pk=case_id).select_for_update(no_key=True).values_list("workflow", flat=True)


@prepared.Query
def _outcome(case_id: UUID, key: str) -> QuerySet[Outcome]:
    return Outcome.objects.filter(case=case_id, key=key).select_related("proposal")
