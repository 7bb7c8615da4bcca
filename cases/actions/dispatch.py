"""Dispatch decides. Only once its transaction has committed may anything be sent."""

from datetime import timedelta
from typing import cast
from uuid import UUID

from django.db.models import QuerySet

from cases.actions import freezes
from cases.actions.leases import lease_blockers
from cases.actions.settlement import free_slot
from cases.actions.sources import queue_read
from cases.actions.turns import Turn, turn_on_locked
from cases.models import Attempt, Case, Proposal, Revision
from cases.queries.cases import NO_SUCH_CASE
from cases.queries.lines import IDENTITY, SLOT, Line, effect_of
from cases.queries.standing import Standing
from cases.rules import authority
from cases.rules.blockers import DUPLICATE_CODES, Code, in_order
from cases.rules.effects import Effect
from cases.rules.facts import ProposalFacts
from cases.rules.vocabulary import AttemptStatus, Kind
from core import jobs, keys, prepared
from core.errors import Blocked, Blocker, Erased, NotFound
from core.models import Actor
from core.transactions import action, lock_names
from retention.actions.folders import pin


@action
def dispatch(*, proposal_id: UUID, lease: str, by: Actor) -> Attempt | Blocked:
    """A refusal is returned, not raised, because it is journalled and must not be rolled back."""
    if (case_id := _lock_case_of.first(proposal_id)) is None:
        raise NotFound(NO_SUCH_CASE)
    with turn_on_locked(case_id, by) as turn:
        [revision] = _current_revision(proposal_id)
        effect = effect_of(turn.case, revision)
        slots = keys.pseudonyms(SLOT, *effect.slot)
        lock_names([freezes.LOCK], shared=True)
        turn.lock_slots(slots)

        lost = lease_blockers(turn, lease)
        standing = Standing(turn.case, turn.now, turn.store.seal)
        line, proposal = standing.line_of(proposal_id)
        ruling, key = standing.ruling(), line.outcome.key
        facts = cast(ProposalFacts, ruling.outcome(key).proposal)
        if blockers := in_order([*ruling.against_dispatch(key), *ruling.needs_fresh_read(key), *lost]):
            return _turn_away(turn, line, proposal, facts, blockers)
        if any(other.status == AttemptStatus.IN_FLIGHT for other in (*line.attempts, *line.neighbours)):
            free_slot(slots, now=turn.now)
        return _permit(turn, line, proposal.current, facts, effect)


@prepared.Query
def _lock_case_of(proposal_id: UUID) -> QuerySet[Case, UUID]:
    found = Case.objects.filter(proposals=proposal_id).select_for_update(of=["self"], no_key=True)
    return found.values_list("pk", flat=True)


@prepared.Query
def _current_revision(proposal_id: UUID) -> QuerySet[Revision]:
    return Revision.objects.select_related("record").defer("record__search").filter(current_of=proposal_id)


def _permit(turn: Turn, line: Line, revision: Revision, facts: ProposalFacts, effect: Effect) -> Attempt:
    destination, is_write = revision.destination, facts.rule.kind == Kind.WRITE
    limits = [
        turn.now + timedelta(seconds=destination.send_seconds),
        authority.approved_until(facts, turn.now),
        turn.case.deadline,
    ]
    send_by = min(limit for limit in limits if limit)
    attempt = Attempt(
        case=turn.case,
        outcome=line.outcome,
        revision=revision,
        number=len(line.attempts) + 1,
        kind=facts.rule.kind,
        sender=None if destination.brokered else turn.by,
        dispatched_at=turn.now,
        changed_at=turn.now,
        send_by=send_by,
        brokered=destination.brokered,
        settle_by=send_by + timedelta(seconds=(destination.settle_seconds or 0) + destination.overdue_seconds),
        settle_seconds=destination.settle_seconds,
        slot=keys.pseudonym(SLOT, *effect.slot) if is_write else "",
        identity=keys.pseudonym(IDENTITY, *effect.identity) if is_write else "",
        repeat_window=facts.rule.repeat_window,
        amount=effect.amount,
        currency=effect.currency,
    )
    prepared.insert(attempt)
    if not pin(revision.record_id, holder=attempt.pk):
        raise Erased("The fields of this proposal have just been erased. Propose it again.")
    turn.note(
        "attempt.dispatched",
        about=attempt.pk,
        outcome=line.outcome.key,
        revision=revision.number,
        attempt=attempt.number,
        destination=destination.name,
        brokered=attempt.brokered or None,
    )
    if attempt.brokered:
        jobs.wake("reconciliation")
    return attempt


def _turn_away(turn: Turn, line: Line, proposal: Proposal, facts: ProposalFacts, blockers: list[Blocker]) -> Blocked:
    key = line.outcome.key
    own = {blocker.code for blocker in blockers if blocker.outcome == key}
    duplicate = not own.isdisjoint(DUPLICATE_CODES)
    if duplicate:
        turn.change(duplicates_prevented=turn.case.duplicates_prevented + 1)
    # These arise with no event in the case, so this may be the first that a reviewer can hear of them.
    if facts.repeats or own & {Code.POLICY_CHANGED, Code.APPROVAL_REVOKED}:
        waiting = Proposal.objects.filter(pk=proposal.pk, case__ended_at=None).exclude(review_at__lte=turn.now)
        waiting.update(review_at=turn.now)
    if Code.SOURCE_STALE in own:
        queue_read(turn)
        jobs.wake("reconciliation")
    codes = sorted({blocker.code for blocker in blockers})
    turn.note("dispatch.blocked", about=proposal.pk, outcome=key, blockers=codes, duplicate=duplicate or None)
    return Blocked(blockers)
