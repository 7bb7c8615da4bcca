"""Which of a case's outcomes are read together.

A conversation, or a gateway's connection, adds an outcome for each guarded call, for as long as it lives. So that
no read grows with it, its case is read `MAX_OUTCOMES` at a time, and others are loaded when one is asked for by name.
"""

from collections import defaultdict
from collections.abc import Collection
from decimal import Decimal
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Attempt, Case, Outcome, Refusal, Revision
from cases.queries.idle import is_thread
from cases.rules.inputs import MAX_OUTCOMES
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, Kind, Origin, OutcomeStatus
from core.db import prepared
from core.errors import Invalid

# Which outcomes to read: those that pass a filter, the one with a key, or the one with a proposal's ID. An
# outcome itself is not read again: the caller has it with its proposal, and it had none before this transaction.
Among = Q | str | UUID | Outcome

_DEPENDENCIES = """
WITH RECURSIVE reached(id, after) AS (
    SELECT id, after FROM cases_outcome WHERE case_id = %(case)s AND key = ANY(%(keys)s::text[])
    UNION
    SELECT step.id, step.after FROM reached,
    LATERAL (SELECT id, after FROM cases_outcome WHERE case_id = %(case)s AND key = ANY(reached.after) OFFSET 0) step
)
SELECT id FROM reached
"""
_COUNT = "SELECT count(*) FROM cases_outcome WHERE case_id = %s"
_SPENT_OUTSIDE = """
SELECT currency, sum(amount) FROM cases_attempt
WHERE case_id = %s AND kind = 'write' AND status <> 'failed' AND amount > 0 AND outcome_id <> ALL(%s::uuid[])
GROUP BY currency
"""


def outcomes_of(case: Case, among: Among | None = None) -> list[Outcome]:
    """The case's outcomes in order. If there are too many, or with `among`: pending ones first, with dependencies."""
    if among is None:
        if len(first := _first(case.pk)) <= MAX_OUTCOMES:
            return first
        if case.origin == Origin.TRANSCRIPT:
            return list(_with_proposals().filter(case=case))
    found = _chosen(case, among)
    if earlier := {key for each in found for key in each.after} - {each.key for each in found}:
        reached = {id for (id,) in prepared.rows(_DEPENDENCIES, {"case": case.pk, "keys": list(earlier)})}
        found += _by_id(list(reached - {each.pk for each in found}))
    return sorted([*found, *_linked_by_undo(case, found)], key=lambda outcome: outcome.position)


def _chosen(case: Case, among: Among | None) -> list[Outcome]:
    if isinstance(among, Outcome):
        return [among]
    if isinstance(among, str):
        return _by_key(case.pk, among)
    if isinstance(among, UUID):
        return _by_proposal(case.pk, among)
    pressing = case.outcomes.filter(among or Q()).alias(pending=_is_pending()).order_by("-pending", "-position")
    return _by_id(list(pressing.values_list("pk", flat=True)[:MAX_OUTCOMES]))


def _linked_by_undo(case: Case, found: list[Outcome]) -> list[Outcome]:
    """The other outcomes that these undo, and those that undo any of either."""
    undone = {each.proposal.current.undoes for each in found if hasattr(each, "proposal")} - {""}
    if not (undone or case.workflow.policy.has_undos):
        return []
    linked = Q(key__in=undone) | Q(proposal__revisions__undoes__in={*undone, *(each.key for each in found)})
    others = case.outcomes.filter(linked).exclude(pk__in=[each.pk for each in found])
    return _by_id(ids) if (ids := list(others.values_list("pk", flat=True))) else []


def undone_in(case: Case) -> set[UUID]:
    """The outcomes whose effect a verified write undid."""
    return set(
        case.outcomes.filter(key__in=_verified_writes(case).values("revision__undoes")).values_list("pk", flat=True)
    )


def _verified_writes(case: Case) -> QuerySet[Attempt]:
    return Attempt.objects.filter(case=case, kind=Kind.WRITE, status=AttemptStatus.SUCCEEDED, imported=False)


def may_need_undoing(case: Case) -> Q:
    """For `among`: the outcomes with a verified write that the policy can undo, and that no verified write undid."""
    writes = _verified_writes(case)
    actions = writes.values_list("revision__action", flat=True).distinct()
    reversible = [action for action in actions if case.workflow.policy.rule_for(action).undo]
    done = writes.filter(revision__action__in=reversible, revision__undoes="")
    return Q(pk__in=done.values("outcome")) & ~Q(key__in=writes.values("revision__undoes"))


def is_unsettled() -> Q:
    """For `among`: the outcomes that keep a case from closing."""
    return Q(Exists(Attempt.objects.filter(outcome=OuterRef("pk"), status__in=UNSETTLED)))


def spent_outside(case: Case, outcome_ids: Collection[UUID]) -> dict[str, Decimal]:
    """What the case's other outcomes have spent, by currency."""
    return defaultdict(Decimal, prepared.rows(_SPENT_OUTSIDE, [case.pk, list(outcome_ids)]))


def ask_for_count(case_id: UUID) -> prepared.Answer[int]:
    rows = prepared.ask(_COUNT, [case_id])
    return lambda: int(rows()[0][0])


def next_position(case: Case, count: int, *, field: str) -> int:
    """The position after `count` outcomes, if the case has room. In a thread, only pending ones count to the limit."""
    if count < MAX_OUTCOMES:
        return count
    if not (Case.objects.filter(is_thread(), pk=case.pk).exists() or case.attempts.filter(tool_call=True).exists()):
        raise Invalid({field: f"A case holds at most {MAX_OUTCOMES} outcomes. Open another case."})
    if case.outcomes.filter(_is_pending()).count() >= MAX_OUTCOMES:
        message = f"This thread has {MAX_OUTCOMES} calls that wait to be sent or reconciled. Finish some of them first."
        raise Invalid({field: message})
    return count


def _is_pending() -> Q:
    """Outcomes that are in doubt, or that neither the destination nor a reviewer has answered."""
    attempts = Attempt.objects.filter(outcome=OuterRef("pk"))
    in_doubt = attempts.filter(status__in=UNSETTLED).exclude(status=AttemptStatus.ACKNOWLEDGED)
    refused = Refusal.objects.filter(revision=OuterRef("proposal__current"), lifted_at=None)
    current = Revision.objects.filter(pk=OuterRef("proposal__current"))
    set_aside = current.exclude(changes_requested_at=None, declined_at=None, withdrawn_at=None)
    unanswered = Q(~Exists(attempts), ~Exists(refused), ~Exists(set_aside), status=OutcomeStatus.OPEN)
    return Q(Exists(in_doubt)) | unanswered


def _with_proposals() -> QuerySet[Outcome]:
    names = "destination", "record", "by", "lowered_by", "edited_by", "declined_by"
    related = (f"proposal__current__{name}" for name in names)
    return Outcome.objects.select_related(*related).defer("proposal__current__record__search")


@prepared.Query
def _first(case_id: UUID) -> QuerySet[Outcome]:
    return _with_proposals().filter(case=case_id)[: MAX_OUTCOMES + 1]


@prepared.Query
def _by_key(case_id: UUID, key: str) -> QuerySet[Outcome]:
    return _with_proposals().filter(case=case_id, key=key)


@prepared.Query
def _by_proposal(case_id: UUID, proposal_id: UUID) -> QuerySet[Outcome]:
    return _with_proposals().filter(case=case_id, proposal=proposal_id)


@prepared.Query
def _by_id(ids: list[UUID]) -> QuerySet[Outcome]:
    return _with_proposals().filter(pk__any=ids)
