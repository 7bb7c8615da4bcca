"""Proposing an effect. Any edit is a new revision, which needs its own approval."""

from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4

from cases.actions.leases import use_lease
from cases.actions.turns import Turn, turn_on
from cases.models import Case, Destination, Proposal, Revision
from cases.queries.lines import Line, effect_of
from cases.queries.standing import Standing
from cases.rules import gate, money
from cases.rules.effects import Effect
from cases.rules.facts import ProposalFacts
from cases.rules.inputs import NewProposal
from core import prepared
from core.errors import Blocked, Invalid
from core.models import Actor
from core.transactions import action
from retention.actions.store import Lineage
from retention.models import Record


@action
def propose(*, case_id: UUID, lease: str, asked: NewProposal, by: Actor) -> tuple[Proposal, bool]:
    """The proposal, and whether this made a revision. Asking again for the same thing changes nothing."""
    with turn_on(case_id, by) as turn:
        use_lease(turn, lease)
        effect, standing = effect_asked(turn.case, asked), Standing(turn.case, turn.now)
        if (line := standing.line_named(asked.outcome)) is None:
            raise Invalid({"outcome": "This case has no outcome with that key. Add the outcome first."})
        facts = standing.outcome_facts(line)
        repeated = line.proposal is not None and _already_asked(turn.case, line.proposal, effect)
        if line.proposal and facts.proposal and repeated and not (facts.awaits_attempt and _outdated(facts.proposal)):
            return line.proposal, False
        if not facts.awaits_attempt:
            raise Blocked([*gate.unsettled(facts), *gate.finished(facts)])

        Destination.objects.get_or_create(name=effect.destination)
        sources = standing.sources
        citing = turn.case.citing_id
        # The basis is copied from that checkpoint, so it is taken only with the link that an erasure follows.
        parents = turn.store.lock_available([citing]) if citing and sources.citations else []
        cited = [{"uri": each.cited.uri, "version": each.cited.version} for each in sources.citations if parents]
        basis = {"target_version": sources.target_version if parents else None, "sources": cited}
        revision = Revision(by=by, at=turn.now, target_generation=sources.target_generation)
        return add_revision(turn, line, revision, effect, basis, parents), True


def add_revision(
    turn: Turn, line: Line, revision: Revision, effect: Effect, basis: dict[str, Any], parents: list[Record]
) -> Proposal:
    """Complete `revision` with `effect` and the present policy, and make it the outcome's current one."""
    case, proposal = turn.case, line.proposal
    rule = case.workflow.policy.rule_for(effect.action)
    revision.proposal_id = proposal.pk if proposal else uuid4()
    revision.number = proposal.current.number + 1 if proposal else 1
    revision.action, revision.destination_id = effect.action, effect.destination
    revision.amount, revision.currency = effect.amount, effect.currency
    revision.policy_version, revision.rule_document = case.workflow.version, rule.model_dump(mode="json")
    content = {**basis, "subject": effect.subject, "arguments": effect.arguments}
    revision.record = turn.store.write("proposal", content, lineage=Lineage(parents=parents))
    prepared.insert(revision)

    proposal = proposal or Proposal(id=revision.proposal_id, case=case, outcome=line.outcome)
    proposal.current = revision
    proposal.review_at = turn.now if rule.approvals or proposal.needs_person else None
    proposal.save()
    line.proposal, line.approvals = proposal, []
    turn.note(
        "proposal.made",
        about=proposal.pk,
        record=revision.record,
        outcome=line.outcome.key,
        revision=revision.number,
        action=effect.action,
        destination=effect.destination,
        amount=effect.fields()["amount"],
        currency=effect.currency or None,
    )
    return proposal


def effect_asked(case: Case, asked: NewProposal) -> Effect:
    return Effect(
        destination=asked.destination,
        environment=case.environment,
        action=asked.action,
        subject=asked.subject,
        amount=_amount(asked),
        currency=asked.currency or "",
        arguments={} if asked.arguments is None else asked.arguments,
    )


def _amount(asked: NewProposal) -> Decimal | None:
    if asked.amount is None:
        if asked.currency:
            raise Invalid({"amount": "Give an amount with the currency, or leave both out."})
        return None
    if not asked.currency:
        raise Invalid({"currency": "Give the amount's currency, such as USD."})
    return money.exact(asked.amount, asked.currency)


def _already_asked(case: Case, proposal: Proposal, effect: Effect) -> bool:
    """A worker that starts over asks for the full amount again, which must not undo an approval of less."""
    revisions = [proposal.current]
    if proposal.current.lowered_by_id:
        revisions.append(proposal.revisions.filter(lowered_by=None).latest("number"))
    earlier = (effect_of(case, revision) for revision in revisions)
    return any((each.subject, each.identity) == (effect.subject, effect.identity) for each in earlier)


def _outdated(proposal: ProposalFacts) -> bool:
    """Whether something else that a revision binds has moved, so that the same fields make a new one."""
    return bool(proposal.target_changed or proposal.record_change or proposal.rule.stricter_than(proposal.rule_then))
