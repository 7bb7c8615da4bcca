"""A case's outcomes, each with all that the gate weighs about it."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet

from cases.models import Approval, Attempt, Case, Outcome, Proposal, Refusal, Revision
from cases.queries.sources import fields_of
from cases.rules.effects import Effect
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, OutcomeStatus
from core import keys, prepared

SLOT, IDENTITY, REFUSAL = "slot", "effect", "refusal"


def effect_of(case: Case, revision: Revision) -> Effect:
    fields = fields_of(revision.record)
    return Effect(
        destination=revision.destination_id,
        environment=case.environment,
        action=revision.action,
        subject=fields.get("subject", ""),
        amount=revision.amount,
        currency=revision.currency,
        arguments=fields.get("arguments", {}),
    )


@dataclass
class Line:
    """One outcome, with what has been proposed, decided and attempted for it."""

    outcome: Outcome
    proposal: Proposal | None
    attempts: list[Attempt] = field(default_factory=list)
    # Of the current revision.
    approvals: list[Approval] = field(default_factory=list)
    # Those in force against it, from any case.
    refusals: list[Refusal] = field(default_factory=list)
    # Writes for other outcomes in its slot, that are unsettled or within their repeat window.
    neighbours: list[Attempt] = field(default_factory=list)


def lines_of(case: Case, now: datetime) -> dict[UUID, Line]:
    """By outcome, in a fixed number of queries."""
    lines = {outcome.pk: Line(outcome, getattr(outcome, "proposal", None)) for outcome in _outcomes(case.pk)}
    for line in lines.values():
        line.outcome.case = case
    proposed = {line.proposal.current_id: line for line in lines.values() if line.proposal}
    if not proposed:
        return lines
    for attempt in _attempts(case.pk):
        attempt.case = case
        lines[attempt.outcome_id].attempts.append(attempt)
    for approval in _approvals(list(proposed)):
        proposed[approval.revision_id].approvals.append(approval)
    waiting = [
        (line, line.proposal.current)
        for line in proposed.values()
        if line.proposal and line.outcome.status == OutcomeStatus.OPEN
    ]
    if waiting:
        _find_refusals(case, waiting, now)
        _find_neighbours(case, waiting, now)
    return lines


def slots_of(attempt: Attempt, case: Case) -> list[str]:
    """Its slot under every key. Others in the same slot may have been written under any of them."""
    if attempt.revision.record.destroyed_at:
        return [attempt.slot]
    return sorted({attempt.slot, *keys.pseudonyms(SLOT, *effect_of(case, attempt.revision).slot)})


def _find_refusals(case: Case, waiting: list[tuple[Line, Revision]], now: datetime) -> None:
    asked = [(x, rev, keys.pseudonyms(REFUSAL, *effect_of(case, rev).refusal)) for x, rev in waiting]
    for refusal in _refusals(case.pk, [key for _, _, variants in asked for key in variants], now):
        for line, revision, variants in asked:
            later = refusal.key in variants and refusal.at <= revision.at
            if later or refusal.revision.proposal_id == revision.proposal_id:
                line.refusals.append(refusal)


def _find_neighbours(case: Case, waiting: list[tuple[Line, Revision]], now: datetime) -> None:
    lines_in: dict[str, list[Line]] = defaultdict(list)
    for line, revision in waiting:
        for slot in keys.pseudonyms(SLOT, *effect_of(case, revision).slot):
            lines_in[slot].append(line)
    for attempt in _occupants(list(lines_in), now):
        for line in lines_in[attempt.slot]:
            if attempt.outcome_id != line.outcome.pk:
                line.neighbours.append(attempt)


@prepared.Query
def _outcomes(case_id: UUID) -> QuerySet[Outcome]:
    related = (f"proposal__current__{name}" for name in ("destination", "record", "by", "lowered_by"))
    return Outcome.objects.filter(case=case_id).select_related(*related).defer("proposal__current__record__search")


@prepared.Query
def _attempts(case_id: UUID) -> QuerySet[Attempt]:
    return Attempt.objects.filter(case=case_id).order_by("number")


@prepared.Query
def _approvals(revision_ids: list[UUID]) -> QuerySet[Approval]:
    return Approval.objects.filter(revision__any=revision_ids).select_related("by").order_by("at")


@prepared.Query
def _refusals(case_id: UUID, hashes: list[str], now: datetime) -> QuerySet[Refusal]:
    in_force = Refusal.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), lifted_at=None)
    return in_force.filter(Q(case=case_id) | Q(key__any=hashes)).select_related("by", "revision").order_by("at")


@prepared.Query
def _occupants(slots: list[str], now: datetime) -> QuerySet[Attempt]:
    recent = Q(status__in=[AttemptStatus.SUCCEEDED, AttemptStatus.ABANDONED], repeats_until__gt=now)
    in_slots = Attempt.objects.filter(slot__any=slots).alias(repeats_until=F("settled_at") + F("repeat_window"))
    return in_slots.filter(Q(status__in=UNSETTLED) | recent)
