"""A reviewer's decisions on a proposal. Each binds the revision that they saw."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from cases.actions.approvals import end_approvals
from cases.actions.decline_ledger import ProposalDeclined, mark_declined
from cases.actions.edits import change_amount, change_arguments
from cases.actions.locking import LockedCase, lock_case
from cases.actions.refusal_ledger import mark_lifted, refusal_changed
from cases.models import Approval, Proposal, Refusal, Revision
from cases.queries.case_state import CaseState
from cases.queries.cases import case_id_of
from cases.queries.hashes import hashes_of
from cases.queries.outcome_history import OutcomeHistory
from cases.rules import authority, money, outcome_blockers
from cases.rules.blockers import REVIEWER, WORKER, Code
from cases.rules.lowering import CannotLower
from core.db import prepared
from core.db.transactions import action
from core.errors import Blocked, Conflict, Forbidden, Invalid, StaleRevision
from core.models import Actor
from core.rules.roles import Role
from retention.actions.store import Lineage
from retention.models import Record
from retention.queries.access import Reader

_DECLINE = ["declined_at", "declined_by", "decline_reason"]


@dataclass(frozen=True)
class _Review:
    locked: LockedCase
    state: CaseState
    history: OutcomeHistory
    proposal: Proposal

    def require_unfinished(self) -> None:
        self.locked.require_open()
        if done := list(outcome_blockers.finished(self.state.outcome_facts(self.history))):
            raise Blocked(done)

    def require_unsent(self) -> None:
        self.locked.require_open()
        facts = self.state.outcome_facts(self.history)
        if not facts.awaits_attempt:
            raise Blocked([*outcome_blockers.unsettled(facts), *outcome_blockers.finished(facts)])
        if self.proposal.current.withdrawn_at:
            raise Blocked([outcome_blockers.withdrawn(facts.key)])

    def require_not_declined(self) -> None:
        if self.proposal.current.declined_at:
            key, remedy = self.history.outcome.key, "Leave it, or overrule the decline and approve it."
            raise Blocked(
                [
                    Code.DECLINED.blocker(
                        f"A reviewer declined “{key}”.", outcome=key, remedy=remedy, cleared_by=REVIEWER
                    )
                ]
            )

    def require_no_objection(self) -> None:
        current = self.proposal.current
        if current.changes_requested_at:
            raise Conflict("A reviewer asked for changes to it. Decide it by itself.", code="changes_requested")
        if current.revoked_at:
            raise Conflict("Its approval was revoked. Decide it by itself.", code=Code.APPROVAL_REVOKED.value)

    def note(self, event: str, record: Record | None = None, **data: str | bool | None) -> None:
        key, number = self.history.outcome.key, self.proposal.current.number
        self.locked.note(event, about=self.proposal.pk, record=record, outcome=key, revision=number, **data)


@contextmanager
def _reviewing(proposal_id: UUID, revision: int | None, by: Actor) -> Iterator[_Review]:
    by.require(Role.REVIEWER)
    with lock_case(case_id_of(Proposal, proposal_id), by) as locked:
        state = CaseState(locked.case, locked.now)
        history, proposal = state.history_and_proposal(proposal_id)
        if revision is not None and revision != proposal.current.number:
            raise StaleRevision("proposal", seen=revision, current=proposal.current.number)
        yield _Review(locked, state, history, proposal)


def is_involved_in(proposal: Proposal, person: Actor) -> bool:
    """Whether the person, or an agent that they operate, wrote any revision of the proposal."""
    return bool(_written_by(proposal.pk, person.pk))


@prepared.Query
def _written_by(proposal_id: UUID, person_id: UUID) -> QuerySet[Revision, UUID]:
    return Revision.objects.filter(Revision.written_by(person_id), proposal=proposal_id).values_list("pk", flat=True)


@action
def approve(
    *,
    proposal_id: UUID,
    revision: int,
    by: Actor,
    expires_at: datetime | None = None,
    allow_repeat: bool = False,
    amount: Decimal | None = None,
    arguments: Any = None,
    overrule_decline: bool = False,
    reason: str | None = None,
    in_bulk: bool = False,
) -> Approval | Revision | Blocked:
    """Approve exactly the revision that the reviewer saw, or the same with other `arguments` or a lower `amount`.

    An edit of arguments that are not `editable` approves nothing, and the revision that it made is returned.
    If the arguments cannot be lowered, it goes back to the worker. That must be committed, so it is returned.
    A decision `in_bulk` overrules no colleague's objection.
    """
    with _reviewing(proposal_id, revision, by) as review:
        locked, proposal = review.locked, review.proposal
        if is_involved_in(proposal, by):
            detail = "You may not approve your own proposal, or one from an agent that you operate. Ask a colleague."
            if proposal.revisions.filter(edited_by=by, needs_colleague=True).exists():
                detail = "You changed an argument that is not editable, so you may not approve this. Ask a colleague."
            raise Forbidden(detail, code="not_independent")
        review.require_unsent()
        if not overrule_decline:
            review.require_not_declined()
        if in_bulk:
            review.require_no_objection()
        Reader(by, locked.now, logged=False).read(proposal.current.record_id)
        facts = review.state.proposal_facts(review.history, proposal)
        if facts.refused_by:
            raise Blocked(authority.authority_blockers(review.history.outcome.key, facts, locked.now))
        if prohibited := list(outcome_blockers.prohibitions(review.state.facts, review.history.outcome.key, facts)):
            raise Blocked(prohibited)
        locked.require_future(expires_at, field="expires_at")
        edited = arguments is not None and change_arguments(locked, review.history, proposal, arguments)
        if needs_colleague := edited and proposal.current.needs_colleague:
            review.note("proposal.edited", locked.keep_reason(reason, proposal.current) if reason else None)
        if amount is not None and amount != proposal.current.amount:
            amount = money.exact(amount, proposal.current.currency) if proposal.current.currency else amount
            try:
                change_amount(locked, review.history, proposal, amount)
            except CannotLower as doubt:
                if edited:
                    message = "The arguments may hold the full amount. Ask for changes, or leave the amount as it is."
                    raise Invalid({"amount": message}) from None
                return _send_back_with_ceiling(review, amount, str(doubt))
        if needs_colleague:
            return proposal.current

        # What was changed may meet another tier.
        facts = review.state.proposal_facts(review.history, proposal)
        latest = locked.now + facts.rule.approval_ttl
        approval = Approval.objects.create(
            revision=proposal.current,
            by=by,
            at=locked.now,
            expires_at=min(expires_at or latest, latest),
            allow_repeat=allow_repeat,
            policy_version=locked.case.workflow.version,
            rule_document=facts.rule.model_dump(mode="json"),
        )
        _settle_review(review, approval)
        why = locked.keep_reason(reason, proposal.current) if reason else None
        review.note(
            "proposal.approved", why, expires_at=approval.expires_at.isoformat(), allow_repeat=allow_repeat or None
        )
        return approval


@action
def request_changes(*, proposal_id: UUID, revision: int, reason: str, by: Actor) -> Proposal:
    """Send it back to the worker. Unlike a refusal, this does not stop the next revision."""
    with _reviewing(proposal_id, revision, by) as review:
        review.require_unsent()
        review.require_not_declined()
        _send_back(review, reason)
        return review.proposal


@action
def decline(*, proposal_id: UUID, revision: int, reason: str, by: Actor) -> Proposal:
    """Say no to this proposal alone. Unlike a refusal, it stops no other, and no revision with other fields."""
    with _reviewing(proposal_id, revision, by) as review:
        locked, current = review.locked, review.proposal.current
        review.require_unsent()
        if not current.declined_at:
            mark_declined(locked, review.proposal, reason, by=by, at=locked.now)
            ProposalDeclined(at=locked.now, proposal=proposal_id, revision=current.pk, by=by.pk).append()
        return review.proposal


@action
def refuse(*, proposal_id: UUID, revision: int, reason: str, by: Actor, expires_at: datetime | None = None) -> Refusal:
    """Block this proposal, and later ones for the same action and subject in any case."""
    with _reviewing(proposal_id, revision, by) as review:
        locked, current = review.locked, review.proposal.current
        review.require_unfinished()
        locked.require_future(expires_at, field="expires_at")
        hashes = hashes_of(locked.case, current).refusals
        # So that it cannot race a dispatch in another case.
        locked.lock_slots(hashes)
        refusal = Refusal.objects.create(
            case=locked.case,
            revision=current,
            key=hashes[0],
            reason=locked.keep_reason(reason, current),
            by=by,
            at=locked.now,
            expires_at=expires_at,
            follows_case=expires_at is None,
        )
        end_approvals(locked, review.proposal)
        review.note("proposal.refused", refusal.reason, refusal=str(refusal.pk))
        refusal_changed(locked, refusal)
        return refusal


@action
def revoke(*, proposal_id: UUID, reason: str, by: Actor) -> Proposal:
    """Take back its authority. A permission that a worker already holds cannot be recalled."""
    with _reviewing(proposal_id, None, by) as review:
        locked = review.locked
        review.require_unfinished()
        end_approvals(locked, review.proposal, revoked=True)
        review.note("proposal.revoked", locked.keep_reason(reason, review.proposal.current))
        return review.proposal


@action
def lift_refusal(*, refusal_id: UUID, reason: str, by: Actor) -> Refusal:
    """Lift a refusal. This approves nothing: the proposal goes back for review."""
    by.require(Role.REVIEWER)
    with lock_case(case_id_of(Refusal, refusal_id), by) as locked:
        refusal = Refusal.objects.select_related("revision__proposal__outcome").get(pk=refusal_id)
        if refusal.lifted_at:
            return refusal
        mark_lifted(locked, refusal, reason, by=by, at=locked.now)
        refusal_changed(locked, refusal)
        return refusal


def _send_back(review: _Review, reason: str, *, ceiling: Decimal | None = None) -> None:
    current = review.proposal.current
    lineage = Lineage(about=current.own_subjects)
    current.changes_requested = review.locked.store.write("reason", {"reason": reason}, lineage=lineage)
    current.changes_requested_at, current.repeated_at = review.locked.now, None
    current.ceiling = ceiling or current.ceiling
    current.declined_at = current.declined_by = current.decline_reason = None
    current.save(update_fields=[*_DECLINE, "changes_requested", "changes_requested_at", "repeated_at", "ceiling"])
    end_approvals(review.locked, review.proposal)
    review.note("proposal.changes_requested", current.changes_requested)


def _send_back_with_ceiling(review: _Review, ceiling: Decimal, doubt: str) -> Blocked:
    _send_back(review, doubt, ceiling=ceiling)
    message = f"Its arguments could not be lowered with certainty, so it went back to the worker. {doubt}"
    remedy, key = "Approve the worker's next revision.", review.history.outcome.key
    return Blocked([Code.APPROVAL_PENDING.blocker(message, outcome=key, remedy=remedy, cleared_by=WORKER)])


def _settle_review(review: _Review, approval: Approval) -> None:
    """End this reviewer's earlier approval, and clear any revocation, decline or request for changes."""
    locked, current = review.locked, review.proposal.current
    current.approvals.filter(by=approval.by, ended_at=None).exclude(pk=approval.pk).update(ended_at=locked.now)
    if current.revoked_at or current.changes_requested_at or current.declined_at:
        current.revoked_at = current.changes_requested_at = current.repeated_at = None
        current.declined_at = current.declined_by = current.decline_reason = None
        current.save(update_fields=[*_DECLINE, "revoked_at", "changes_requested_at", "repeated_at"])
