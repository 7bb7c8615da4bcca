"""A reviewer's decisions on a proposal. Each binds the revision that they saw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from uuid import UUID

from django.db.models import Q, QuerySet

from cases.actions.proposals import add_revision
from cases.actions.turns import Turn, turn_on
from cases.models import Approval, Proposal, Refusal, Revision
from cases.queries.cases import case_id_of
from cases.queries.lines import REFUSAL, Line, effect_of
from cases.queries.sources import fields_of
from cases.queries.standing import Standing
from cases.rules import authority, gate, money
from cases.rules.blockers import Code
from cases.rules.effects import lower_arguments
from core import keys
from core.errors import Blocked, Forbidden, Invalid, StaleRevision
from core.models import Actor
from core.rules.roles import Role
from core.transactions import action
from retention.models import Record
from retention.queries.access import Reader


@dataclass(frozen=True)
class _Review:
    turn: Turn
    standing: Standing
    line: Line
    proposal: Proposal

    def require_undecided_effect(self) -> None:
        facts = self.standing.outcome_facts(self.line)
        if not facts.awaits_attempt:
            raise Blocked([*gate.unsettled(facts), *gate.finished(facts)])

    def end_approvals(self, *, review_at: datetime | None) -> None:
        withdraw(self.turn, Proposal.objects.filter(pk=self.proposal.pk))
        self.proposal.needs_person, self.proposal.review_at = True, review_at
        self.proposal.save(update_fields=["needs_person", "review_at"])

    def note(self, event: str, record: Record | None = None, **data: str | bool | None) -> None:
        key, number = self.line.outcome.key, self.proposal.current.number
        self.turn.note(event, about=self.proposal.pk, record=record, outcome=key, revision=number, **data)


@contextmanager
def _reviewing(proposal_id: UUID, revision: int | None, by: Actor) -> Iterator[_Review]:
    by.require(Role.REVIEWER)
    with turn_on(case_id_of(Proposal, proposal_id), by) as turn:
        standing = Standing(turn.case, turn.now)
        line, proposal = standing.line_of(proposal_id)
        if revision is not None and revision != proposal.current.number:
            raise StaleRevision("proposal", seen=revision, current=proposal.current.number)
        yield _Review(turn, standing, line, proposal)


def has_a_hand_in(proposal: Proposal, person: Actor) -> bool:
    """Whether they, or an agent that they operate, wrote any revision of it."""
    return proposal.revisions.filter(Q(by=person) | Q(by__operator=person)).exists()


@action
def approve(
    *,
    proposal_id: UUID,
    revision: int,
    by: Actor,
    expires_at: datetime | None = None,
    allow_repeat: bool = False,
    amount: Decimal | None = None,
) -> Approval:
    """Approve exactly the revision that the reviewer saw or, with `amount`, the same for less."""
    with _reviewing(proposal_id, revision, by) as review:
        turn, proposal = review.turn, review.proposal
        if has_a_hand_in(proposal, by):
            detail = "You may not approve your own proposal, or one from an agent that you operate. Ask a colleague."
            raise Forbidden(detail, code="not_independent")
        turn.require_open()
        review.require_undecided_effect()
        Reader(by, turn.now, logged=False).read(proposal.current.record_id)
        facts = review.standing.proposal_facts(review.line, proposal)
        if refused := [
            b for b in authority.authority_blockers(review.line.outcome.key, facts, turn.now) if b.code == Code.REFUSED
        ]:
            raise Blocked(refused)
        _require_future(turn, expires_at)
        if amount is not None and amount != proposal.current.amount:
            _lower(review, amount, by)

        latest = turn.now + facts.rule.approval_ttl
        approval = Approval.objects.create(
            revision=proposal.current,
            by=by,
            at=turn.now,
            expires_at=min(expires_at or latest, latest),
            allow_repeat=allow_repeat,
            policy_version=turn.case.workflow.version,
            rule_document=facts.rule.model_dump(mode="json"),
        )
        _settle_review(review, approval)
        review.note("proposal.approved", expires_at=approval.expires_at.isoformat(), allow_repeat=allow_repeat or None)
        return approval


@action
def request_changes(*, proposal_id: UUID, revision: int, reason: str, by: Actor) -> Proposal:
    """Send it back to the worker. Unlike a refusal, this does not stop the next revision."""
    with _reviewing(proposal_id, revision, by) as review:
        review.turn.require_open()
        review.require_undecided_effect()
        current = review.proposal.current
        current.changes_requested = review.turn.store.write("reason", {"reason": reason})
        current.changes_requested_at = review.turn.now
        current.save(update_fields=["changes_requested", "changes_requested_at"])
        review.end_approvals(review_at=None)
        review.note("proposal.changes_requested", current.changes_requested)
        return review.proposal


@action
def refuse(*, proposal_id: UUID, revision: int, reason: str, by: Actor, expires_at: datetime | None = None) -> Refusal:
    """Block this proposal, and later ones for the same action and subject in any case."""
    with _reviewing(proposal_id, revision, by) as review:
        turn, current = review.turn, review.proposal.current
        turn.require_open()
        if done := list(gate.finished(review.standing.outcome_facts(review.line))):
            raise Blocked(done)
        _require_future(turn, expires_at)
        refusal = Refusal.objects.create(
            case=turn.case,
            revision=current,
            key=keys.pseudonym(REFUSAL, *effect_of(turn.case, current).refusal),
            reason=turn.store.keep_evidence("reason", {"reason": reason}),
            by=by,
            at=turn.now,
            expires_at=expires_at,
            follows_case=expires_at is None,
        )
        review.end_approvals(review_at=expires_at)
        review.note("proposal.refused", refusal.reason, refusal=str(refusal.pk))
        return refusal


@action
def revoke(*, proposal_id: UUID, reason: str, by: Actor) -> Proposal:
    """Take back its authority. A permission that a worker already holds cannot be recalled."""
    with _reviewing(proposal_id, None, by) as review:
        turn, current = review.turn, review.proposal.current
        turn.require_open()
        if done := list(gate.finished(review.standing.outcome_facts(review.line))):
            raise Blocked(done)
        current.revoked_at = turn.now
        current.save(update_fields=["revoked_at"])
        review.end_approvals(review_at=turn.now)
        review.note("proposal.revoked", turn.store.keep_evidence("reason", {"reason": reason}))
        return review.proposal


@action
def lift_refusal(*, refusal_id: UUID, reason: str, by: Actor) -> Refusal:
    """Lifting approves nothing: the proposal goes back for review."""
    by.require(Role.REVIEWER)
    with turn_on(case_id_of(Refusal, refusal_id), by) as turn:
        refusal = Refusal.objects.select_related("revision__proposal__outcome").get(pk=refusal_id)
        if refusal.lifted_at:
            return refusal
        refusal.lifted_at, refusal.lifted_by = turn.now, by
        refusal.save(update_fields=["lifted_at", "lifted_by"])
        proposal = refusal.revision.proposal
        Proposal.objects.filter(pk=proposal.pk, case__ended_at=None, outcome__status="open").update(review_at=turn.now)
        record = turn.store.keep_evidence("reason", {"reason": reason})
        turn.note("refusal.lifted", about=refusal.pk, record=record, outcome=proposal.outcome.key)
        return refusal


def withdraw(turn: Turn, proposals: QuerySet[Proposal]) -> None:
    """End their approvals for good, and take them out of the inbox."""
    Approval.objects.filter(revision__proposal__in=proposals, ended_at=None).update(ended_at=turn.now)
    proposals.update(review_at=None)


def _require_future(turn: Turn, expires_at: datetime | None) -> None:
    if expires_at and expires_at <= turn.now:
        raise Invalid({"expires_at": "Give a time in the future."})


def _lower(review: _Review, amount: Decimal, by: Actor) -> None:
    current = review.proposal.current
    if current.amount is None or not 0 < amount < current.amount:
        raise Invalid({"amount": "Give an amount above zero and below the one proposed."})
    effect, amount = effect_of(review.turn.case, current), money.exact(amount, current.currency)
    arguments = lower_arguments(effect.arguments, was=current.amount, to=amount, currency=current.currency)
    # It keeps the time of asking, which is what decides whether a refusal came before it.
    lowered = Revision(by=current.by, at=current.at, lowered_by=by, target_generation=current.target_generation)
    review.proposal.needs_person = True
    effect = replace(effect, amount=amount, arguments=arguments)
    parents = review.turn.store.lock_parents([current.record_id])
    add_revision(review.turn, review.line, lowered, effect, fields_of(current.record), parents)


def _settle_review(review: _Review, approval: Approval) -> None:
    """A reviewer's new approval replaces their earlier one, and answers a revocation or a request for changes."""
    turn, proposal, current = review.turn, review.proposal, review.proposal.current
    current.approvals.filter(by=approval.by, ended_at=None).exclude(pk=approval.pk).update(ended_at=turn.now)
    if current.revoked_at or current.changes_requested_at:
        current.revoked_at = current.changes_requested_at = None
        current.save(update_fields=["revoked_at", "changes_requested_at"])
    review.line.approvals = [*(each for each in review.line.approvals if each.by != approval.by), approval]
    facts = review.standing.proposal_facts(review.line, proposal)
    if authority.is_approved(facts, turn.now):
        proposal.review_at = authority.approved_until(facts, turn.now)
        proposal.save(update_fields=["review_at"])
