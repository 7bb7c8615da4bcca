"""A case's outcomes, each with all that the gate weighs about it."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce

from cases.models import Approval, Attempt, Case, Outcome, Proposal, Refusal, Revision
from cases.queries.hashes import hashes_of, identities_of, tool_server_of
from cases.queries.outcomes import Among, outcomes_of
from cases.rules.vocabulary import UNSETTLED, AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core import keyring
from core.db import prepared

_FREED_SLOT = Q(tool_call=True, status=AttemptStatus.ACKNOWLEDGED)


@dataclass
class OutcomeHistory:
    """One outcome, with what has been proposed, decided and attempted for it."""

    outcome: Outcome
    proposal: Proposal | None
    attempts: list[Attempt] = field(default_factory=list)
    # Of the current revision.
    approvals: list[Approval] = field(default_factory=list)
    # Those in force against it, from any case.
    refusals: list[Refusal] = field(default_factory=list)
    # Writes for other outcomes in its slot, that are unsettled or within their repeat window. Where one outcome
    # is read by itself, only those that can block it.
    neighbours: list[Attempt] = field(default_factory=list)

    def write(self, now: datetime) -> Attempt | None:
        """Its write that happened or, with none, one that may have. Imported history is left out."""
        writes = (each for each in self.attempts if each.kind == Kind.WRITE and not each.imported)
        possible = [each for each in writes if each.status_at(now) != AttemptStatus.FAILED]
        return max(possible, key=lambda each: each.status == AttemptStatus.SUCCEEDED, default=None)

    def revision_of(self, attempt: Attempt) -> Revision:
        is_current = self.proposal is not None and attempt.revision_id == self.proposal.current_id
        return self.proposal.current if self.proposal and is_current else attempt.revision

    def slot_held(self, now: datetime) -> AttemptStatus | None:
        """The status of an unsettled write for another outcome that holds its slot."""
        statuses = (other.status_at(now) for other in self.neighbours if not other.has_freed_slot)
        return next((status for status in statuses if status in UNSETTLED), None)

    def repeats(self, *, undone: Collection[UUID] = (), since: datetime | None = None) -> bool:
        """Whether it repeats a write that succeeded, was abandoned or has freed its slot, within its repeat window.

        Nobody knows the exact arguments of work done by hand, so anything in its slot repeats that. A request that a
        reviewer lowered counts beside what it became, on both sides. The writes of `undone` outcomes, and those sent
        no later than `since`, do not count.
        """
        done = [other for other in self.neighbours if other.status not in UNSETTLED or other.has_freed_slot]
        done = [other for other in done if other.outcome_id not in undone]
        done = [other for other in done if since is None or other.dispatched_at > since]
        if not (done and self.proposal):
            return False
        own = identities_of(self.outcome.case, self.proposal.current)
        return any(other.manual or not own.isdisjoint([other.identity, *other.lowered_from]) for other in done)


def load_outcomes(case: Case, now: datetime, among: Among | None = None) -> dict[UUID, OutcomeHistory]:
    """The histories by outcome ID, in a fixed number of queries."""
    histories = {
        outcome.pk: OutcomeHistory(outcome, getattr(outcome, "proposal", None)) for outcome in outcomes_of(case, among)
    }
    for history in histories.values():
        history.outcome.case = case
    proposed = {history.proposal.current_id: history for history in histories.values() if history.proposal}
    if not proposed:
        return histories
    if any(history.outcome is not among for history in proposed.values()):
        attempts, approvals = _attempts.ask(list(histories)), _approvals.ask(list(proposed))
        for attempt in attempts():
            attempt.case = case
            histories[attempt.outcome_id].attempts.append(attempt)
        for approval in approvals():
            proposed[approval.revision_id].approvals.append(approval)
    waiting = [
        (history, history.proposal.current)
        for history in proposed.values()
        if history.proposal and history.outcome.status == OutcomeStatus.OPEN
    ]
    if waiting:
        hashes = [hashes_of(case, revision).refusals for _, revision in waiting]
        asked = _refusals.ask(case.pk, [key for own in hashes for key in own], now)
        _find_neighbours(case, waiting, now, only_blocking=isinstance(among, str | UUID | Outcome))
        refusals = asked()
        for (history, revision), own in zip(waiting, hashes, strict=True):
            history.refusals = [refusal for refusal in refusals if _blocks(refusal, case, revision, own)]
    return histories


def slots_of(attempt: Attempt, case: Case) -> list[str]:
    """The hashes of an attempt's slot under every key, since others in the slot may be stored under any of them."""
    if attempt.revision.record.destroyed_at:
        return [attempt.slot]
    return sorted({attempt.slot, *hashes_of(case, attempt.revision).slots})


def cases_affected_by(case: Case) -> list[UUID]:
    """The other open cases with a proposal that an attempt or a refusal in this one may block."""
    under_other_keys = []
    if len(keyring.secrets()) > 1:
        revisions = Revision.objects.filter(proposal__case=case).exclude(refusal_key="").select_related("record")
        under_other_keys = [key for each in revisions.iterator(20) for key in hashes_of(case, each).refusals]
    hashes = {key for pair in _refusal_keys(case.pk) for key in pair if key} | set(under_other_keys)
    return _cases_proposing(case.pk, list(hashes)) if hashes else []


def _blocks(refusal: Refusal, case: Case, revision: Revision, hashes: list[str]) -> bool:
    """Whether a refusal blocks a revision. It spares earlier proposals in its own case, which its reviewer saw."""
    if refusal.revision.proposal_id == revision.proposal_id:
        return True
    return refusal.key in hashes and (refusal.case_id != case.pk or refusal.at <= revision.at)


def _find_neighbours(
    case: Case, waiting: list[tuple[OutcomeHistory, Revision]], now: datetime, *, only_blocking: bool
) -> None:
    effects = [(history, revision) for history, revision in waiting if not tool_server_of(revision)]
    if not only_blocking and (by_slot := _by_slot(case, effects)):
        _add_neighbours(by_slot, _attempts_in_slots(list(by_slot), now))
    # All of a tool's calls may share one slot, so only those that can block an unsent call are loaded.
    calls = [
        (history, revision) for history, revision in waiting if tool_server_of(revision) and not history.write(now)
    ]
    narrowed = [*calls, *effects] if only_blocking else calls
    if by_slot := _by_slot(case, narrowed):
        identities = [each for _, revision in narrowed for each in identities_of(case, revision)]
        _add_neighbours(by_slot, _blocking_in_slots(list(by_slot), identities, now))


def _by_slot(case: Case, waiting: list[tuple[OutcomeHistory, Revision]]) -> dict[str, list[OutcomeHistory]]:
    by_slot = defaultdict(list)
    for history, revision in waiting:
        for slot in hashes_of(case, revision).slots:
            by_slot[slot].append(history)
    return by_slot


def _add_neighbours(by_slot: dict[str, list[OutcomeHistory]], attempts: Iterable[Attempt]) -> None:
    for attempt in attempts:
        for history in by_slot[attempt.slot]:
            if attempt.outcome_id != history.outcome.pk:
                history.neighbours.append(attempt)


def recent_attempts(now: datetime) -> QuerySet[Attempt]:
    """The attempts that hold their slots, or are within their repeat windows."""
    done = Q(status__in=[AttemptStatus.SUCCEEDED, AttemptStatus.ABANDONED]) | _FREED_SLOT
    attempts = Attempt.objects.alias(repeats_until=Coalesce("settled_at", "changed_at") + F("repeat_window"))
    return attempts.filter((Q(status__in=UNSETTLED) & ~_FREED_SLOT) | (done & Q(repeats_until__gt=now)))


def with_identity(identities: list[str]) -> Q:
    return Q(identity__any=identities) | Q(lowered_from__overlap=identities)


@prepared.Query
def _attempts(outcome_ids: list[UUID]) -> QuerySet[Attempt]:
    return Attempt.objects.filter(outcome__any=outcome_ids).order_by("number")


@prepared.Query
def _approvals(revision_ids: list[UUID]) -> QuerySet[Approval]:
    return Approval.objects.filter(revision__any=revision_ids).select_related("by").order_by("at")


@prepared.Query
def _refusals(case_id: UUID, hashes: list[str], now: datetime) -> QuerySet[Refusal]:
    in_force = Refusal.objects.filter(Q(expires_at=None) | Q(expires_at__gt=now), lifted_at=None)
    return in_force.filter(Q(case=case_id) | Q(key__any=hashes)).select_related("by", "revision").order_by("at")


@prepared.Query
def _attempts_in_slots(slots: list[str], now: datetime) -> QuerySet[Attempt]:
    return recent_attempts(now).filter(slot__any=slots)


@prepared.Query
def _blocking_in_slots(slots: list[str], identities: list[str], now: datetime) -> QuerySet[Attempt]:
    blocking = (Q(status__in=UNSETTLED) & ~_FREED_SLOT) | Q(manual=True) | with_identity(identities)
    return recent_attempts(now).filter(blocking, slot__any=slots)


@prepared.Query
def _refusal_keys(case_id: UUID) -> QuerySet[Revision, tuple[str, str | None]]:
    """The keys of a case's revisions and refusals. A refusal keeps its key after an erasure, unlike a revision."""
    return Revision.objects.filter(proposal__case=case_id).values_list("refusal_key", "refusals__key")


@prepared.Query
def _cases_proposing(other_than: UUID, refusal_keys: list[str]) -> QuerySet[Proposal, UUID]:
    unsent = Proposal.objects.filter(case__status=CaseStatus.OPEN, outcome__status=OutcomeStatus.OPEN)
    alike = unsent.filter(current__refusal_key__any=refusal_keys).exclude(case=other_than)
    return alike.values_list("case", flat=True).distinct()
