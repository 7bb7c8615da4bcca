"""Proposing an effect. Any edit is a new revision, which needs its own approval."""

from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4

from cases.actions.leases import use_lease
from cases.actions.locking import LockedCase, lock_case
from cases.actions.names import destination_named
from cases.models import Case, Proposal, Revision
from cases.queries.case_state import CaseState
from cases.queries.hashes import Hashes, effect_of
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.proposals import asks_for
from cases.queries.requirements import requirement_of
from cases.queries.sources import fields_of
from cases.rules import money, outcome_blockers, undo
from cases.rules.effects import Effect
from cases.rules.facts import ProposalFacts
from cases.rules.inputs import EffectFields, NewProposal
from cases.rules.vocabulary import Kind
from core.db import prepared
from core.db.transactions import action
from core.errors import Blocked, Conflict, Invalid
from core.models import Actor
from retention.actions.store import Lineage
from retention.models import Record
from retention.rules.vocabulary import Status


@action
def propose(
    *, case_id: UUID, lease: str, asked: NewProposal, by: Actor, applies_edits: bool = True
) -> tuple[Proposal, bool]:
    """The proposal, and whether this made a revision. Asking again for the same thing changes nothing.

    A worker that would send its own arguments in place of a reviewer's is refused, unless it asks for the reviewer's.
    """
    with lock_case(case_id, by) as locked:
        use_lease(locked, lease)
        state = CaseState(locked.case, locked.now, among=asked.outcome)
        return propose_in(locked, state, asked, applies_edits=applies_edits)


def propose_in(
    locked: LockedCase, state: CaseState, asked: NewProposal, *, applies_edits: bool = True
) -> tuple[Proposal, bool]:
    """`propose`, in a case that the caller has locked and whose lease it has checked."""
    effect = effect_asked(locked.case, asked)
    if (history := state.history_for_key(asked.outcome)) is None:
        raise Invalid({"outcome": "This case has no outcome with that key. Add the outcome first."})
    facts = state.outcome_facts(history)
    repeated = history.proposal is not None and _already_asked(locked.case, history.proposal, effect, asked.undoes)
    if (
        history.proposal
        and facts.proposal
        and repeated
        and not (facts.awaits_attempt and (_outdated(facts.proposal) or _explains(history.proposal, asked)))
    ):
        if facts.awaits_attempt:
            if not applies_edits:
                _require_unedited(locked.case, history.proposal, effect)
            _note_if_unchanged(locked, history, history.proposal)
        return history.proposal, False
    if not facts.awaits_attempt:
        raise Blocked([*outcome_blockers.unsettled(facts), *outcome_blockers.finished(facts)])

    rule = locked.case.workflow.policy.rule_for(effect.action)
    if rule.needs_rationale and not asked.rationale:
        raise Invalid({"rationale": f"The policy asks why {effect.action} is needed. Say so in a sentence or two."})
    if asked.undoes:
        check_undo(state, effect, undoes=asked.undoes)
        if twice := list(undo.undo_blockers(state.facts, asked.outcome, action=effect.action, undoes=asked.undoes)):
            raise Blocked(twice)

    sources = state.sources
    citing = locked.case.citing_id
    # The basis is copied from that checkpoint, so it is taken only with the link that an erasure follows.
    parents = locked.store.lock_available([citing]) if citing and sources.citations else []
    if asked.undoes or rule.kind == Kind.READ:
        # Derived from a stale record, it would be stale at once, and evidence in doubt must not stop it.
        parents = [parent for parent in parents if parent.status == Status.CURRENT]
    cited = [{"uri": each.cited.uri, "version": each.cited.version} for each in sources.citations if parents]
    basis = {"target_version": sources.target_version if parents else None, "sources": cited}
    basis |= asked.model_dump(include={"subjects", "tool_server"}, exclude_defaults=True)
    revision = prepared.new(
        Revision, by=locked.by, at=locked.now, target_generation=sources.target_generation, undoes=asked.undoes or ""
    )
    if asked.rationale:
        why, lineage = {"rationale": asked.rationale}, Lineage(parents=parents, subjects=asked.subjects)
        revision.rationale = locked.store.write("reason", why, lineage=lineage)
    return add_revision(locked, history, revision, effect, basis, parents), True


def add_revision(
    locked: LockedCase,
    history: OutcomeHistory,
    revision: Revision,
    effect: Effect,
    basis: dict[str, Any],
    parents: list[Record],
) -> Proposal:
    """Complete `revision` with `effect` and the present policy, and make it the outcome's current one."""
    case, proposal = locked.case, history.proposal
    revision.proposal_id = proposal.pk if proposal else uuid4()
    revision.number = proposal.current.number + 1 if proposal else 1
    revision.action, revision.destination = effect.action, destination_named(effect.destination)
    revision.refusal_key = Hashes(effect).refusals[0]
    revision.amount, revision.currency = effect.amount, effect.currency
    revision.policy_version, revision.observed = case.workflow.version, case.workflow.policy.observes
    content = {**basis, "subject": effect.subject, "arguments": effect.arguments}
    if effect.destination != revision.destination_id:
        content["destination"] = effect.destination
    lineage = Lineage(parents=parents, subjects=basis.get("subjects", ()))
    revision.record = locked.store.write("proposal", content, lineage=lineage)
    revision.rule = requirement_of(case, revision).rule
    revision.rule_document = revision.rule.model_dump(mode="json")
    prepared.insert(revision)

    if proposal and revision.observed and proposal.current.awaited_approval:
        # What was waiting for a person goes on waiting, however it is edited.
        proposal.needs_person = True
    if proposal:
        proposal.current = revision
        prepared.update(proposal, ["current", "needs_person"])
    else:
        proposal = prepared.insert(
            Proposal(id=revision.proposal_id, case=case, outcome=history.outcome, current=revision)
        )
    history.proposal, history.approvals = proposal, []
    locked.note(
        "proposal.made",
        about=proposal.pk,
        record=revision.record,
        outcome=history.outcome.key,
        revision=revision.number,
        action=effect.action,
        destination=revision.destination_id,
        amount=effect.fields()["amount"],
        currency=effect.currency or None,
        undoes=revision.undoes or None,
        edited=bool(revision.edited_by_id) or None,
    )
    return proposal


def check_undo(state: CaseState, effect: Effect, *, undoes: str) -> None:
    """Refuse an effect that does not reverse the verified write of the outcome `undoes`."""
    first = state.history_for_key(undoes)
    if first is None or (write := first.write(state.now)) is None:
        raise Invalid({"undoes": "No outcome with that key has made a write. Name one that has, or leave this out."})
    undo.check_reverses(effect, effect_of(state.case, first.revision_of(write)), outcome=state.outcome_facts(first))


def effect_asked(case: Case, asked: EffectFields) -> Effect:
    return Effect(
        destination=asked.destination,
        environment=case.environment,
        action=asked.action,
        subject=asked.subject,
        amount=_amount(asked),
        currency=asked.currency or "",
        arguments={} if asked.arguments is None else asked.arguments,
    )


def _amount(asked: EffectFields) -> Decimal | None:
    if asked.amount is None:
        if asked.currency:
            raise Invalid({"amount": "Give an amount with the currency, or leave both out."})
        return None
    if not asked.currency:
        raise Invalid({"currency": "Give the amount's currency, such as USD."})
    return money.exact(asked.amount, asked.currency)


def _already_asked(case: Case, proposal: Proposal, effect: Effect, undoes: str | None) -> bool:
    """Whether this effect is already proposed. Asking again for the original must not undo a reviewer's change."""
    current = proposal.current
    if current.withdrawn_at or current.undoes != (undoes or ""):
        return False
    return asks_for(case, proposal, effect)


def _require_unedited(case: Case, proposal: Proposal, effect: Effect) -> None:
    revisions = proposal.current, proposal.revisions.filter(lowered_by=None).latest("number")
    if not (proposal.current.declined_at or any(effect_of(case, each).is_exactly(effect) for each in revisions)):
        detail = "A reviewer edited the arguments, and this client cannot apply an edit, so nothing was sent."
        raise Conflict(f"{detail} Upgrade it, or call again with the edited arguments.", code="arguments_edited")


def _note_if_unchanged(locked: LockedCase, history: OutcomeHistory, proposal: Proposal) -> None:
    """Record that the worker answered a request for changes with the same fields, so that a reviewer sees it."""
    current = proposal.current
    if current.changes_requested_at and not current.repeated_at:
        current.repeated_at = locked.now
        current.save(update_fields=["repeated_at"])
        locked.note("proposal.unchanged", about=proposal.pk, outcome=history.outcome.key, revision=current.number)


def _explains(proposal: Proposal, asked: NewProposal) -> bool:
    """Whether a new rationale answers a request for changes. At any other time, rewording one changes nothing."""
    current = proposal.current
    if not (asked.rationale and current.changes_requested_at) or current.ceiling is not None:
        return False
    return asked.rationale != fields_of(current.rationale).get("rationale")


def _outdated(proposal: ProposalFacts) -> bool:
    """Whether something else that a revision binds has moved, so that the same fields make a new one."""
    moved = proposal.target_changed or proposal.record_change or proposal.key_spent
    return bool(moved or proposal.rule.stricter_than(proposal.rule_then))
