"""Where a case stands: everything that the gate needs, in a fixed number of queries."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from uuid import UUID

from django.db.models import prefetch_related_objects

from cases.models import Approval, Case, Outcome, Proposal, Revision
from cases.queries.caps import Counter, overruns_in
from cases.queries.freezes import freezes_in_force
from cases.queries.outcome_history import OutcomeHistory, load_outcomes
from cases.queries.outcomes import Among, may_need_undoing, spent_outside, undone_in
from cases.queries.requirements import requirement_of
from cases.queries.sources import Sources, fields_of, sources_of
from cases.rules import gate
from cases.rules.caps import Overrun
from cases.rules.facts import ApprovalFacts, AskerFacts, CaseFacts, OutcomeFacts, ProposalFacts, WaitFacts
from cases.rules.inputs import MAX_OUTCOMES
from cases.rules.policy import ActionRule
from cases.rules.requirements import Requirement
from cases.rules.vocabulary import AttemptStatus, CaseStatus, Kind, OutcomeStatus
from core.db import prepared
from core.models import Actor
from core.rules.roles import Role
from retention.models import Record
from retention.queries.access import barred_from
from retention.queries.changes import SubjectRestriction, ask_for_changes, restriction_on
from retention.rules.vocabulary import Status

# One statement for both, since most cases have neither. A conflict has no time.
_CONFLICTS_AND_WAITS = """
SELECT id, outcomes, NULL::timestamptz AS until, false
FROM cases_conflict WHERE case_id = %(case)s AND decided_at IS NULL
UNION ALL
SELECT id, array_remove(ARRAY[outcome], ''), until, EXISTS (SELECT FROM core_actor WHERE id = by_id AND NOT is_agent)
FROM cases_wait WHERE case_id = %(case)s AND ended_at IS NULL
ORDER BY until, id
"""


def can_review(person: Actor | None, case: Case) -> bool:
    return person is not None and person.has(Role.REVIEWER) and not barred_from(case.folder, person)


class CaseState:
    """A case's saved state at one time, from which the gate's facts are built."""

    def __init__(
        self, case: Case, now: datetime, restriction: SubjectRestriction | None = None, *, among: Among | None = None
    ) -> None:
        """`restriction` is that on the case's subjects, if the caller already has it.

        With `among`, only those outcomes are read, with all that they depend on. The gate judges them as it would in
        the whole case, but its verdict does not speak for the others.
        """
        self.case, self.now, self.histories = case, now, load_outcomes(case, now, among)
        self.is_partial = among is not None or len(self.histories) >= MAX_OUTCOMES
        self._restriction = restriction
        self._requirements: dict[UUID, Requirement] = {}
        # By revision, the caps that it counts towards, where the caller has already worked those out.
        self.counters: dict[UUID, list[Counter]] = {}

    def history_and_proposal(self, proposal_id: UUID) -> tuple[OutcomeHistory, Proposal]:
        if not any(history.proposal and history.proposal.pk == proposal_id for history in self.histories.values()):
            self._load(proposal_id)
        return next(
            (each, each.proposal)
            for each in self.histories.values()
            if each.proposal and each.proposal.pk == proposal_id
        )

    def history_for_key(self, key: str) -> OutcomeHistory | None:
        if all(history.outcome.key != key for history in self.histories.values()):
            self._load(key)
        return next((history for history in self.histories.values() if history.outcome.key == key), None)

    def narrow_to(self, outcome: Outcome) -> OutcomeHistory:
        """Hold only this outcome and those that it depends on, now that it has been given its first proposal."""
        self._hold(load_outcomes(self.case, self.now, outcome))
        self.is_partial = True
        return self.histories[outcome.pk]

    def _load(self, among: Among) -> None:
        """Load more outcomes, if only some were loaded at first, as in a long thread."""
        if self.is_partial:
            self._hold(load_outcomes(self.case, self.now, among) | self.histories)

    def _hold(self, histories: dict[UUID, OutcomeHistory]) -> None:
        self.histories = dict(sorted(histories.items(), key=lambda each: each[1].outcome.position))
        vars(self).pop("facts", None)
        vars(self).pop("overruns", None)

    def ruling(self, asker: AskerFacts = gate.ANYONE) -> gate.Ruling:
        return gate.evaluate(self.facts, now=self.now, asker=asker)

    @cached_property
    def sources(self) -> Sources:
        return sources_of(self.case)

    @cached_property
    def overruns(self) -> dict[UUID, tuple[Overrun, ...]]:
        """By revision, the caps that each unsent proposal is over."""
        return overruns_in(self.case, self.histories.values(), self.now, self.counters)

    @cached_property
    def spent(self) -> dict[str, Decimal]:
        """The amounts spent, by currency. They are summed from the attempts, so that nothing can count twice."""
        totals = spent_outside(self.case, self.histories) if self.is_partial else defaultdict(Decimal)
        for history in self.histories.values():
            for attempt in history.attempts:
                if attempt.amount and attempt.kind == Kind.WRITE and attempt.status != AttemptStatus.FAILED:
                    totals[attempt.currency] += attempt.amount
        return dict(totals)

    @cached_property
    def facts(self) -> CaseFacts:
        case = self.case
        conflicts_and_waits = prepared.ask(_CONFLICTS_AND_WAITS, {"case": case.pk})
        changes = ask_for_changes(case.folder, case.refreshed_at or case.opened_at)
        frozen, pending = freezes_in_force(), conflicts_and_waits()
        restriction = self._restriction or restriction_on(case.folder.subjects)
        named = {key for _, keys, _, _ in pending for key in keys}
        named.update(key for each in self.sources.citations for key in each.cited.outcomes or ())
        return CaseFacts(
            status=CaseStatus(case.status),
            owner=case.owner.name if case.owner and can_review(case.owner, case) else None,
            move_unconfirmed=case.move_unconfirmed,
            deadline=case.deadline,
            budget=case.budget,
            currency=case.currency,
            spent=Decimal(0) if case.budget is None else self.spent.get(case.currency, Decimal(0)),
            allowed_tools=None if case.allowed_tools is None else tuple(case.allowed_tools),
            prohibited_actions=tuple(case.prohibited_actions),
            open_conflicts=tuple(tuple(keys) for _, keys, until, _ in pending if until is None),
            waits=tuple(
                WaitFacts(id=str(id), until=until, outcomes=tuple(keys), by_person=by_person)
                for id, keys, until, by_person in pending
                if until
            ),
            sources=tuple(
                replace(each.facts, outcomes=tuple(each.cited.outcomes or ())) for each in self.sources.citations
            ),
            target_moved=self.sources.target_moved_since(case.opened_at),
            confirmed_at=self.sources.confirmed_at,
            frozen=frozenset(frozen),
            record_changes=changes(),
            restricted=restriction.restricted,
            purposes=tuple(case.folder.purposes),
            objections=restriction.objections,
            outcomes=tuple(map(self.outcome_facts, self.histories.values())),
            unloaded=self._unloaded(named),
        )

    def _unloaded(self, keys: set[str]) -> frozenset[str]:
        """Those of `keys` that are outcomes of the case, and were not loaded."""
        missing = keys - {history.outcome.key for history in self.histories.values()}
        if not (missing and self.is_partial):
            return frozenset()
        return frozenset(self.case.outcomes.filter(key__in=missing).values_list("key", flat=True))

    def outcome_facts(self, history: OutcomeHistory) -> OutcomeFacts:
        undo = undoes = None
        if write := history.write(self.now):
            sent = history.revision_of(write)
            undoes = sent.undoes or None
            if write.status == AttemptStatus.SUCCEEDED and not undoes:
                undo = self.case.workflow.policy.rule_for(sent.action).undo
        return OutcomeFacts(
            key=history.outcome.key,
            status=OutcomeStatus(history.outcome.status),
            after=tuple(history.outcome.after),
            proposal=self.proposal_facts(history, history.proposal) if history.proposal else None,
            attempts=tuple(attempt.status_at(self.now) for attempt in history.attempts),
            last_attempt_allowed=history.outcome.last_attempt_allowed,
            undo=undo,
            undoes=undoes,
        )

    def proposal_facts(self, history: OutcomeHistory, proposal: Proposal) -> ProposalFacts:
        revision = proposal.current
        requirement, observing = self._requirement_of(revision), self.case.workflow.policy.observes
        rule, is_write = requirement.rule, requirement.rule.kind == Kind.WRITE
        record_change = self._change_to(revision.record)
        tried = [attempt for attempt in history.attempts if attempt.revision_id == revision.pk]
        return ProposalFacts(
            action=revision.action,
            destination=revision.destination_id,
            destination_enabled=revision.destination.enabled,
            amount=revision.amount,
            currency=revision.currency,
            rule_then=revision.rule,
            rule=rule,
            requirement=requirement,
            overruns=self.overruns.get(revision.pk, ()),
            observing=observing,
            was_waiting=revision.awaited_approval,
            needs_person=proposal.needs_person,
            changes_requested=revision.changes_requested_at is not None,
            repeated_unchanged=revision.repeated_at is not None,
            revoked=revision.revoked_at is not None,
            declined=revision.declined_at is not None,
            withdrawn=revision.withdrawn_at is not None,
            approvals=tuple(map(self._approval_facts, history.approvals)),
            refused_by=history.refusals[0].by.name if history.refusals else None,
            refused_itself=any(refusal.revision.proposal_id == proposal.pk for refusal in history.refusals),
            target_changed=self._target_changed(proposal, rule),
            record_change=None if record_change == Status.STALE and not is_write else record_change,
            failures=sum(attempt.uses_a_retry for attempt in tried),
            key_spent=any(attempt.spent_its_key for attempt in tried),
            slot_held=history.slot_held(self.now) if is_write else None,
            repeats=is_write and self._repeats(history, revision),
            undoes=revision.undoes or None,
        )

    def _requirement_of(self, revision: Revision) -> Requirement:
        if revision.pk not in self._requirements:
            if self.case.workflow.policy.rule_for(revision.action).reads_agent:
                proposed = [each.proposal.current for each in self.histories.values() if each.proposal]
                prefetch_related_objects(proposed, "by")
            self._requirements[revision.pk] = requirement_of(self.case, revision)
        return self._requirements[revision.pk]

    def _target_changed(self, proposal: Proposal, rule: ActionRule) -> bool:
        """A read or an undo does not rest on the cited version, but its approval binds the target as it was."""
        revision = proposal.current
        if rule.kind == Kind.WRITE and not revision.undoes:
            version = fields_of(revision.record).get("target_version")
            return self.sources.target_differs(generation=revision.target_generation, version=version)
        enforced = not self.case.workflow.policy.observes or revision.awaited_approval
        needs_approval = (enforced and rule.approvals > 0) or proposal.needs_person
        return needs_approval and self.sources.target_generation != revision.target_generation

    def _repeats(self, history: OutcomeHistory, revision: Revision) -> bool:
        """What this case has undone, it may do again. An undo repeats only what came after its first effect."""
        if not history.neighbours:
            return False
        since = None
        if revision.undoes:
            first = (each.write(self.now) for each in self.histories.values() if each.outcome.key == revision.undoes)
            since = next((write.dispatched_at for write in first if write), None)
        in_this_case = (other.case_id == self.case.pk for other in history.neighbours)
        return history.repeats(undone=self._undone if any(in_this_case) else (), since=since)

    @cached_property
    def _undone(self) -> set[UUID]:
        return undone_in(self.case)

    def _approval_facts(self, approval: Approval) -> ApprovalFacts:
        return ApprovalFacts(
            by=approval.by.name,
            groups=tuple(approval.by.groups),
            expires_at=approval.expires_at,
            ended=approval.ended_at is not None,
            approver_lost_access=not can_review(approval.by, self.case),
            allow_repeat=approval.allow_repeat,
            rule=approval.rule,
        )

    def _change_to(self, record: Record) -> str | None:
        if record.body is None or record.restricted_at or (record.expires_at and record.expires_at <= self.now):
            return "erased"
        if restriction_on(sorted(set(record.subjects) - set(self.case.folder.subjects))).restricted:
            return "erased"
        return None if record.status == Status.CURRENT else record.status


def reversible_effects(case: Case, now: datetime) -> CaseFacts:
    """Facts that hold the outcomes whose effects may need undoing. They cost nothing where the policy names no undo."""
    return CaseState(case, now, among=may_need_undoing(case)).facts if case.workflow.policy.has_undos else CaseFacts()
