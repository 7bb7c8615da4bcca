"""The revisions that a reviewer makes while approving: other arguments, or a lower amount."""

from decimal import Decimal
from typing import Any

from cases.actions.locking import LockedCase
from cases.actions.proposals import add_revision
from cases.models import Proposal, Revision
from cases.queries.hashes import effect_of
from cases.queries.outcome_history import OutcomeHistory
from cases.queries.sources import fields_of
from cases.rules import edits
from cases.rules.effects import Effect
from cases.rules.lowering import lowered
from core.errors import Invalid
from retention.rules.vocabulary import Status

_OUTDATED = "A record that this relies on has changed. Wait for the worker to propose it again."


def change_arguments(locked: LockedCase, history: OutcomeHistory, proposal: Proposal, arguments: Any) -> bool:
    """Add a revision with these arguments, and return True, unless they are those that it has."""
    current = proposal.current
    effect = effect_of(locked.case, current)
    if not edits.changed_arguments(effect.arguments, arguments):
        return False
    if current.record.status != Status.CURRENT:
        raise Invalid({"arguments": _OUTDATED})
    editable = locked.case.workflow.policy.rule_for(current.action).editable
    revision = Revision(edited_by=locked.by)
    revision.needs_colleague = edits.needs_colleague(effect.arguments, arguments, editable)
    _revise(locked, history, proposal, revision, edits.edited(effect, arguments), based_on=current)
    return True


def change_amount(locked: LockedCase, history: OutcomeHistory, proposal: Proposal, amount: Decimal) -> None:
    """Add a revision for `amount`. It may be anything up to what it was before lowering, so that can be undone."""
    current = proposal.current
    asked = proposal.revisions.filter(lowered_by=None).latest("number") if current.lowered_by_id else current
    if asked.undoes:
        raise Invalid({"amount": "An undo reverses the whole effect. Approve it as it is, or ask for changes."})
    if asked.amount is None or not 0 < amount <= asked.amount:
        raise Invalid({"amount": "Give an amount above zero, and no more than the one proposed."})
    if {asked.record.status, current.record.status} != {Status.CURRENT}:
        raise Invalid({"amount": _OUTDATED})
    effect = effect_of(locked.case, asked)
    if amount < asked.amount:
        revision, effect = Revision(lowered_by=locked.by), lowered(effect, to=amount)
    else:
        revision = Revision(edited_by_id=asked.edited_by_id)
    _revise(locked, history, proposal, revision, effect, based_on=asked)


def _revise(
    locked: LockedCase,
    history: OutcomeHistory,
    proposal: Proposal,
    revision: Revision,
    effect: Effect,
    *,
    based_on: Revision,
) -> None:
    # It keeps its proposer, whom conditions and caps judge, and the time of asking, which orders it among refusals.
    revision.by, revision.at, revision.rationale_id = based_on.by, based_on.at, based_on.rationale_id
    revision.target_generation, revision.undoes = based_on.target_generation, based_on.undoes
    # Whatever tier the result meets, it never goes without an approval.
    proposal.needs_person = True
    parents = locked.store.lock_parents([based_on.record_id])
    add_revision(locked, history, revision, effect, fields_of(based_on.record), parents)
