"""Finding the outcome that a gateway's call already has. A retried call can be known only by its fields."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from cases.models import Attempt, Case, Proposal
from cases.queries import cases
from cases.queries.hashes import Hashes, tool_server_of
from cases.queries.outcome_history import recent_attempts, with_identity
from cases.queries.proposals import asks_for
from cases.rules.effects import Effect
from cases.rules.inputs import MAX_OUTCOMES
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core.models import Actor
from retention.queries.access import Reader, barred_from


def earlier_proposal(case: Case, effect: Effect, tool_server: str, reader: Reader, *, by: Actor) -> Proposal | None:
    """The proposal that answers for this call: the latest write if it was this one, or else one that is yet unsent.

    The case's own unsent proposals come before another case's write that is in doubt. Last come those that the same
    actor left unsent in the workflow's other open cases.
    """
    for proposal in _candidates(case, effect, by, reader.now):
        is_own_unsent = proposal.case_id == case.pk and not _sent().filter(outcome=proposal.outcome_id).exists()
        server = tool_server_of(proposal.current)
        if not server or not (is_own_unsent or server == tool_server):
            continue
        proposal.case = case if proposal.case_id == case.pk else cases.load_unchecked(proposal.case_id)
        if asks_for(proposal.case, proposal, effect) and not barred_from(proposal.case.folder, by):
            record = proposal.current.record_id
            if reader.read_many([record]).text(record, "subject"):
                return proposal
    return None


def _candidates(case: Case, effect: Effect, by: Actor, now: datetime) -> Iterator[Proposal]:
    hashes = Hashes(effect)
    proposals = Proposal.objects.filter(case__workflow=case.workflow_id, case__environment=case.environment)
    proposals = proposals.select_related("current__record").defer("current__record__search")

    same = recent_attempts(now).filter(with_identity(hashes.identities), slot__in=hashes.slots)
    latest = same.select_related("revision").order_by("-dispatched_at").first()
    sent, is_answer = [], False
    if latest and latest.status_at(now) != AttemptStatus.FAILED and not _was_followed(latest, by):
        sent = list(proposals.filter(current=latest.revision_id))
        is_answer = latest.case_id == case.pk or latest.status in (AttemptStatus.ACKNOWLEDGED, AttemptStatus.SUCCEEDED)
    if is_answer:
        yield from sent

    unsent = proposals.filter(
        ~Exists(_sent().filter(outcome=OuterRef("outcome"))),
        outcome__status=OutcomeStatus.OPEN,
        current__refusal_key__in=hashes.refusals,
        current__withdrawn_at=None,
    ).order_by("-current__at")
    yield from unsent.filter(case=case)[:MAX_OUTCOMES].iterator(20)
    if not is_answer:
        yield from sent
    undecided = unsent.filter(current__declined_at=None, current__changes_requested_at=None)
    left = undecided.filter(case__status=CaseStatus.OPEN, current__by=by).exclude(case=case)
    yield from left[:MAX_OUTCOMES].iterator(20)


def _sent() -> QuerySet[Attempt]:
    return Attempt.objects.exclude(status=AttemptStatus.FAILED)


def _was_followed(attempt: Attempt, by: Actor) -> bool:
    """Whether a later write may have undone it. Two of an agent's servers can work on the same files."""
    later = _sent().filter(dispatched_at__gte=attempt.dispatched_at, kind=Kind.WRITE, imported=False)
    nearby = Q(revision__destination=attempt.revision.destination_id) | Q(sender=by) | Q(case=attempt.case_id)
    return later.filter(nearby).exclude(pk=attempt.pk).exists()
